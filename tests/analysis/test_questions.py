"""Rules on safety gear and phrases, with a scripted verifier so that its turns can be counted."""

from collections import Counter

import numpy as np
import pytest
from scenes import LEFT, camera, engine

from sitewatch.analysis.analyzers import TrackedFrame
from sitewatch.analysis.analyzers.questions import QuestionAnalyzer
from sitewatch.analysis.settings import QuestionSettings
from sitewatch.core.crops import head_of
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene, Track
from sitewatch.inference.questions import Question

HEIGHT = 300


class ScriptedVerifier:
    """Each person is painted with their number. A script is given that, and how many turns they have had."""

    def __init__(self, script):
        self.script = script
        self.turns = Counter()
        self.sentences = self

    def embed(self, crop):
        self.turns[person := int(crop[-1, crop.shape[1] // 2, 0])] += 1
        return np.array([self.script(person, self.turns[person])], float)

    def leaning(self, question, vector):
        """A script hides the head by giving no number."""
        return -1 if np.isnan(vector[0]) else 1


def watch(people, seconds, script, top=20, renumbered_at=np.inf, **settings):
    verifier = ScriptedVerifier(script)
    settings.setdefault("rules", [{"kind": "no-helmet"}])
    analyzer = QuestionAnalyzer(verifier, QuestionSettings())
    analyzer.ask_from_now({"no-helmet": Question(head_of, lambda vector: float(vector[0]), 0.5, needs_head=True)})
    config, rule_engine = camera(**settings), engine(**settings)
    size = 100 * people, HEIGHT
    image = np.broadcast_to(np.arange(1, people + 1, dtype=np.uint8).repeat(100)[:, None], (HEIGHT, size[0], 3))
    events = []
    for index in range(5 * seconds):
        frame = Frame(index, index / 5, size, image.view)
        first_id = 1 + people * (frame.time >= renumbered_at)
        tracks = tuple(Track(first_id + n, (100 * n, top, 100 * n + 100, HEIGHT), 0.9) for n in range(people))
        signals = analyzer.update(TrackedFrame(frame, config, None, tracks, tracks, None, {}))
        events += rule_engine.update(Scene(frame.time, size, tracks, signals))
    return events + rule_engine.finish(), verifier.turns


def test_each_person_without_the_gear_is_flagged_once_and_soon():
    events, _ = watch(4, 60, lambda person, _: 0.1 if person == 3 else 0.9)
    assert sorted(event.track_id for event in events) == [1, 2, 4]
    assert max(event.raised for event in events) < 7
    assert events[0].vector is not None
    assert "seems to wear no hard hat" in events[0].reason


def test_one_odd_answer_neither_raises_an_event_nor_splits_one():
    assert watch(1, 30, lambda _, turn: 0.9 if turn == 3 else 0.1)[0] == []
    assert len(watch(1, 60, lambda _, turn: 0.1 if turn == 4 else 0.9)[0]) == 1


def test_someone_whose_track_breaks_is_still_one_event():
    (event,), _ = watch(1, 30, lambda *_: 0.9, renumbered_at=10)
    assert (event.track_ids, event.end > 29) == ((1, 2), True)


@pytest.mark.parametrize(("top", "score"), [(0, 0.9), (20, np.nan)], ids=["above the picture", "hidden"])
def test_someone_whose_head_is_out_of_view_is_not_judged(top, score):
    assert watch(1, 10, lambda *_: score, top=top)[0] == []


def test_answers_that_agree_are_asked_for_less_often_and_a_crowd_has_a_limit():
    assert watch(1, 60, lambda *_: 0.1)[1].total() <= 13
    turns = watch(30, 20, lambda *_: 0.1)[1]
    assert (len(turns), turns.total() <= 40) == (30, True)


def test_no_time_is_spent_on_people_outside_the_rules_zone():
    events, turns = watch(2, 10, lambda *_: 0.9, zones=LEFT, rules=[{"kind": "no-helmet", "zone": "left"}])
    assert ([event.track_id for event in events], list(turns)) == ([1], [1])
