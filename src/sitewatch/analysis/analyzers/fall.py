"""Shows the verifier each place where someone has gone down, and asks whether a person lies on the floor there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.descents import CHANGED, Descent, DescentFinder
from sitewatch.analysis.settings import FallSettings
from sitewatch.core.boxes import as_box, iou, size_of
from sitewatch.core.crops import cut, with_margin
from sitewatch.core.scene import LIFE, Reading, Signal
from sitewatch.inference.verifier import TEMPERING, Verifier, logistic
from sitewatch.system.background import BackgroundJob


@dataclass
class _Inquiry:
    """What the verifier has said of one descent."""

    asked_at: float = -math.inf
    picture: np.ndarray | None = None
    place: np.ndarray | None = None
    """The whole view at the flow's working size, and where they were, when it was last asked."""
    score: float | None = None
    vector: np.ndarray | None = None
    agreeing: int = 0
    """How many answers in a row have been on the same side of the threshold."""


class FallAnalyzer(Analyzer):
    stage = "falls"
    provides = frozenset({"fall"})

    def __init__(self, verifier: Verifier, settings: FallSettings, live: bool = False) -> None:
        self._verifier = verifier
        self._settings = settings
        self._finder = DescentFinder(settings)
        self._inquiries: dict[Descent, _Inquiry] = {}
        self._asking = BackgroundJob[tuple[_Inquiry, np.ndarray]](live)

    def warm_up(self, live: bool) -> None:
        if live:
            self._verifier.warm_up()

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        """Each place that has been asked about has a reading on every frame, with the latest answer."""
        settings = self._settings
        threshold = tracked.lowest_threshold("fall", settings.threshold)
        lifeless = tracked.doubted(LIFE)
        detected = tracked.detected and [track for track in tracked.detected if track.id not in lifeless]
        self._finder.update(tracked.flow, tracked.frame.size, detected, tracked.bodies)
        self._inquiries = {each: self._inquiries.get(each) or _Inquiry() for each in self._finder.descents}

        due = [each for each, inquiry in self._inquiries.items() if self._is_due(each, inquiry, tracked, threshold)]
        if due and self._asking.idle:
            self._ask(min(due, key=lambda each: self._inquiries[each].asked_at), tracked)
        if answer := self._asking.take():
            self._take_in(*answer, threshold)
        readings = tuple(
            Reading(
                each.score,
                box=as_box(descent.place),
                reason=descent.how,
                track_ids=tuple(descent.track_ids),
                vector=each.vector,
            )
            for descent, each in self._inquiries.items()
            if each.score is not None
        )
        for descent, inquiry in self._inquiries.items():
            needed = threshold * (1 if inquiry.agreeing >= settings.refusals else settings.clear_no)
            refuted = inquiry.score is not None and inquiry.score < needed
            if not descent.tracked and (refuted or not tracked.is_watched(as_box(descent.place), "fall")):
                self._finder.drop(descent)
        return {"fall": Signal(readings, settings.threshold)}

    def _is_due(self, descent: Descent, inquiry: _Inquiry, tracked: TrackedFrame, threshold: float) -> bool:
        """The wait doubles while the answers agree, so someone who sits all day costs little until they move off."""
        settings = self._settings
        time = tracked.frame.time
        if not tracked.is_watched(as_box(descent.place), "fall"):
            return False
        if inquiry.picture is None or inquiry.place is None:
            return time - descent.since >= settings.first_wait
        waited = time - inquiry.asked_at
        is_down = (inquiry.score or 0) >= threshold
        has_moved = iou(descent.place[None], inquiry.place[None])[0, 0] < settings.moved_iou
        wait = settings.first_wait * 2 ** (1 if has_moved else inquiry.agreeing)
        if waited < min(wait, settings.longest_wait_when_down if is_down else settings.longest_wait):
            return False
        doubtful = not (is_down or descent.tracked)
        return doubtful or waited >= settings.longest_wait or _has_changed(descent, inquiry.picture, tracked, settings)

    def _ask(self, descent: Descent, tracked: TrackedFrame) -> None:
        frame = tracked.frame
        inquiry = self._inquiries[descent]
        inquiry.asked_at = frame.time
        inquiry.picture = tracked.flow.grey
        inquiry.place = descent.place
        crop = cut(frame.image, with_margin(descent.place, frame.size, self._settings.margin))
        self._asking.start(lambda: (inquiry, self._verifier.embed(crop)))

    def _take_in(self, inquiry: _Inquiry, vector: np.ndarray, threshold: float) -> None:
        """A lower answer only takes the score half of the way down, so that one poor view does not end a fall."""
        answer = logistic(self._verifier.sentences.log_odds("posture", "floor", vector) / TEMPERING)
        score = round(max(answer, (answer + (inquiry.score or 0)) / 2), 4)
        agrees = inquiry.score is not None and (score >= threshold) == (inquiry.score >= threshold)
        inquiry.agreeing = min(inquiry.agreeing + 1, 10) if agrees else 1
        inquiry.score = score
        inquiry.vector = vector


def _has_changed(descent: Descent, earlier: np.ndarray, tracked: TrackedFrame, settings: FallSettings) -> bool:
    grey = tracked.flow.grey
    window = descent.place * np.divide(size_of(grey) * 2, tracked.frame.size * 2)
    return bool((cv2.absdiff(cut(grey, window), cut(earlier, window)) > CHANGED).mean() >= settings.min_changed / 2)
