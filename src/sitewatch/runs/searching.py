"""Searches everyone in the results of `watch`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import Box, as_box
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.retrieval.ranking import scores_of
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
    order = np.argsort(-scores, kind="stable")
    matches: dict[tuple[int, int], Match] = {}
    for place, owner in zip(order.tolist(), (starts.searchsorted(order, "right") - 1).tolist(), strict=True):
        if len(matches) >= limit:
            break
        index = indexes[owner]
        row = index.rows[place - starts[owner]]
        track_id = int(row["track_id"])
        if (owner, track_id) not in matches:
            time = float(row["time"])
            picture = str(picture_of(index.folder, track_id, time)) if index.has_pictures else None
            score = round(float(scores[place]), 4)
            matches[owner, track_id] = Match(index.source, track_id, time, as_box(row["box"]), score, picture)
    return list(matches.values())
