"""Inputs of any size for `wide.py`. Pictures are tiny, so that a cost that grows faster than the input shows."""

import csv
import json
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from functools import cache, cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import yaml
from harness import json_lines, sitewatch
from sqlalchemy import insert

from sitewatch.datasets.reading import read_labels
from sitewatch.datasets.writing import WRITERS
from sitewatch.evidence.backup import back_up
from sitewatch.files.images import jpeg
from sitewatch.store import accounts
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import LogEntry, StoredEvent, now

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from footage import demo_frames, write_video
from shapes import write_recipe, write_shapes

FPS = 5
SCENE_SECONDS = 4
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]
CAMERAS = [f"camera-{number}" for number in range(8)]
KINDS = ["zone", "loiter", "line", "phone", "motion"]


def processor_seconds() -> float:
    """Gives what this process and its descendants have used so far."""
    own = psutil.Process()
    used = time.process_time() + sum(own.cpu_times()[2:4])
    for process in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used += sum(process.cpu_times()[:4])
    return used


@cache
def street() -> list[np.ndarray]:
    """A few seconds of people walking, and then the same backwards, so that it can be looped without a cut."""
    frames = [cv2.resize(image[100:436, 150:726], (288, 168)) for image in demo_frames(FPS * SCENE_SECONDS)[::2]]
    return [*frames, *reversed(frames)]


def street_video(path: Path, seconds: float) -> Path:
    return write_video(path, islice(cycle(street()), round(FPS * seconds)), fps=FPS)


def event_rows(count: int) -> list[dict[str, Any]]:
    """All lie within the last day, which is the worst case for the timeline and the trends."""
    rng = np.random.default_rng(0)
    ended = now()
    verdicts = ["unreviewed", "confirmed", "dismissed"]
    return [
        {
            "key": str(number),
            "stored": ended,
            "camera": CAMERAS[camera],
            "reason": "Person 1 entered lawn",
            **dict.fromkeys(("start", "end"), ended - timedelta(hours=23.5 * (1 - number / count))),
            **dict.fromkeys(("kind", "rule", "rule_id"), KINDS[kind]),
            "details": {"line": "door", "direction": "left"} if KINDS[kind] == "line" else {},
            "score": 0.5 + number % 499 / 1000,
            "threshold": 0.5,
            "verdict": verdicts[verdict],
            "verdict_at": ended,
            "note": "A contractor, checked at the gate" * (number % 50 == 0),
            "models": dict.fromkeys(("people", "behaviours", "appearance"), 64 * "0"),
        }
        for number, (camera, kind, verdict) in enumerate(
            rng.integers([len(CAMERAS), len(KINDS), len(verdicts)], size=(count, 3)).tolist()
        )
    ]


def add_events(store: Store, rows: Sequence[dict[str, Any]]) -> None:
    """Each event also gets an entry in the log."""
    viewed = {"account": "admin", "action": "view"}
    entries = [viewed | {"at": row["start"], "camera": row["camera"], "event_id": n} for n, row in enumerate(rows, 1)]
    with store.session() as session:
        session.execute(insert(StoredEvent.__table__), rows)
        session.execute(insert(LogEntry.__table__), entries)


def add_pictures(store: Store, rows: Iterable[dict[str, Any]]) -> None:
    """Writes the files of events whose `shot` is 1."""
    picture = jpeg(street()[0])
    for row in rows:
        files = EvidenceFiles(store, StoredEvent(**row))
        files.folder.mkdir(parents=True)
        files.picture.write_bytes(picture)
        files.plain.write_bytes(picture)


class Inputs:
    """Each is made when it is first asked for. At size 0 it is the least that works, and shows the cost of start-up."""

    def __init__(self, folder: Path, size: float) -> None:
        self._folder = folder / f"size-{size:g}"
        self._size = size

    def _count(self, least: int, usual: int) -> int:
        return least + round(self._size * usual)

    def _new(self, name: str) -> Path:
        (folder := self._folder / name).mkdir(parents=True)
        return folder

    def _labelled(self, name: str, stems: Iterable[str]) -> Path:
        folder = self._new(name)
        rng = np.random.default_rng(0)
        (folder / "classes.txt").write_text("person\nvest\n")
        for stem in stems:
            image = cv2.resize(rng.integers(0, 256, (12, 16, 3), np.uint8), (96, 72), interpolation=cv2.INTER_NEAREST)
            rows = (f"{rng.integers(2)} {x:.3f} {y:.3f} 0.2 0.3\n" for x, y in rng.uniform(0.2, 0.8, (3, 2)))
            for path, content in ((f"images/{stem}.jpg", jpeg(image)), (f"labels/{stem}.txt", "".join(rows).encode())):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
        return folder

    def _converted(self, kind: str) -> Path:
        folder = self._new(kind)
        dataset = read_labels(self.yolo)
        shutil.copytree(self.yolo / "images", folder / "images")
        WRITERS[kind](dataset, folder)
        return folder

    @cached_property
    def yolo(self) -> Path:
        return self._labelled("yolo", map(str, range(self._count(10, 400))))

    @cached_property
    def nested(self) -> Path:
        """A folder for each of many videos, whose frames have the same names."""
        videos = range(self._count(2, 20))
        return self._labelled("nested", (f"video-{video}/{frame}" for video in videos for frame in range(5)))

    @cached_property
    def coco(self) -> Path:
        return self._converted("coco")

    @cached_property
    def voc(self) -> Path:
        return self._converted("voc")

    @cached_property
    def csv(self) -> Path:
        return self._converted("csv")

    @cached_property
    def pictures(self) -> Path:
        """Fewer than the other sets, since a network looks at each."""
        return self._labelled("pictures", map(str, range(self._count(2, 8))))

    @cached_property
    def few_pictures(self) -> Path:
        """For the Python call, in which the verifier cannot be switched off."""
        return self._labelled("few-pictures", map(str, range(self._count(1, 1))))

    @cached_property
    def video(self) -> Path:
        return street_video(self._new("video") / "street.mp4", self._count(3, 3))

    @cached_property
    def videos(self) -> Path:
        folder = self._new("videos")
        for number in range(self._count(2, 1)):
            street_video(folder / f"street-{number}.mp4", 1)
        return folder

    @cached_property
    def site(self) -> Path:
        """A site file of many cameras."""
        folder = self._new("site")
        camera = {"source": str(street_video(folder / "street.mp4", 1)), "zones": {"all": WHOLE}}
        cameras = {f"camera-{number}": camera for number in range(self._count(1, 2))}
        (folder / "site.yaml").write_text(json.dumps({"cameras": cameras}))
        return folder / "site.yaml"

    @cached_property
    def long_run(self) -> Path:
        """The results of one long video, with the truth about it."""
        return _results(self._new("long-run"), runs=1, repeats=self._count(1, 40))

    @cached_property
    def many_runs(self) -> Path:
        """The results of many short videos, with the truth about them."""
        return _results(self._new("many-runs"), runs=self._count(1, 20), repeats=1)

    @cached_property
    def searched_runs(self) -> Path:
        """The results of many short videos, whose people have been indexed by an earlier search."""
        folder = self._new("searched-runs")
        sitewatch("search", "backpack", short := _short_run(self._folder.parent))
        for number in range(self._count(1, 100)):
            shutil.copytree(short, folder / f"street-{number}", ignore=shutil.ignore_patterns("events"))
        return folder

    @cached_property
    def store(self) -> Path:
        """A store whose events all have pictures."""
        rows = [row | {"shot": 1, "bytes": 1} for row in event_rows(self._count(1, 500))]
        with closing(Store.open(self._new("store"))) as store:
            add_events(store, rows)
            add_pictures(store, rows)
            accounts.add(store, "admin", accounts.random_password(), "admin")
        return store.folder

    @cached_property
    def backup(self) -> Path:
        with closing(Store(self.store)) as store:
            back_up(store, path := self._new("backup") / "backup.zip")
        return path

    @cached_property
    def recipe(self) -> Path:
        write_shapes(folder := self._new("recipe"), self._count(16, 32))
        return write_recipe(folder, schedule={"epochs": 1})

    @cached_property
    def study(self) -> Path:
        study = {"recipe": yaml.safe_load(self.recipe.read_text()), "rows": {"base": None}, "seeds": [0]}
        (path := self.recipe.with_name("study.yaml")).write_text(json.dumps(study))
        return path


@cache
def _short_run(folder: Path) -> Path:
    """Watches a few seconds in which everyone raises an event."""
    (folder / "site.yaml").write_text(json.dumps({"cameras": {"yard": {"zones": {"all": WHOLE}}}}))
    video = street_video(folder / "street.mp4", SCENE_SECONDS)
    sitewatch(
        "watch", video, "--site", folder / "site.yaml", "--out", folder / "short", "--no-render", "--no-second-look"
    )
    return folder / "short/street"


def _results(folder: Path, runs: int, repeats: int) -> Path:
    """Writes results, each as if one short video had been looped, and the truth about them."""
    short = _short_run(folder.parents[1])
    names = [f"street-{number}" for number in range(runs)]
    for name in names:
        _write_looped(short, folder / "results" / name, repeats)
    events = json_lines(folder / "results" / names[0] / "events.jsonl")
    frames = range(repeats * SCENE_SECONDS * FPS)
    episodes = ((name, "zone", each["start"] + 0.1, each["end"] + 0.1) for name in names for each in events[::2])
    abnormal = ((name, frame, frame % 2) for name in names for frame in frames)
    _write_rows(folder / "episodes.csv", [("source", "kind", "start", "end"), *episodes])
    _write_rows(folder / "frames.csv", [("clip", "frame", "abnormal"), *abnormal])
    return folder


def _write_looped(short: Path, folder: Path, repeats: int) -> None:
    """Each time round has people of its own."""

    def looped(records: Sequence[Any]) -> Iterator[tuple[int, int, Any]]:
        return ((turn, turn * SCENE_SECONDS, record) for turn in range(repeats) for record in records)

    shutil.copytree(short, folder)
    facts = json.loads((short / "run.json").read_text())
    facts |= {"source": f"{folder.name}.mp4", "seconds": repeats * SCENE_SECONDS}
    (folder / "run.json").write_text(json.dumps(facts))
    events = [
        event | {"id": number} | {name: event[name] + later for name in ("start", "end", "peak", "raised")}
        for number, (_, later, event) in enumerate(looped(json_lines(short / "events.jsonl")), start=1)
    ]
    assert events
    scenes = (scene | {"time": scene["time"] + later} for _, later, scene in looped(json_lines(short / "scenes.jsonl")))
    for name, records in (("events.jsonl", events), ("scenes.jsonl", scenes)):
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    tracks = looped(list(csv.reader((short / "tracks.txt").read_text().splitlines())))
    rows = ((int(frame) + later * FPS, int(person) + 100 * turn, *box) for turn, later, (frame, person, *box) in tracks)
    _write_rows(folder / "tracks.txt", rows)
    motion = ((frame, frame / FPS, frame % 7 / 5, 1) for frame in range(repeats * SCENE_SECONDS * FPS))
    _write_rows(folder / "motion.csv", [("frame", "time", "score", "threshold"), *motion])


def _write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
