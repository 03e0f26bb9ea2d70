"""Shows the verifier each track of which the people detector is unsure, so that a dog or a tripod raises nothing."""

from dataclasses import dataclass, field
from statistics import fmean

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import PersonSettings
from sitewatch.core.boxes import as_boxes
from sitewatch.core.crops import cut, square_round
from sitewatch.core.scene import LIFE, PERSON, Reading, Signal, Track
from sitewatch.inference.verifier import Verifier
from sitewatch.system.background import BackgroundJob

FORGET_SECONDS = 10.0
LATEST_ANSWERS = 3


@dataclass
class _Record:
    seen_at: float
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
            record = records.setdefault(track.id, _Record(time))
            record.seen_at = time
            record.believed |= track.score >= settings.sure_score and not record.answers
        doubted = [track for track in tracked.tracks if not records[track.id].believed]
        lifeless = tracked.doubted(LIFE)
        due = [
            track
            for track in doubted
            if track.id not in lifeless and time - records[track.id].asked_at >= settings.recheck_seconds
        ]
        if due and self._asking.idle:  # One at a time, so that a crowd does not hold the camera up.
            self._ask(self._verifier, min(due, key=lambda track: records[track.id].asked_at), tracked)
        if answer := self._asking.take():
            record, probability = answer
            record.answers = [*record.answers, probability][-LATEST_ANSWERS:]
            record.believed |= fmean(record.answers) >= settings.min_person
        return {PERSON: Signal(tuple(Reading(0.0, track.id) for track in doubted if not records[track.id].believed))}

    def _ask(self, verifier: Verifier, track: Track, tracked: TrackedFrame) -> None:
        frame = tracked.frame
        record = self._records[track.id]
        record.asked_at = frame.time
        crop = cut(frame.image, square_round(as_boxes(track.box)[0], frame.size))
        self._asking.start(lambda: (record, verifier.ask("person", verifier.embed(crop))["person"]))
