"""Searches everyone in the results of `watch`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import Box, as_box
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.retrieval.ranking import PACKED, ranked, scores_of
from sitewatch.runs.people import picture_of
from sitewatch.runs.people_index import PeopleIndex, build_index, current_index


@dataclass(frozen=True)
class Match:
    """One tracked person, at the moment that fits the query best."""

    source: str
    track_id: int
    time: float
    """Seconds since the source's first frame."""
    box: Box
    score: float
    """It orders the people of one query, and is no probability."""
    picture: str | None
    """The path of their small picture, if the results hold one."""


def indexes_of(
    folders: Sequence[Path], report: Report = unreported, skip: Callable[[InputError], None] | None = None
) -> list[PeopleIndex]:
    """Reads each folder's index, and makes those that are missing. Without `skip`, a bad folder ends the search."""
    indexes = []
    for count, folder in enumerate(folders):
        try:
            if not (index := current_index(folder)):
                report(Progress("results to index", count, len(folders)))
                index = build_index(folder, report)
            indexes.append(index)
        except InputError as error:
            if not skip:
                raise
            skip(error)
    return indexes


def best_matches(indexes: Sequence[PeopleIndex], direction: np.ndarray, limit: int) -> list[Match]:
    """Gives each person once, the best first."""
    if not indexes:
        return []
    scores = np.concatenate([scores_of(index.rows["vector"], direction) for index in indexes])
    starts = np.cumsum([0, *(len(index.rows) for index in indexes)])

    def located(places: np.ndarray) -> Iterator[tuple[int, np.void]]:
        """Gives the number of each place's index, and its row there."""
        for place, owner in zip(places, starts.searchsorted(places, "right") - 1, strict=True):
            yield owner, indexes[owner].rows[place - starts[owner]]

    order, scores = ranked(scores, lambda places: np.array([row["vector"] for _, row in located(places)], PACKED))
    matches: dict[tuple[int, int], Match] = {}
    for (owner, row), score in zip(located(order), scores.tolist(), strict=True):
        if len(matches) >= limit:
            break
        index = indexes[owner]
        track_id = int(row["track_id"])
        if (owner, track_id) not in matches:
            time = float(row["time"])
            picture = str(picture_of(index.folder, track_id, time)) if index.has_pictures else None
            matches[owner, track_id] = Match(index.source, track_id, time, as_box(row["box"]), round(score, 4), picture)
    return list(matches.values())
