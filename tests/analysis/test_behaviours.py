"""The shipped model's card and thresholds, with scripted networks, so that the looks can be counted."""

import numpy as np
import pytest

from sitewatch import assets
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Track
from sitewatch.inference.behaviours import BehaviourModel
from sitewatch.analysis.analyzers.behaviours import CALM_LOOKS, ROUTINE_CHECKS, CropJudge
from sitewatch.config.camera import Rule
from sitewatch.events.engine import Moment, RuleEngine

IMAGE = np.zeros((400, 400, 3), np.uint8)


def watch(people, seconds, phone):
    """The first look never sees anything. `phone` gives the nth second look's chance of one."""
    model, counts = BehaviourModel(assets.BEHAVIOURS), {"first": 0, "second": 0}

    def first_looks(crops):
        counts["first"] += len(crops)
        return [np.zeros(4) for _ in crops]

    def second_look(crop):
        counts["second"] += 1
        return np.array([0, phone(counts["second"]), 0])

    model.first_looks, model.second_look = first_looks, second_look
    judge, engine = CropJudge(model), RuleEngine("yard", [Rule(kind="phone")], {}, model.thresholds)
    tracks, events, fingerprinted = [Track(number + 1, (0, 0, 100, 300), 0.9) for number in range(people)], [], set()
    for step in range(5 * seconds):
        looks = judge.look(Frame(step, step / 5, (400, 400), IMAGE.view), tracks)
        events += engine.update(Moment(step / 5, (400, 400), tracks, looks))
        fingerprinted |= {look.track_id for look in looks}
    return events + engine.finish(), counts, fingerprinted


def test_what_only_the_second_look_sees_becomes_an_event_within_seconds():
    (event,), _, _ = watch(1, 10, lambda _: 0.9)
    assert event.raised < 5


def test_one_wavering_second_look_does_not_put_an_event_off_until_the_next_routine_check():
    (event,), _, _ = watch(1, 10, lambda count: 0.9 * (count != 2))
    assert event.raised < 6


@pytest.mark.parametrize("people", [1, 20])
def test_one_wrong_second_look_is_no_event(people):
    assert watch(people, 20, lambda count: 0.99 * (count == 1))[0] == []


def test_a_calm_crowd_costs_its_ration_and_nobody_is_left_out():
    _, counts, fingerprinted = watch(30, 20, lambda _: 0.0)
    assert counts["first"] <= 21 * CALM_LOOKS
    assert 0 < counts["second"] <= 3 + 20 * ROUTINE_CHECKS
    assert len(fingerprinted) == 30
