import itertools
from contextlib import closing

import pytest
from programs import eventually

from sitewatch.system.prefetch import Prefetcher


def test_an_error_comes_after_the_items_before_it():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(Prefetcher((6 // divisor for divisor in (3, 2, 0, 1)), depth=2))
    assert seen == [2, 3]


def test_it_runs_no_further_ahead_than_its_depth_and_ends_when_closed():
    counter = itertools.count()
    with closing(Prefetcher(counter, depth=3)) as ahead:
        assert list(itertools.islice(ahead, 5)) == [0, 1, 2, 3, 4]
    assert next(counter) <= 5 + 3 + 2


def test_only_heavy_items_take_up_room():
    made = []
    with closing(Prefetcher((made.append(n) or n for n in range(100)), 2, heavy=lambda n: n % 10 == 0)) as ahead:
        eventually(lambda: len(made) >= 21)
        assert made == list(range(21))
        assert list(ahead) == list(range(100))
