"""Writes the text files, which grow line by line as the source is watched."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from sitewatch.analysis.result import FrameResult
from sitewatch.core.scene import Scene, Track
from sitewatch.events.event import Event
from sitewatch.events.kinds import DETAILS
from sitewatch.events.totals import COUNTED_DETAILS, Tally
from sitewatch.files.atomic import LineFile, write_whole
from sitewatch.files.tables import EXCEL_UTF8, csv_line
from sitewatch.tracking.smoother import FixedLagSmoother

SCENES_FILE = "scenes.jsonl"
TRACKS_FILE = "tracks.txt"
VECTORS_FILE = "vectors.jsonl"
SCENE = TypeAdapter(Scene)
_BOX = ("x1", "y1", "x2", "y2")
_EVENT_COLUMNS = (
    *("id", "source", "kind", "start", "end", "score", *_BOX, "track_id", "scope", "reason", "zone", "severity"),
    *DETAILS,
)


class TableWriter:
    def __init__(self, folder: Path, behaviours: Sequence[str]) -> None:
        self._behaviours = behaviours
        self._files = ExitStack()

        def opened(name: str, header: str = "") -> LineFile:
            return self._files.enter_context(closing(LineFile(folder / name, header)))

        self._events = opened("events.jsonl")
        self._event_table = opened("events.csv", EXCEL_UTF8 + csv_line(_EVENT_COLUMNS))
        self._vectors = opened(VECTORS_FILE)
        self._scenes = opened(SCENES_FILE)
        self._tracks = opened(TRACKS_FILE)
        self._motion = opened("motion.csv", "frame,time,score,threshold\n")
        self._regions = opened("regions.csv", csv_line(["frame", "time", "scope", *_BOX]))
        self._scores = opened("scores.csv", csv_line(["frame", "time", "track_id", *_BOX, "judged", *behaviours]))
        self._smoother = FixedLagSmoother()

    def add_frame(self, result: FrameResult) -> None:
        if result.analysed:
            self._scenes.append(SCENE.dump_json(result.scene, exclude_defaults=True).decode() + "\n")
        if not (result.new_frame and result.frame):
            return
        place = result.frame.index, round(result.frame.time, 3)
        motion = result.motion
        threshold = result.scene.signal("motion").threshold
        self._motion.append(csv_line([*place, motion and motion.score, motion and threshold]))
        if motion and motion.box:
            self._regions.append(csv_line([*place, motion.label, *motion.box]))
        for each in result.classifications:
            scores = map((each.scores or {}).get, self._behaviours)
            self._scores.append(csv_line([*place, each.track_id, *each.box, int(bool(each.scores)), *scores]))
        self._smoother.add(result.frame.index, result.frame.time, result.sightings)
        self._add_tracks(final=False)

    def add_event(self, event: Event) -> None:
        if event.vector is not None:
            self._vectors.append(
                json.dumps({"id": event.id, "vector": event.vector.astype(float).round(4).tolist()}) + "\n"
            )
        values = event.as_record()
        self._events.append(json.dumps(values) + "\n")
        values |= dict(zip(_BOX, event.box or (None,) * 4, strict=True))
        self._event_table.append(csv_line(values[column] for column in _EVENT_COLUMNS))

    def close(self) -> None:
        with self._files:
            self._add_tracks(final=True)

    def _add_tracks(self, final: bool) -> None:
        self._tracks.append("".join(_mot_lines(*frame) for frame in self._smoother.settled(final)))


def write_totals(folder: Path, totals: Mapping[tuple[datetime | int, Tally], int]) -> None:
    lines = [EXCEL_UTF8 + csv_line(["hour", "kind", "rule_id", *COUNTED_DETAILS, "count"])]
    for (hour, tally), count in sorted(totals.items()):
        shown = hour.isoformat(timespec="minutes") if isinstance(hour, datetime) else hour
        lines.append(csv_line([shown, tally.kind, tally.rule_id, *tally.details, count]))
    write_whole(folder / "counts.csv", "".join(lines))


def _mot_lines(index: int, tracks: Sequence[Track]) -> str:
    lines = []
    for track in tracks:
        x1, y1, x2, y2 = track.box
        lines.append(f"{index + 1},{track.id},{x1},{y1},{x2 - x1:.1f},{y2 - y1:.1f},{track.score:.3f},-1,-1,-1\n")
    return "".join(lines)
