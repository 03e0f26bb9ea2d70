"""Asks the verifier about each tracked person in turn, for the rules on safety gear and in users' own words.

A person's score is the median of their three latest answers, so one odd crop neither raises an event nor ends it.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import QuestionSettings
from sitewatch.config.camera import CameraConfig
from sitewatch.core.boxes import as_boxes, clip
from sitewatch.core.scene import LIFE, PERSON, Reading, Signal, Track
from sitewatch.events.kind import Kinds
from sitewatch.events.kinds.phrase import PhraseRule
from sitewatch.events.kinds.question import Asked
from sitewatch.inference.phrases import phrase_question
from sitewatch.inference.questions import Answer, Question, ask_about, gear_question
from sitewatch.inference.verifier import Verifier
from sitewatch.system.background import BackgroundJob

FORGET_SECONDS = 10.0
LATEST_ANSWERS = 3


@dataclass
class _Person:
    seen_at: float
    asked_at: float = -math.inf
    wait: float = 0.0
    """The seconds from then until their next turn."""
    scores: dict[str, deque[float]] = field(default_factory=dict)


def questions_of(camera: CameraConfig, kinds: Kinds) -> dict[str, Question]:
    """Gives the questions that a camera's rules ask, by the kind of their events."""
    return {
        rule.event_kind: phrase_question(rule.text, rule.unlike, camera.sentence_vectors)
        if isinstance(rule, PhraseRule)
        else gear_question(rule.kind)
        for rule in camera.rules
        if issubclass(kinds[rule.kind], Asked)
    }


class QuestionAnalyzer(Analyzer):
    stage = "questions"

    def __init__(self, verifier: Verifier, settings: QuestionSettings, live: bool = False) -> None:
        self._settings = settings
        self._verifier = verifier
        self._people: dict[int, _Person] = {}
        self._asked_at = -math.inf
        self._asking = BackgroundJob[tuple[int, dict[str, Answer]]](live)
        self.ask_from_now({})

    def ask_from_now(self, questions: Mapping[str, Question]) -> None:
        """Takes up a camera's questions, and forgets the answers so far, which may have been to other words."""
        self._questions = questions
        self.provides = frozenset(questions)
        self._people.clear()

    def warm_up(self, live: bool) -> None:
        if live:
            self._verifier.warm_up()

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        time = tracked.frame.time
        self._people = {key: each for key, each in self._people.items() if time - each.seen_at < FORGET_SECONDS}
        for track in tracked.tracks:
            self._people.setdefault(track.id, _Person(time)).seen_at = time
        if self._asking.idle and (time - self._asked_at) * self._settings.max_turns_per_second >= 1 - 1e-3:
            self._ask_next(tracked)
        readings: dict[str, Reading] = {}
        asked_id, answers = self._asking.take() or (None, {})
        for track in tracked.tracks:
            if track.id == asked_id:
                readings = self._take_in(track, answers, tracked)
        return {
            name: Signal((readings[name],) if name in readings else (), question.threshold)
            for name, question in self._questions.items()
        }

    def _ask_next(self, tracked: TrackedFrame) -> None:
        """Gives a turn to whoever is most overdue, of those of whom some rule could raise an event."""
        frame = tracked.frame.in_detail
        scale = np.divide(frame.size * 2, tracked.frame.size * 2)
        doubted = tracked.doubted(LIFE) | tracked.doubted(PERSON)

        def overdue(track: Track) -> float:
            person = self._people[track.id]
            return min(frame.time - person.asked_at, FORGET_SECONDS) / max(person.wait, self._settings.least_wait)

        due = [each for each in tracked.detected or () if each.id not in doubted and overdue(each) >= 1]
        for track in sorted(due, key=overdue, reverse=True):
            box = clip(as_boxes(track.box) * scale, frame.size)[0]
            questions = {
                name: question
                for name, question in self._questions.items()
                if question.may_apply(box, frame.size) and tracked.is_watched(track.box, name)
            }
            if questions:
                break
        else:
            return
        self._asked_at = self._people[track.id].asked_at = frame.time
        image = frame.image
        self._asking.start(lambda: (track.id, ask_about(box, image, questions, self._verifier)))

    def _take_in(self, track: Track, answers: Mapping[str, Answer], tracked: TrackedFrame) -> dict[str, Reading]:
        """Gives the track's readings. The longer that its answers agree, the longer it waits for its next turn."""
        settings = self._settings
        person = self._people[track.id]
        readings = {}
        agreeing = True
        for name, question in self._questions.items():
            if not (answer := answers.get(name)):
                readings[name] = Reading(None, track.id, track.box)
                continue
            scores = person.scores.setdefault(name, deque([0.0] * LATEST_ANSWERS, LATEST_ANSWERS))
            scores.append(answer.score)
            threshold = tracked.lowest_threshold(name, question.threshold)
            agreeing &= (answer.score >= threshold) == (median(scores) >= threshold)
            readings[name] = Reading(round(median(scores), 4), track.id, track.box, vector=answer.vector)
        person.wait = min(max(2 * person.wait, settings.first_wait), settings.longest_wait) if agreeing else 0.0
        return readings
