"""The behaviour analyzer and its rules, with scripted networks so that the checks can be counted."""

import threading
from collections import Counter

import numpy as np
import pytest
from programs import eventually
from scenes import camera, engine

from sitewatch.analysis.analyzers import TrackedFrame
from sitewatch.analysis.analyzers.behaviours import BehaviourAnalyzer
from sitewatch.analysis.settings import BehaviourSettings
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene, Track
from sitewatch.inference.second_look import Check, Screening

HEIGHT = 300


class ScriptedModel:
    """Each person is painted with their number. A script is given that, and how often they have been checked."""

    behaviours = ("phone", "smoke")
    thresholds = screening_thresholds = {"phone": 0.4, "smoke": 0.4}
    has_second_look = True

    def __init__(self, checked, screened):
        self.checked = checked
        self.screened = screened
        self.checks = Counter()
        self.screenings = 0

    def screen(self, crops):
        self.screenings += len(crops)
        return [Screening(crop, {"phone": self.screened(person_in(crop)), "smoke": 0}, {}) for crop in crops]

    def check(self, screening):
        self.checks[person := person_in(screening.crop)] += 1
        scores = self.checked(person, self.checks[person])
        return Check(scores if scores is None else {"phone": 0, "smoke": 0} | scores)


def person_in(crop):
    return int(crop[crop.shape[0] // 2, crop.shape[1] // 2, 0])


def watch(people, seconds, checked, screened=lambda person: 0, fps=10):
    model = ScriptedModel(checked, screened)
    rules = [{"kind": "phone"}, {"kind": "smoke"}]
    analyzer = BehaviourAnalyzer(model, BehaviourSettings())
    config, rule_engine = camera(rules=rules), engine(rules=rules)
    size = 100 * people, HEIGHT
    image = np.broadcast_to(np.arange(1, people + 1, dtype=np.uint8).repeat(100)[:, None], (HEIGHT, size[0], 3))
    tracks = tuple(Track(n + 1, (100 * n, 0, 100 * n + 100, HEIGHT), 0.9) for n in range(people))
    events = []
    for index in range(round(fps * seconds)):
        frame = Frame(index, index / fps, size, image.view)
        signals = analyzer.update(TrackedFrame(frame, config, None, tracks, tracks, None, {}))
        events += rule_engine.update(Scene(frame.time, size, tracks, signals))
    return events + rule_engine.finish(), model


@pytest.mark.parametrize("fps", [1, 5, 10])
def test_what_only_the_verifier_sees_becomes_an_event_within_four_seconds(fps):
    (event,), _ = watch(1, 10, lambda *_: {"smoke": 0.7}, fps=fps)
    assert (event.kind, event.raised <= 4) == ("smoke", True)


def test_one_wavering_check_does_not_put_an_event_off():
    (event,), _ = watch(1, 10, lambda _, count: {"phone": 0.7 * (count != 2)})
    assert event.raised <= 4


@pytest.mark.parametrize("people", [1, 20])
def test_one_wrong_check_is_no_event(people):
    assert watch(people, 30, lambda _, count: {"phone": 0.99 * (count == 1)})[0] == []


def test_a_calm_crowd_costs_no_more_than_one_person_and_nobody_is_left_out():
    events, model = watch(12, 60, lambda *_: {})
    assert events == []
    assert 20 <= model.checks.total() <= 25
    assert model.screenings <= 270
    assert len(model.checks) == 12


def test_the_one_whom_the_detector_suspects_goes_first():
    (event,), _ = watch(12, 8, lambda person, _: {"phone": 0.7 * (person == 9)}, lambda person: 0.6 * (person == 9))
    assert (event.track_id, event.raised <= 6) == (9, True)


def test_a_suspicion_that_the_verifier_has_cleared_costs_nothing_more():
    assert watch(1, 60, lambda *_: {}, lambda _: 0.9)[1].checks.total() <= 25


def test_six_callers_are_all_flagged_within_fifteen_seconds_and_once_each():
    events, _ = watch(6, 60, lambda *_: {"phone": 0.6}, lambda _: 0.5)
    assert sorted(event.track_id for event in events) == [1, 2, 3, 4, 5, 6]
    assert max(event.raised for event in events) <= 15


def test_two_behaviours_can_be_true_of_one_person():
    events, _ = watch(1, 8, lambda *_: {"phone": 0.6, "smoke": 0.8})
    assert sorted(event.kind for event in events) == ["phone", "smoke"]


def test_a_crop_with_no_head_or_hands_raises_nothing_whatever_the_detector_says():
    assert watch(1, 10, lambda *_: None, lambda _: 0.99)[0] == []


def test_on_a_live_camera_frames_go_on_during_a_check_and_its_answer_is_taken_later():
    answer = threading.Event()
    model = ScriptedModel(lambda *_: answer.wait(60) and {"smoke": 1}, lambda _: 0)
    analyzer = BehaviourAnalyzer(model, BehaviourSettings(), live=True)
    image, tracks = np.ones((HEIGHT, 100, 3), np.uint8), (Track(1, (0, 0, 100, HEIGHT), 0.9),)
    config = camera(rules=[{"kind": "smoke"}])

    def scores(time):
        tracked = TrackedFrame(Frame(0, time, (100, HEIGHT), image.view), config, None, tracks, tracks, None, {})
        return [reading.score for reading in analyzer.update(tracked)["smoke"].readings]

    assert [scores(time) for time in range(9)] == [[]] * 9
    answer.set()
    assert (eventually(lambda: scores(9)), model.checks[1] <= 2) == ([0.5], True)


def test_someone_too_small_in_the_small_stream_is_judged_in_the_large_one():
    model = ScriptedModel(lambda person, _: {"smoke": person / 10}, lambda _: 0)
    large = np.zeros((900, 1200, 3), np.uint8)
    large[300:600, 600:720] = 8
    tracks, config = (Track(1, (200, 100, 240, 200), 0.9),), camera(rules=[{"kind": "smoke"}])
    found = []
    for detail in (None, Frame(0, 0.1, (1200, 900), large.view)):
        tracked = TrackedFrame(Frame(0, 0, (400, 300), None, detail=detail), config, None, tracks, tracks, None, {})
        (reading,) = BehaviourAnalyzer(model, BehaviourSettings()).update(tracked)["smoke"].readings
        found.append((reading.score, reading.box))
    assert found == [(None, tracks[0].box), (0.4, tracks[0].box)]
