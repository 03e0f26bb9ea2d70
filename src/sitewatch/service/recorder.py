"""Keeps one live camera's events, each with its picture and its clip."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from sitewatch.core.event import Event
from sitewatch.core.footage import CLIP_MARGIN, People, Shot, people_in
from sitewatch.core.images import size_of
from sitewatch.draw.overlay import jpeg, shown_size
from sitewatch.pipeline.analysis import Result
from sitewatch.pipeline.outputs.pictures import LONGEST_CLIP
from sitewatch.service import clips
from sitewatch.service.clerk import Clerk
from sitewatch.service.plan import Plan
from sitewatch.service.rows import columns_of
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.evidence import Evidence, require_room
from sitewatch.video.tape import Spool, Tape, TapedFrame

PROGRESS_SECONDS = 3.0
"""How often an open event's row is brought up to date."""
BUSY = 50
"""With this many jobs waiting, an event gets no better picture and no early clip."""


@dataclass
class _Case:
    key: str
    event: Event
    spool: Spool | None
    """None once it has failed or is full."""
    saved: float
    threshold: float | None
    previewed: bool = False
    over: bool = False


class Recorder:
    def __init__(
        self,
        plan: Plan,
        store: Store,
        models: Mapping[str, str | None],
        thresholds: Mapping[str, float],
        utc: Callable[[float], datetime],
        draw: Callable[[Result, Sequence[Event]], np.ndarray],
    ) -> None:
        self._plan, self._store, self._models, self._thresholds = plan, store, dict(models), dict(thresholds)
        self._utc, self._draw = utc, draw
        self.clerk = Clerk()
        self._tape: Tape | None = None
        self._latest: Result | None = None
        self._cases: dict[int, _Case] = {}

    def film(self, result: Result, keep: float) -> None:
        """`keep` is how many seconds before it is raised an event may start."""
        frame, self._latest = result.frame, result
        if result.motion:
            self._thresholds["motion"] = result.motion.threshold
        image = shown_size(frame.image)
        self._tape = self._tape or Tape(size_of(image), self._plan.camera.fps)
        people = _people(result, self._tape.size)
        taped = self._tape.add(image, frame.time, self._utc(frame.time), people, keep + CLIP_MARGIN)
        for case in self._cases.values():
            if frame.time > case.event.start + LONGEST_CLIP:
                case.spool = None
            self._spool(case, [taped])

    def follow(self, time: float, ongoing: Sequence[Event], ended: Sequence[Event]) -> None:
        for event in (*ongoing, *ended):
            if case := self._cases.get(event.id):
                better, case.event = event.peak != case.event.peak, event
                if better and self.clerk.backlog < BUSY:
                    self.clerk.do(partial(self._save, case.key, self._columns(case), self._shot(event)))
            else:
                case = self._cases[event.id] = self._open(event, time)
            case.over = event in ended
        for case in list(self._cases.values()):
            if case.over and time >= case.event.end + CLIP_MARGIN:
                self._close(case)
            elif time - case.saved >= PROGRESS_SECONDS and self.clerk.backlog < BUSY:
                # Whoever follows the notification's link should find a clip, though the event is not over.
                preview = not case.previewed and time >= case.event.raised + PROGRESS_SECONDS
                case.saved, case.previewed = time, case.previewed or preview
                self.clerk.do(partial(self._save, case.key, self._columns(case), cut=preview))

    def finish(self, timeout: float) -> None:
        for case in list(self._cases.values()):
            self._close(case)
        self.clerk.finish(timeout)

    def _open(self, event: Event, time: float) -> _Case:
        key = uuid.uuid4().hex
        case = _Case(key, event, Spool(clips.spool_folder(self._store) / key), time, self._thresholds.get(event.kind))
        self._spool(case, self._tape.since(event.start - CLIP_MARGIN) if self._tape else [])
        self.clerk.do(partial(self._save, key, self._columns(case), self._shot(event)))
        return case

    def _close(self, case: _Case) -> None:
        del self._cases[case.event.id]
        self.clerk.do(partial(self._save_last, case.key, self._columns(case)))

    def _spool(self, case: _Case, frames: Sequence[TapedFrame]) -> None:
        try:
            if case.spool:
                require_room(self._store.folder)
                case.spool.add(frames)
        except OSError:
            case.spool = None

    def _columns(self, case: _Case) -> dict[str, Any]:
        about = {"camera": self._plan.name, "models": self._models, "threshold": case.threshold, "open": True}
        return columns_of(case.event, self._utc) | about

    def _shot(self, event: Event) -> Shot | None:
        """The latest frame, which for a camera that has gone offline is the last that it sent."""
        if (result := self._latest) is None:
            return None
        frame = result.frame
        marked, plain = jpeg(self._draw(result, [event])), jpeg(frame.image)
        return Shot(self._utc(frame.time), marked, plain, frame.size, event.box, _people(result, frame.size))

    # These two run on the clerk's thread.

    def _save(self, key: str, columns: Mapping[str, Any], shot: Shot | None = None, cut: bool = False) -> None:
        event = events.record(self._store, key, columns, self._plan.receivers_of(columns["kind"]))
        if shot:
            Evidence(self._store, event).add_shot(shot)
        if cut:
            clips.cut(self._store, event)

    def _save_last(self, key: str, columns: Mapping[str, Any]) -> None:
        try:
            self._save(key, columns, cut=True)
            Spool(clips.spool_folder(self._store) / key).remove()
        finally:
            events.record(self._store, key, {**columns, "open": False})


def _people(result: Result, shown: tuple[int, int]) -> People:
    faint = [] if result.bodies is None else result.bodies.tolist()
    ids = [person.id for person in result.people] + [0] * len(faint)
    return people_in(ids, [*(person.box for person in result.people), *faint], result.frame.size, shown)
