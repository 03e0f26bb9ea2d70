"""Reads back what `watch` wrote."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sitewatch.config.camera import with_ids
from sitewatch.core.boxes import Box, Size
from sitewatch.core.errors import InputError
from sitewatch.core.scene import Reading, Scene, Signal
from sitewatch.events.event import Event
from sitewatch.events.kinds import DETAILS, kinds_for, parse_rule
from sitewatch.events.regions import Regions
from sitewatch.files.tables import Row, read_table
from sitewatch.inference.verifier import DIMENSIONS
from sitewatch.runs.folders import holds_results, is_superseded
from sitewatch.runs.summary import SUMMARY_FILE, SUMMARY_VERSION
from sitewatch.runs.tables import SCENE, SCENES_FILE, VECTORS_FILE
from sitewatch.system.rate_limiter import RateLimiter

_EVENT = TypeAdapter(Event)
_VERSION_1_INTERVAL = 0.1


class RunFacts(BaseModel):
    version: int
    source: str
    size: Size
    seconds: float
    complete: bool = True
    fault: str | None = None
    camera: str | None = None
    recorded: datetime | None
    timezone_assumed: bool = False
    """Whether `recorded` was a local time, which was read in the time zone of the machine that watched it."""
    models: dict[str, str | None]
    thresholds: dict[str, float]


class _VectorLine(BaseModel):
    id: int
    vector: list[Annotated[float, Field(ge=-1, le=1)]] = Field(min_length=DIMENSIONS, max_length=DIMENSIONS)


class StoredRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            values = json.loads((folder / SUMMARY_FILE).read_bytes())
            if values["version"] > SUMMARY_VERSION:
                raise InputError(f"{folder}: written by a newer Sitewatch; upgrade")
            self.facts = RunFacts.model_validate(values)
            self.kinds = kinds_for(self.facts.thresholds)
            self.regions = Regions.model_validate({name: values.get(name) for name in Regions.model_fields})
            self.rules = with_ids(parse_rule(rule, self.kinds) for rule in values["rules"])
            self.events = [
                self._event(json.loads(line)) for line in (folder / "events.jsonl").read_bytes().splitlines()
            ]
        except (ValidationError, ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{folder}: its {SUMMARY_FILE} or events.jsonl is damaged") from None

    @property
    def camera(self) -> str:
        """Version 1 did not store it, and its events were imported under the source's name."""
        return self.facts.camera or PureWindowsPath(self.facts.source).stem or self.folder.name

    @property
    def has_tracks(self) -> bool:
        """Whether its scenes have the tracks that the rules saw. Version 1 stored only scores."""
        return self.facts.version > 1

    def scenes(self) -> Iterator[Scene]:
        if not self.has_tracks:
            yield from self._scenes_of_version_1()
            return
        with (self.folder / SCENES_FILE).open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    yield SCENE.validate_json(line)
                except ValidationError:
                    raise InputError(f"{self.folder / SCENES_FILE}, line {number}: it is damaged") from None

    @cached_property
    def motion(self) -> dict[int, tuple[float, Signal]]:
        """The time and the motion signal of every source frame, by its index."""
        regions = {row.count("frame"): row for row in read_table(self.folder / "regions.csv", ["frame", "scope"])}
        frames = {}
        for row in read_table(self.folder / "motion.csv", ("frame", "time", "score", "threshold")):
            signal = Signal()
            if row.cells.get("score"):
                reading = Reading(row.number("score"))
                if region := regions.get(row.count("frame")):
                    reading = replace(reading, box=_box(region), label=region.text("scope"))
                signal = Signal((reading,), row.number("threshold"))
            frames[row.count("frame")] = row.number("time"), signal
        return frames

    @cached_property
    def vectors(self) -> dict[int, np.ndarray]:
        """The verifier's vector of each event that has one, by its id."""
        path = self.folder / VECTORS_FILE
        try:
            lines = map(_VectorLine.model_validate_json, path.read_bytes().splitlines() if path.exists() else ())
            return {line.id: np.array(line.vector, np.float32) for line in lines}
        except ValidationError:
            raise InputError(f"{path}: it is damaged") from None

    def _event(self, record: dict[str, Any]) -> Event:
        of_version_1 = {
            "rule_id": next((rule.id for rule in self.rules if str(rule) == record["rule"]), ""),
            "threshold": self.facts.thresholds.get(record["kind"]),
        }
        return _EVENT.validate_python(of_version_1 | record | {"details": {name: record.get(name) for name in DETAILS}})

    def _scenes_of_version_1(self) -> Iterator[Scene]:
        """Rebuilds the scenes from the tables of scores."""
        facts = self.facts
        rows = defaultdict(list)
        for row in read_table(self.folder / "scores.csv", ("frame", "track_id")):
            rows[row.count("frame")].append(row)
        analysed = RateLimiter(_VERSION_1_INTERVAL)
        for index, (time, motion) in self.motion.items():
            if analysed.due(time) or index in rows:
                signals = {"motion": motion}
                for name, threshold in facts.thresholds.items():
                    scored = (row for row in rows.get(index, ()) if row.cells.get(name.lower()))
                    readings = (Reading(row.number(name.lower()), row.count("track_id"), _box(row)) for row in scored)
                    signals[name] = Signal(tuple(readings), threshold)
                yield Scene(time, facts.size, (), signals, facts.recorded and facts.recorded + timedelta(seconds=time))


def _box(row: Row) -> Box:
    return row.number("x1"), row.number("y1"), row.number("x2"), row.number("y2")


def find_runs(paths: Sequence[Path]) -> list[StoredRun]:
    return [StoredRun(folder) for folder in run_folders(paths)]


def run_folders(paths: Sequence[Path]) -> list[Path]:
    """Finds the results. Each path is one source's, or the `--out` folder that holds several."""
    folders = []
    for path in paths:
        within = [path] if holds_results(path) else [each for each in sorted(path.glob("*")) if not is_superseded(each)]
        if not (found := [folder for folder in within if holds_results(folder)]):
            raise InputError(f"{path}: no results of 'sitewatch watch' are there")
        folders += found
    return list(dict.fromkeys(folders))


class RunsByName:
    """Finds the run that a label file means: by the end of its source's path, with or without the extension."""

    def __init__(self, runs: Sequence[StoredRun]) -> None:
        self._by_ending: dict[PureWindowsPath, list[StoredRun]] = defaultdict(list)
        """Such a path takes either slash, and ignores letter case."""
        self._by_folder: dict[str, list[StoredRun]] = defaultdict(list)
        for run in runs:
            source = PureWindowsPath(run.facts.source)
            spellings = source.parts, (source.parent / source.stem).parts
            for ending in {PureWindowsPath(*parts[start:]) for parts in spellings for start in range(len(parts))}:
                self._by_ending[ending].append(run)
            self._by_folder[run.folder.name].append(run)

    def called(self, name: str, origin: Path) -> StoredRun:
        matching = self._by_ending.get(PureWindowsPath(name)) or self._by_folder.get(name, [])
        if len(matching) != 1:
            cause = "several runs; give more of its path" if matching else "none of the runs"
            raise InputError(f"{origin}: '{name}' is the source of {cause}")
        return matching[0]
