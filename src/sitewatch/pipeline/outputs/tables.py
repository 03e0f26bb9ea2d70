"""The text files, which grow line by line as the source is watched."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

from sitewatch.core.event import Event
from sitewatch.core.files import LineFile
from sitewatch.core.observations import Track
from sitewatch.detect.behaviours import BehaviourModel
from sitewatch.labels.table import EXCEL_UTF8, csv_line
from sitewatch.pipeline.analysis import Result
from sitewatch.track.hindsight import Hindsight

_BOX = ("x1", "y1", "x2", "y2")
_EVENT_COLUMNS = ("id", "source", "kind", "start", "end", "score", *_BOX, "track_id", "scope", "reason", "zone")


def _mot_lines(index: int, tracks: Sequence[Track]) -> str:
    lines = []
    for track in tracks:
        x1, y1, x2, y2 = track.box
        lines.append(f"{index + 1},{track.id},{x1},{y1},{x2 - x1:.1f},{y2 - y1:.1f},{track.score:.3f},-1,-1,-1\n")
    return "".join(lines)


class Tables:
    def __init__(self, folder: Path, model: BehaviourModel) -> None:
        self._behaviours, self._files = model.behaviours, ExitStack()

        def opened(name: str, header: str = "") -> LineFile:
            return self._files.enter_context(closing(LineFile(folder / name, header)))

        self._events = opened("events.jsonl")
        self._sheet = opened("events.csv", EXCEL_UTF8 + csv_line(_EVENT_COLUMNS))
        self._tracks = opened("tracks.txt")
        self._motion = opened("motion.csv", "frame,time,score,threshold\n")
        self._regions = opened("regions.csv", csv_line(["frame", "time", "scope", *_BOX]))
        self._scores = opened("scores.csv", csv_line(["frame", "time", "track_id", *_BOX, "judged", *model.behaviours]))
        self._hindsight = Hindsight()
        self._last_index = -1

    def add(self, result: Result) -> None:
        for event in result.events:
            self._add_event(event)
        index, time, motion = result.frame.index, round(result.frame.time, 3), result.motion
        if index == self._last_index:  # A live source's last frame comes again, with the events that were still open.
            return
        self._last_index = index
        self._motion.append(csv_line([index, time, motion and motion.score, motion and motion.threshold]))
        if motion and motion.box:
            self._regions.append(csv_line([index, time, motion.scope, *motion.box]))
        for look in result.looks:
            scores = [
                round(score, 4) if (score := (look.scores or {}).get(name)) is not None else None
                for name in self._behaviours
            ]
            self._scores.append(csv_line([index, time, look.track_id, *look.box, int(bool(look.scores)), *scores]))
        self._hindsight.add(index, result.frame.time, result.sightings)
        self._add_tracks(final=False)

    def close(self) -> None:
        with self._files:
            self._add_tracks(final=True)

    def _add_tracks(self, final: bool) -> None:
        self._tracks.append("".join(_mot_lines(*frame) for frame in self._hindsight.settled(final)))

    def _add_event(self, event: Event) -> None:
        values = asdict(event)
        self._events.append(json.dumps(values) + "\n")
        values |= dict(zip(_BOX, event.box or (None,) * 4, strict=True))
        self._sheet.append(csv_line(values[column] for column in _EVENT_COLUMNS))
