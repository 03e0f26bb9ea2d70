"""Stores one live camera's events, each with its picture and its clip."""

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from typing import Any

from sitewatch.analysis.result import FrameResult
from sitewatch.core.footage import Snapshot
from sitewatch.core.packets import Packet
from sitewatch.core.scene import Scene
from sitewatch.events.event import Event
from sitewatch.evidence import journal
from sitewatch.evidence.clips import LONGEST_CLIP
from sitewatch.evidence.filming import Film
from sitewatch.evidence.late_masks import masked_snapshot
from sitewatch.evidence.snapshots import Illustrator, people_of
from sitewatch.evidence.video_buffer import VideoBuffer
from sitewatch.files.images import jpeg
from sitewatch.runs.preroll import pre_roll_start
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.messages import Alert, WorkerConfig
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import columns_of

PROGRESS_SECONDS = 3.0
"""How often an open event's row is brought up to date."""
BUSY_BACKLOG = 50
"""With this many writes waiting, an event gets no better picture, and is not brought up to date."""
UNSTORED_SECONDS = 15.0
"""Receivers are told directly of an event that the database has not taken in this time."""
FINISH_SECONDS = 10.0
"""How long the last writes are waited for."""


@dataclass
class _OpenEvent:
    """An event from when it is raised until its clip is whole."""

    key: str
    event: Event
    saved_at: float
    clip: tuple[float, float] | None = None
    """The times that its stored video covers, in seconds since 1970."""
    over: bool = False


class Recorder:
    def __init__(self, config: WorkerConfig, store: Store, models: Mapping[str, str | None]) -> None:
        """`models` are the SHA-256 of the model files."""
        self._config = config
        self._store = store
        self._models = dict(models)
        self._writer = DatabaseWriter()
        self._illustrator = Illustrator()
        self._film = Film()
        self._video = VideoBuffer(store, config.camera.id)
        self._open: dict[int, _OpenEvent] = {}
        self._unstored: dict[str, tuple[float, Mapping[str, Any]]] = {}
        self._scene = Scene(0.0, (1, 1))

    @property
    def problem(self) -> str | None:
        return self._writer.problem

    def add(self, result: FrameResult, config: WorkerConfig, own: Sequence[Packet] | None = None) -> None:
        """`own` are the packets that the camera has sent since the last result, if they can be kept."""
        if config.camera.masks != self._config.camera.masks:  # What is in memory from before it must not be stored.
            self._film = Film()
            self._video = VideoBuffer(self._store, config.camera.id)
        self._config = config
        self._scene = result.scene
        peaking = self._illustrator.add(result)
        self._film_frame(result, own, min([result.earliest_unraised, *(event.start for event in peaking)]))
        for event in (*result.ongoing, *result.ended):
            is_new = event.id not in self._open
            record = self._open.setdefault(event.id, _OpenEvent(uuid.uuid4().hex, event, self._scene.time))
            record.event = event
            record.over = event in result.ended
            if is_new or (event in peaking and self._writer.backlog < BUSY_BACKLOG):
                self._keep_video(record)
                columns = self._journalled(record)
                if is_new:
                    self._unstored[record.key] = monotonic() + UNSTORED_SECONDS, columns
                self._writer.submit(partial(self._save, record.key, columns, self._snapshot(result, event)))
        for record in list(self._open.values()):
            self._advance(record, result.scene.time)

    def take_overdue(self) -> tuple[Alert, ...]:
        """Gives each event once that has waited too long for the database."""
        overdue = {key: columns for key, (due, columns) in list(self._unstored.items()) if due < monotonic()}
        for key in overdue:
            self._unstored.pop(key, None)
        return tuple(
            Alert(key, columns, self._config.receivers_of(columns["kind"])) for key, columns in overdue.items()
        )

    def marked(self, result: FrameResult, shown: Sequence[Event]) -> bytes:
        """Gives a result's frame as a JPEG, with the overlay and the time."""
        assert result.frame
        camera = self._config.camera
        taken = result.scene.utc_at(result.frame.time).astimezone(camera.timezone)
        return jpeg(self._illustrator.draw(result, camera, shown, f"{taken:%Y-%m-%d %H:%M:%S %Z}"))

    def close(self) -> None:
        for record in list(self._open.values()):
            self._end(record)
        self._writer.finish(FINISH_SECONDS)

    def _since_1970(self, time: float) -> float:
        return self._scene.utc_at(time).timestamp()

    def _film_frame(self, result: FrameResult, own: Sequence[Packet] | None, earliest_start: float) -> None:
        camera = self._config.camera
        time = result.scene.time
        start = pre_roll_start(time, earliest_start)
        self._video.add(self._film.entries(result, camera, own), self._since_1970(start - camera.clip.before))
        if camera.record:
            self._video.keep(self._since_1970(time), math.inf)

    def _keep_video(self, record: _OpenEvent) -> None:
        margins = self._config.camera.clip
        since = self._since_1970(record.event.start - margins.before)
        until = min(self._since_1970(record.event.end + margins.after), since + LONGEST_CLIP.total_seconds())
        if kept := self._video.keep(since, until):
            record.clip = (record.clip or kept)[0], kept[1]

    def _advance(self, record: _OpenEvent, time: float) -> None:
        self._keep_video(record)
        if record.over and time >= record.event.end + self._config.camera.clip.after:
            self._end(record)
        elif time - record.saved_at >= PROGRESS_SECONDS and self._writer.backlog < BUSY_BACKLOG:
            self._writer.submit(partial(self._save, record.key, self._journalled(record)))
            record.saved_at = time

    def _end(self, record: _OpenEvent) -> None:
        del self._open[record.event.id]
        self._writer.submit(partial(self._save_last, record.key, self._journalled(record)))

    def _journalled(self, record: _OpenEvent) -> dict[str, Any]:
        """Gives an event's columns, once they are on disk."""
        about = {"camera": self._config.camera.id, "models": self._models, "open": True}
        columns = columns_of(record.event, self._scene.utc_at) | about
        if record.clip:
            start, end = (datetime.fromtimestamp(time, UTC) for time in record.clip)
            columns |= {"clip_start": start, "clip_end": end, "segmented": True}
        journal.write(self._store, record.key, columns, self._config.receivers_of(record.event.kind))
        return columns

    def _snapshot(self, result: FrameResult, event: Event) -> Snapshot | None:
        """Takes the latest frame, which for a camera that has gone offline is the last that it sent."""
        if not (frame := result.frame):
            return None
        return Snapshot(
            taken=result.scene.utc_at(frame.time),
            marked=self.marked(result, [event]),
            plain=jpeg(frame.image),
            size=frame.size,
            box=event.box,
            people=people_of(result, frame.size),
        )

    # These two run on the database writer's thread.

    def _save(self, key: str, columns: Mapping[str, Any], snapshot: Snapshot | None = None) -> None:
        row = events.record(self._store, key, columns, self._config.receivers_of(columns["kind"]))
        self._unstored.pop(key, None)
        if snapshot:
            EvidenceFiles(self._store, row).add_snapshot(masked_snapshot(self._store, row.camera, snapshot))

    def _save_last(self, key: str, columns: Mapping[str, Any]) -> None:
        self._save(key, {**columns, "open": False})
        journal.remove(self._store, key)
