"""Bringing the results of `watch` into a store."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.errors import InputError
from sitewatch.core.footage import ClipIndex, People, Snapshot, people_in
from sitewatch.core.timecode import timecode
from sitewatch.datasets.formats.mot import MotRows, read_mot
from sitewatch.events.event import Event
from sitewatch.files.images import read_size
from sitewatch.runs.pictures import VIDEO_FILE, clip_span, picture_name, plain_name
from sitewatch.runs.reading import StoredRun
from sitewatch.runs.tables import TRACKS_FILE
from sitewatch.store import cameras, events
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import columns_of
from sitewatch.video.writer import cut_clip

_IDENTITY = (
    *("id", "source", "kind", "start", "end", "score", "box", "track_id", "scope", "reason", "peak", "raised"),
    *("rule", "zone", "track_ids"),
)
"""The fields from which an imported event's key is made. Stores hold such keys, so the list must never change."""
_TIMES = "start", "end", "peak", "clip_start", "clip_end"
_ROUNDING = timedelta(milliseconds=1)
_UNDATED = ". The video has no date, so its times are those of the import"


class Import:
    """Importing a run again adds only what is missing and corrects the times, and leaves verdicts alone."""

    def __init__(self, run: StoredRun, camera: str | None = None, timezone: tzinfo | None = None) -> None:
        """`timezone` is the site's."""
        self._run = run
        self._source = _storable(run.facts.source)
        self.camera = _storable(camera or run.camera)
        self._began = run.facts.recorded or datetime.now(UTC) - timedelta(seconds=run.facts.seconds)
        if timezone and run.facts.timezone_assumed:
            self._began = self._began.replace(tzinfo=timezone)

    def into(self, store: Store) -> int:
        """Stores the run's events, and returns how many were new."""
        cameras.known(store, adding=[self.camera])
        run = self._run
        added = 0
        earlier = {_likeness(vars(row)): row for row in events.imported_from(store, self.camera, self._source)}
        for event in run.events:
            identity = [
                self.camera,
                str(run.facts.recorded),
                run.facts.models,
                {name: getattr(event, name) for name in _IDENTITY},
            ]
            key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
            columns = self._columns(event)
            # Without a box there is too little to tell it from another day's event in a file of the same name.
            stored = events.by_key(store, key) or (earlier.pop(_likeness(columns), None) if event.box else None)
            if not stored:
                stored = events.record(store, key, columns)
                added += 1
            elif run.facts.recorded and abs(shift := columns["start"] - stored.start) > _ROUNDING:
                times = {name: moment + shift for name in _TIMES if (moment := getattr(stored, name))}
                stored = events.record(store, stored.key, times | {"origin": columns["origin"]})
            evidence = EvidenceFiles(store, stored)
            if not stored.shot and (run.folder / plain_name(event)).exists():
                evidence.add_snapshot(self._snapshot(event))
            if not stored.clip_start and (run.folder / VIDEO_FILE).exists():
                evidence.add_clip(partial(self._clip, event))
        return added

    def _utc(self, time: float) -> datetime:
        return self._began.astimezone(UTC) + timedelta(seconds=time)

    def _columns(self, event: Event) -> dict[str, Any]:
        facts = self._run.facts
        undated = "" if facts.recorded else _UNDATED
        return columns_of(event, self._utc) | {
            "camera": self.camera,
            "origin": f"{self._source} at {timecode(event.start)}{undated}",
            "models": facts.models,
            "vector": self._run.vectors.get(event.id),
        }

    def _snapshot(self, event: Event) -> Snapshot:
        marked, plain = (self._run.folder / name(event) for name in (picture_name, plain_name))
        size = read_size(plain)
        people = self._people(event.peak, size, size)
        return Snapshot(self._utc(event.peak), marked.read_bytes(), plain.read_bytes(), size, event.box, people)

    def _clip(self, event: Event, path: Path) -> ClipIndex:
        video = self._run.folder / VIDEO_FILE
        try:
            times = cut_clip(video, path, *clip_span(event))
            with av.open(f"file:{path}") as clip:
                shown = clip.streams.video[0].width, clip.streams.video[0].height
        except (av.InvalidDataError, av.EOFError, FileNotFoundError, IndexError):
            raise InputError(f"{video}: damaged at {timecode(event.start)}") from None
        people = [self._people(time, self._run.facts.size, shown) for time in times]
        return ClipIndex(self._utc(times[0]), [round(time - times[0], 3) for time in times], people)

    @cached_property
    def _tracks(self) -> tuple[np.ndarray, np.ndarray, MotRows]:
        frames = self._run.motion
        times = np.array([time for time, _ in frames.values()])
        return np.array(list(frames)), times, read_mot(self._run.folder / TRACKS_FILE)

    def _people(self, time: float, source: Size, shown: Size) -> People:
        indices, times, rows = self._tracks
        frame = 1 + indices[min(int(times.searchsorted(time - 0.001)), len(times) - 1)]
        here = slice(*rows.frames.searchsorted([frame, frame + 1]))
        return people_in(rows.ids[here].tolist(), rows.boxes[here], source, shown)


def _likeness(columns: Mapping[str, Any]) -> object:
    """Gives what stays the same of an event when its video is watched again under another date."""
    place = columns["origin"].removesuffix(_UNDATED)
    return place, columns["rule_id"], columns["reason"], columns["score"], tuple(columns["track_ids"])


def _storable(text: str) -> str:
    """A file's name need not be valid Unicode, and a database's text must be."""
    return text.encode(errors="replace").decode()
