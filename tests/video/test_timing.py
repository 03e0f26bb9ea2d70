"""The frame clock, on the ways in which recorders' timestamps go wrong."""

import random

import pytest

from sitewatch.video.timing import FrameClock


def times_of(stamps, period=0.1, **settings):
    clock = FrameClock(period, **settings)
    timed = list(clock.timed(enumerate(stamps)))
    assert [index for index, _ in timed] == list(range(len(stamps)))
    return [time for _, time in timed], clock.guesses


def reordered(stamps, rng):
    for start in range(0, len(stamps) - 4, 4):
        stamps[start : start + 4] = rng.sample(stamps[start : start + 4], 4)


def stray(stamps, rng):
    for start in range(rng.randrange(7), len(stamps), 7):
        for index in range(start, min(start + (rng.randint(1, 3) if 0 < start < 90 else 1), len(stamps))):
            stamps[index] += rng.choice([-1, 1]) * rng.uniform(3600, 90000)


def reset(stamps, rng):
    """A counter that wraps round is the same."""
    for start in rng.sample(range(10, len(stamps) - 5, 10), 3):
        back = rng.uniform(20, 95443)
        stamps[start:] = [stamp - back for stamp in stamps[start:]]


def missing(stamps, rng):
    for index in rng.sample(range(len(stamps)), 30):
        stamps[index] = None


def stuck(stamps, rng):
    start = rng.randrange(50)
    stamps[start : start + 30] = [stamps[start]] * 30


@pytest.mark.parametrize("fault", [reordered, stray, reset, missing, stuck])
def test_a_clock_that_misbehaves_gives_the_true_times(fault):
    for seed in range(100):
        rng = random.Random(seed)
        period = rng.choice([1 / 30, 0.1, 0.5, 2])
        start = rng.uniform(0, 1e5)
        stamps = [start + index * period for index in range(100)]
        fault(stamps, rng)
        times, guesses = times_of(stamps, period)
        assert times == pytest.approx([index * period for index in range(100)], abs=1e-4), seed
        assert bool(guesses) == (fault is not reordered)


def test_pauses_and_uneven_rates_are_kept():
    for seed in range(100):
        rng = random.Random(seed)
        stamps = [0.0]
        for index in range(60):
            stamps.append(stamps[-1] + rng.choice([0.03, 0.1, 0.9, 5, *[7200] * (2 < index < 58)]))
        assert times_of(stamps) == (pytest.approx(stamps), 0)


def test_times_rise_whatever_the_stamps():
    for seed in range(200):
        rng = random.Random(seed)
        stamps = [rng.choice([None, 0, rng.random(), rng.uniform(-1e6, 1e6)]) for _ in range(rng.randrange(1, 30))]
        times, _ = times_of(stamps, lookahead=rng.choice([0, 4]))
        assert (times[0], times) == (0, sorted(set(times)))
