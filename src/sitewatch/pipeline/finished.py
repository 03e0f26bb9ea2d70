"""Reading back what `watch` wrote, and running its rules again under other thresholds."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, TypeAdapter, ValidationError

from sitewatch.core.boxes import Box, Size
from sitewatch.core.errors import InputError
from sitewatch.core.event import Event
from sitewatch.core.observations import Look, MotionScore
from sitewatch.labels.table import Row, read_table
from sitewatch.pipeline.outputs.folders import holds_results, is_superseded
from sitewatch.pipeline.outputs.summary import SUMMARY_FILE, SUMMARY_VERSION
from sitewatch.pipeline.pace import Pace
from sitewatch.rules.camera import ZONE_KINDS, Polygon, Rule
from sitewatch.rules.engine import Moment, RuleEngine


class _Facts(BaseModel):
    source: str
    size: Size
    seconds: float
    recorded: datetime | None
    models: dict[str, str | None]
    thresholds: dict[str, float]
    zones: dict[str, Polygon]
    rules: list[Rule]


class FinishedRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            values = json.loads((folder / SUMMARY_FILE).read_bytes())
            if values["version"] > SUMMARY_VERSION:
                raise InputError(f"{folder}: written by a newer Sitewatch; upgrade")
            self.facts = _Facts.model_validate(values)
            lines = (folder / "events.jsonl").read_bytes().splitlines()
            self.events = list(map(TypeAdapter(Event).validate_json, lines))
        except (ValidationError, ValueError, KeyError, TypeError):
            raise InputError(f"{folder}: its {SUMMARY_FILE} or events.jsonl is damaged") from None

    @cached_property
    def motion(self) -> dict[int, tuple[float, MotionScore | None]]:
        """Each frame's time and motion score."""
        regions = {row.count("frame"): row for row in read_table(self.folder / "regions.csv", ["frame", "scope"])}
        frames: dict[int, tuple[float, MotionScore | None]] = {}
        for row in read_table(self.folder / "motion.csv", ("frame", "time", "score", "threshold")):
            score = MotionScore(row.number("score"), row.number("threshold")) if row.cells.get("score") else None
            if score and (region := regions.get(row.count("frame"))):
                score = replace(
                    score, box=_box(region), scope="global" if region.text("scope") == "global" else "local"
                )
            frames[row.count("frame")] = row.number("time"), score
        return frames

    @cached_property
    def _looks(self) -> dict[int, list[Look]]:
        looks = defaultdict(list)
        for row in read_table(self.folder / "scores.csv", ("frame", "track_id")):
            scores = {name: row.number(name.lower()) for name in self.facts.thresholds if row.cells.get(name.lower())}
            looks[row.count("frame")].append(Look(row.count("track_id"), _box(row), scores or None))
        return looks

    def replayed(self, thresholds: Mapping[str, float], factor: float = 1.0) -> list[Event]:
        """The events that these thresholds, in place of the run's own and all times `factor`, would have given."""
        facts, pace, events = self.facts, Pace(), []
        levels = {kind: factor * value for kind, value in {**facts.thresholds, **thresholds}.items()}
        engine = RuleEngine(
            facts.source, [rule for rule in facts.rules if rule.kind not in ZONE_KINDS], facts.zones, levels
        )
        for index, (time, motion) in self.motion.items():
            if pace.due(time) or index in self._looks:
                motion = motion and replace(motion, threshold=levels.get("motion", factor * motion.threshold))
                wall_clock = facts.recorded and facts.recorded + timedelta(seconds=time)
                events += engine.update(Moment(time, facts.size, (), self._looks.get(index, ()), motion, wall_clock))
        return [*events, *engine.finish(), *(event for event in self.events if event.kind in ZONE_KINDS)]


def _box(row: Row) -> Box:
    return row.number("x1"), row.number("y1"), row.number("x2"), row.number("y2")


def find_runs(paths: Sequence[Path]) -> list[FinishedRun]:
    return [FinishedRun(folder) for folder in run_folders(paths)]


def run_folders(paths: Sequence[Path]) -> list[Path]:
    """Each path is one source's results, or the `--out` folder that holds several."""
    folders = []
    for path in paths:
        within = [path] if holds_results(path) else [each for each in sorted(path.glob("*")) if not is_superseded(each)]
        if not (found := [folder for folder in within if holds_results(folder)]):
            raise InputError(f"{path}: no results of 'sitewatch watch' are there")
        folders += found
    return list(dict.fromkeys(folders))


def run_called(name: str, runs: Sequence[FinishedRun], origin: Path) -> FinishedRun:
    """The run that a label file means: by the end of its source's path, with or without the extension."""
    wanted = PureWindowsPath(name)  # Takes either slash, and ignores letter case.

    def answers(run: FinishedRun) -> bool:
        source = PureWindowsPath(run.facts.source)
        tails = (PureWindowsPath(*path.parts[-len(wanted.parts) :]) for path in (source, source.parent / source.stem))
        return wanted in tails

    matching = [run for run in runs if answers(run)] or [run for run in runs if run.folder.name == name]
    if len(matching) != 1:
        cause = "several runs; give more of its path" if matching else "none of the runs"
        raise InputError(f"{origin}: '{name}' is the source of {cause}")
    return matching[0]
