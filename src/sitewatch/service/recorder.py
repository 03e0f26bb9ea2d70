"""Stores one live camera's events, each with its picture and its clip."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

from sitewatch.analysis.result import FrameResult
from sitewatch.config.camera import CameraConfig
from sitewatch.core.footage import Snapshot
from sitewatch.core.scene import Scene
from sitewatch.events.event import Event
from sitewatch.evidence import clips, journal
from sitewatch.evidence.filming import Film
from sitewatch.evidence.late_masks import masked_snapshot
from sitewatch.evidence.preroll import CLIP_MARGIN, LONGEST_CLIP
from sitewatch.evidence.snapshots import Illustrator, people_of
from sitewatch.evidence.spool import RecordedFrame, Spool
from sitewatch.files.images import jpeg
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.messages import Alert, WorkerConfig
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles, require_room
from sitewatch.store.public import columns_of

PROGRESS_SECONDS = 3.0
"""How often an open event's row is brought up to date."""
BUSY_BACKLOG = 50
"""With this many writes waiting, an event gets no better picture and no early clip."""
UNSTORED_SECONDS = 15.0
"""Receivers are told directly of an event that the database has not taken in this time."""
FINISH_SECONDS = 10.0
"""How long the last writes are waited for."""


@dataclass
class _OpenEvent:
    """An event from when it is raised until its clip is cut."""

    key: str
    event: Event
    spool: Spool | None
    """None once it has failed or is full."""
    saved_at: float
    has_early_clip: bool = False
    over: bool = False


class Recorder:
    def __init__(self, config: WorkerConfig, store: Store, models: Mapping[str, str | None]) -> None:
        """`models` are the SHA-256 of the model files."""
        self._config = config
        self._store = store
        self._models = dict(models)
        self._writer = DatabaseWriter()
        self._illustrator = Illustrator()
        self._film = Film(config.camera.fps)
        self._masks = config.camera.masks
        self._open: dict[int, _OpenEvent] = {}
        self._unstored: dict[str, tuple[float, Mapping[str, Any]]] = {}
        self._scene = Scene(0.0, (1, 1))

    @property
    def problem(self) -> str | None:
        return self._writer.problem

    def add(self, result: FrameResult, camera: CameraConfig) -> None:
        self._scene = result.scene
        if camera.masks != self._masks:  # Or an event's spool would be given frames from before the new mask.
            self._masks = camera.masks
            self._film = Film(camera.fps)
        peaking = self._illustrator.add(result)
        if result.new_frame:
            frame = self._film.add(result, min([result.earliest_unraised, *(event.start for event in peaking)]))
            for record in self._open.values():
                if frame.time > record.event.start + LONGEST_CLIP:
                    record.spool = None
                self._spool(record, [frame])
        for event in (*result.ongoing, *result.ended):
            is_new = event.id not in self._open
            record = self._begin(event) if is_new else self._open[event.id]
            record.event = event
            record.over = event in result.ended
            if is_new or (event in peaking and self._writer.backlog < BUSY_BACKLOG):
                snapshot = self._snapshot(result, camera, event)
                columns = self._journalled(record)
                if is_new:
                    self._unstored[record.key] = monotonic() + UNSTORED_SECONDS, columns
                self._writer.submit(partial(self._save, record.key, columns, snapshot))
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

    def marked(self, result: FrameResult, camera: CameraConfig, shown: Sequence[Event]) -> bytes:
        """Gives a result's frame as a JPEG, with the overlay and the time."""
        assert result.frame
        taken = result.scene.utc_at(result.frame.time).astimezone(camera.timezone)
        return jpeg(self._illustrator.draw(result, camera, shown, f"{taken:%Y-%m-%d %H:%M:%S %Z}"))

    def close(self) -> None:
        for record in list(self._open.values()):
            self._end(record)
        self._writer.finish(FINISH_SECONDS)

    def _begin(self, event: Event) -> _OpenEvent:
        key = uuid.uuid4().hex
        record = _OpenEvent(key, event, Spool(clips.spool_folder(self._store) / key), self._scene.time)
        self._open[event.id] = record
        self._spool(record, self._film.pre_roll.since(event.start - CLIP_MARGIN))
        return record

    def _advance(self, record: _OpenEvent, time: float) -> None:
        if record.over and time >= record.event.end + CLIP_MARGIN:
            self._end(record)
        elif time - record.saved_at >= PROGRESS_SECONDS and self._writer.backlog < BUSY_BACKLOG:
            # Whoever follows the notification's link should find a clip, though the event is not over.
            self._writer.submit(
                partial(self._save, record.key, self._journalled(record), cut=not record.has_early_clip)
            )
            record.saved_at = time
            record.has_early_clip = True

    def _end(self, record: _OpenEvent) -> None:
        del self._open[record.event.id]
        self._writer.submit(partial(self._save_last, record.key, self._journalled(record)))

    def _spool(self, record: _OpenEvent, frames: Sequence[RecordedFrame]) -> None:
        try:
            if record.spool:
                require_room(self._store.folder)
                record.spool.add(frames)
        except OSError:
            record.spool = None

    def _journalled(self, record: _OpenEvent) -> dict[str, Any]:
        """Gives an event's columns, once they are on disk."""
        about = {"camera": self._config.camera.id, "models": self._models, "open": True}
        columns = columns_of(record.event, self._scene.utc_at) | about
        journal.write(self._store, record.key, columns, self._config.receivers_of(record.event.kind))
        return columns

    def _snapshot(self, result: FrameResult, camera: CameraConfig, event: Event) -> Snapshot | None:
        """Takes the latest frame, which for a camera that has gone offline is the last that it sent."""
        if not (frame := result.frame):
            return None
        return Snapshot(
            taken=result.scene.utc_at(frame.time),
            marked=self.marked(result, camera, [event]),
            plain=jpeg(frame.image),
            size=frame.size,
            box=event.box,
            people=people_of(result, frame.size),
        )

    # These two run on the database writer's thread.

    def _save(self, key: str, columns: Mapping[str, Any], snapshot: Snapshot | None = None, cut: bool = False) -> None:
        row = events.record(self._store, key, columns, self._config.receivers_of(columns["kind"]))
        self._unstored.pop(key, None)
        if snapshot:
            EvidenceFiles(self._store, row).add_snapshot(masked_snapshot(self._store, row.camera, snapshot))
        if cut:
            clips.cut(self._store, row)

    def _save_last(self, key: str, columns: Mapping[str, Any]) -> None:
        try:
            self._save(key, columns, cut=True)
            Spool(clips.spool_folder(self._store) / key).remove()
        finally:
            events.record(self._store, key, {**columns, "open": False})
            journal.remove(self._store, key)
