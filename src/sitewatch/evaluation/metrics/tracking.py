"""HOTA, MOTA and IDF1, by the MOTChallenge protocol."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sitewatch.core.assignment import cheapest_pairs
from sitewatch.core.boxes import iou
from sitewatch.core.groups import Groups

_EPSILON = np.finfo(float).eps
_HALF = 0.5 - _EPSILON
_ALPHAS = np.arange(1, 20) / 20


class Rows(Protocol):
    """Parallel arrays with a row for each box of each frame."""

    @property
    def frames(self) -> np.ndarray: ...
    @property
    def ids(self) -> np.ndarray: ...
    @property
    def boxes(self) -> np.ndarray: ...


@dataclass(frozen=True)
class TrackingScores:
    """All but the last are in percent."""

    hota: float
    detection: float
    association: float
    mota: float
    idf1: float
    switches: int


@dataclass(frozen=True)
class _Frame:
    true_ids: np.ndarray
    found_ids: np.ndarray
    overlaps: np.ndarray


class _Pairs:
    """The pairs of a true and a found id that are ever in one frame. In a long video, few of all pairs are."""

    def __init__(self, frames: list[_Frame], found_id_count: int) -> None:
        codes = [frame.true_ids[:, None] * found_id_count + frame.found_ids for frame in frames]
        met = np.unique(np.concatenate([np.zeros(0, int), *(each.ravel() for each in codes)]))
        self.true_ids, self.found_ids = np.divmod(met, max(found_id_count, 1))
        self.by_frame = [met.searchsorted(each) for each in codes]
        """For each of a frame's overlaps, the number of its pair."""


def tracking_scores(truth: Rows, counted: np.ndarray, distracting: np.ndarray, found: Rows) -> TrackingScores:
    """Only the `counted` rows of the truth must be found, and a box on a `distracting` row is dropped."""
    true_ids, found_ids = (np.unique(rows.ids, return_inverse=True)[1] for rows in (truth, found))
    frames = []
    numbers = np.union1d(truth.frames, found.frames)
    for true, guessed in zip(_rows_by_frame(truth, numbers), _rows_by_frame(found, numbers), strict=True):
        overlaps = iou(truth.boxes[true], found.boxes[guessed])
        rows, columns = _matches(overlaps * (overlaps >= _HALF))
        kept = np.setdiff1d(np.arange(len(guessed)), columns[distracting[true[rows]]])
        frames.append(_Frame(true_ids[true[counted[true]]], found_ids[guessed[kept]], overlaps[counted[true]][:, kept]))

    nothing = [np.zeros(0, int)]
    true_lengths = np.bincount(np.concatenate([frame.true_ids for frame in frames] + nothing))
    found_lengths = np.bincount(np.concatenate([frame.found_ids for frame in frames] + nothing))
    true_count = int(true_lengths.sum())
    found_count = int(found_lengths.sum())
    pairs = _Pairs(frames, len(found_lengths))
    joint_lengths = true_lengths[pairs.true_ids] + found_lengths[pairs.found_ids]
    detection, association = _hota_parts(frames, pairs, joint_lengths, true_count + found_count)
    hits, switches = _clear_counts(frames)
    return TrackingScores(
        hota=100 * float(np.sqrt(detection * association).mean()),
        detection=100 * float(detection.mean()),
        association=100 * float(association.mean()),
        mota=100 * (2 * hits - found_count - switches) / max(true_count, 1),
        idf1=200 * _identity_hits(frames, pairs) / max(true_count + found_count, 1),
        switches=switches,
    )


def _rows_by_frame(rows: Rows, numbers: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(rows.frames, kind="stable")
    return np.split(order, rows.frames[order].searchsorted(numbers))[1:]


def _matches(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = cheapest_pairs(-gains)
    real = gains[rows, columns] > _EPSILON
    return rows[real], columns[real]


def _hota_parts(
    frames: list[_Frame], pairs: _Pairs, joint_lengths: np.ndarray, box_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Gives detection and association accuracy at each overlap threshold."""
    affinity = np.zeros(len(joint_lengths))
    for frame, numbers in zip(frames, pairs.by_frame, strict=True):
        rivals = frame.overlaps.sum(0) + frame.overlaps.sum(1, keepdims=True) - frame.overlaps
        affinity[numbers] += frame.overlaps / np.maximum(rivals, _EPSILON)
    alignment = affinity / np.maximum(joint_lengths - affinity, _EPSILON)

    matched = np.zeros((len(_ALPHAS), len(joint_lengths)), np.int32)
    for frame, numbers in zip(frames, pairs.by_frame, strict=True):
        rows, columns = _matches(alignment[numbers] * frame.overlaps)
        matched[:, numbers[rows, columns]] += frame.overlaps[rows, columns] >= _ALPHAS[:, None] - _EPSILON
    hits = matched.sum(1)
    association = (matched * (matched / np.maximum(joint_lengths - matched, 1))).sum(1) / np.maximum(hits, 1)
    return hits / np.maximum(box_count - hits, 1), association


def _identity_hits(frames: list[_Frame], pairs: _Pairs) -> float:
    """Counts the boxes that are right under the best pairing of ids. Ids that never overlap are paired separately."""
    together = np.zeros(len(pairs.true_ids))
    for frame, numbers in zip(frames, pairs.by_frame, strict=True):
        together[numbers] += frame.overlaps >= 0.5
    overlapping = np.flatnonzero(together)
    linked = Groups(len(overlapping))
    for ids in (pairs.true_ids, pairs.found_ids):
        first_with: dict[int, int] = {}
        for row, each in enumerate(ids[overlapping].tolist()):
            linked.merge(row, first_with.setdefault(each, row))
    hits = 0.0
    for group in (overlapping[rows] for rows in linked.listed()):
        rows, columns = (np.unique(ids[group], return_inverse=True)[1] for ids in (pairs.true_ids, pairs.found_ids))
        gains = np.zeros((rows.max() + 1, columns.max() + 1))
        gains[rows, columns] = together[group]
        hits += float(gains[_matches(gains)].sum())
    return hits


def _clear_counts(frames: list[_Frame]) -> tuple[int, int]:
    """Gives hits and identity switches. A pair from the frame before stays together while it overlaps enough."""
    hits = switches = 0
    latest: dict[int, int] = {}
    previous: dict[int, int] = {}
    for frame in frames:
        if not frame.overlaps.size:
            continue
        continued = np.array([previous.get(true, -1) for true in frame.true_ids])[:, None] == frame.found_ids
        rows, columns = _matches((1000 * continued + frame.overlaps) * (frame.overlaps >= _HALF))
        previous = dict(zip(frame.true_ids[rows], frame.found_ids[columns], strict=True))
        hits += len(previous)
        switches += sum(latest.get(true, found) != found for true, found in previous.items())
        latest |= previous
    return hits, int(switches)
