from dataclasses import replace

import numpy as np
import pytest
from scenes import events_of, standing

DOOR = {"door": [[0.5, 0.2], [0.5, 0.8]]}
SIZE = 1000, 1000


def walking(xs, y=500, track_id=1):
    """Someone 100 pixels tall, whose feet are at each of these places for a third of a second."""
    ys = np.broadcast_to(y, len(xs))
    return [
        standing(n / 3, {track_id: (x - 20, y - 100, x + 20, y)}, SIZE)
        for n, (x, y) in enumerate(zip(xs, ys, strict=True))
    ]


def directions(scenes, lines=DOOR, **rule):
    return [event.direction for event in events_of(scenes, lines=lines, rules=[{"kind": "line", **rule}])]


THERE_AND_BACK = [*range(410, 620, 30), *range(620, 400, -30)]


def test_each_crossing_is_one_event_with_its_direction():
    first, second = events_of(walking(THERE_AND_BACK), lines=DOOR)
    assert (first.line, first.reason, first.severity) == ("door", "Person 1 crossed door, going right", "low")
    assert (first.start, second.direction) == (pytest.approx(1, abs=0.7), "left")
    assert directions(walking(THERE_AND_BACK), direction="Left") == ["left"]
    assert directions(walking(THERE_AND_BACK), {"door": DOOR["door"][::-1]}) == ["right", "left"]


def test_a_level_line_is_crossed_up_and_down_and_a_slanting_one_either_way():
    down_and_up = walking([500] * len(THERE_AND_BACK), THERE_AND_BACK)
    assert directions(down_and_up, {"kerb": [[0, 0.5], [1, 0.5]]}) == ["down", "up"]
    slanting = {"kerb": [[0.3, 0.1], [0.7, 0.9]]}
    assert (directions(walking(THERE_AND_BACK), slanting), directions(down_and_up, slanting, direction="up")) == (
        ["right", "left"],
        ["up"],
    )


@pytest.mark.parametrize("seed", range(10))
def test_someone_who_wavers_on_the_line_counts_once(seed):
    rng = np.random.default_rng(seed)
    wavering = 500 + 25 * np.sin(np.arange(60) * rng.uniform(0.2, 2)) + rng.uniform(-5, 5, 60)
    assert directions(walking([410, 440, 470, *wavering, 530, 560, 590])) == ["right"]


def test_going_round_an_end_or_turning_back_at_the_line_is_no_crossing():
    assert directions(walking(THERE_AND_BACK, y=900)) == []
    assert directions(walking([410, 450, 490, 501, 490, 450])) == []
    round_the_end = walking([440, 470, 530, 560, 560, 530, 470, 440], [900] * 4 + [500] * 4)
    assert directions(round_the_end) == ["left"]


def test_a_crossing_made_before_the_track_was_confirmed_counts():
    scenes = walking([520, 550, 580])
    moving = [
        replace(each, tracks=(replace(each.tracks[0], velocity=(90, 0), age=0.7 + each.time),)) for each in scenes
    ]
    assert (directions(scenes), directions(moving)) == ([], ["right"])


def test_with_seconds_they_must_stay_across_for_that_long():
    assert directions(walking([440, 470, 550, 550, 470, 440, 440, 440, 440, 440, 440, 440]), seconds=1.5) == ["left"]
