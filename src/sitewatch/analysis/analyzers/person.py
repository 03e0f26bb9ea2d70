"""Shows the verifier each track of which the people detector is unsure, so that a dog or a tripod raises nothing."""

import math
from dataclasses import dataclass, field
from statistics import fmean

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import PersonSettings
from sitewatch.core.boxes import Box, as_boxes
from sitewatch.core.crops import cut, square_round
from sitewatch.core.scene import LIFE, PERSON, Reading, Signal, Track
from sitewatch.core.shapes import feet
from sitewatch.inference.verifier import Verifier
from sitewatch.system.background import BackgroundJob

FORGET_SECONDS = 10.0
LATEST_ANSWERS = 3


@dataclass
class _Record:
    seen_at: float
    first_box: Box
    asked_at: float = float("-inf")
    answers: list[float] = field(default_factory=list)
    believed: bool = False


class PersonAnalyzer(Analyzer):
    stage = "verifier"
    provides = frozenset({PERSON})

    def __init__(self, verifier: Verifier | None, settings: PersonSettings, live: bool = False) -> None:
        self._verifier = verifier
        self._settings = settings
        self._records: dict[int, _Record] = {}
        self._asking = BackgroundJob[tuple[_Record, float]](live)

    def warm_up(self, live: bool) -> None:
        if live and self._verifier:
            self._verifier.warm_up()

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        """Only the tracks that are not believed have a reading. One that is believed stays so."""
        if not self._verifier:
            return {}
        settings = self._settings
        time = tracked.frame.time
        records = {key: each for key, each in self._records.items() if time - each.seen_at < FORGET_SECONDS}
        self._records = records
        for track in tracked.tracks:
            record = records.setdefault(track.id, _Record(time, track.box))
            record.seen_at = time
            is_sure = track.score >= settings.sure_score or self._walks_upright(track, record.first_box)
            record.believed |= is_sure and not record.answers
        doubted = [track for track in tracked.tracks if not records[track.id].believed]
        lifeless = tracked.doubted(LIFE)
        due = [
            track
            for track in doubted
            if track.id not in lifeless
            and time - records[track.id].asked_at >= settings.recheck_seconds
            and (track.age >= settings.travel_seconds or not self._is_upright(track.box))
        ]
        if due and self._asking.idle:  # One at a time, so that a crowd does not hold the camera up.
            self._ask(self._verifier, min(due, key=lambda track: records[track.id].asked_at), tracked)
        if answer := self._asking.take():
            record, probability = answer
            record.answers = [*record.answers, probability][-LATEST_ANSWERS:]
            record.believed |= fmean(record.answers) >= settings.min_person
        return {PERSON: Signal(tuple(Reading(0.0, track.id) for track in doubted if not records[track.id].believed))}

    def _is_upright(self, box: Box) -> bool:
        return box[3] - box[1] >= self._settings.upright_ratio * (box[2] - box[0])

    def _walks_upright(self, track: Track, first_box: Box) -> bool:
        travel = math.dist(feet(track.box), feet(first_box)) / max(track.box[3] - track.box[1], 1)
        return self._is_upright(first_box) and self._is_upright(track.box) and travel >= self._settings.min_travel

    def _ask(self, verifier: Verifier, track: Track, tracked: TrackedFrame) -> None:
        frame = tracked.frame
        record = self._records[track.id]
        record.asked_at = frame.time
        crop = cut(frame.image, square_round(as_boxes(track.box)[0], frame.size))
        self._asking.start(lambda: (record, verifier.ask("person", verifier.embed(crop))["person"]))
