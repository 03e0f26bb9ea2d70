"""HOTA, MOTA and IDF1, by the MOTChallenge protocol."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sitewatch.core.assignment import cheapest_pairs
from sitewatch.core.boxes import iou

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


def tracking_scores(truth: Rows, counted: np.ndarray, distracting: np.ndarray, found: Rows) -> TrackingScores:
    """Only the `counted` rows of the truth must be found, and a box on a `distracting` row is dropped."""
    true_ids, found_ids = (np.unique(rows.ids, return_inverse=True)[1] for rows in (truth, found))
    frames = []
    for number in np.union1d(truth.frames, found.frames):
        true = np.flatnonzero(truth.frames == number)
        guessed = np.flatnonzero(found.frames == number)
        overlaps = iou(truth.boxes[true], found.boxes[guessed])
        rows, columns = _matches(overlaps * (overlaps >= _HALF))
        kept = np.setdiff1d(np.arange(len(guessed)), columns[distracting[true[rows]]])
        frames.append(_Frame(true_ids[true[counted[true]]], found_ids[guessed[kept]], overlaps[counted[true]][:, kept]))

    nothing = [np.zeros(0, int)]
    true_lengths = np.bincount(np.concatenate([frame.true_ids for frame in frames] + nothing))
    found_lengths = np.bincount(np.concatenate([frame.found_ids for frame in frames] + nothing))
    true_count = int(true_lengths.sum())
    found_count = int(found_lengths.sum())
    detection, association = _hota_parts(frames, true_lengths[:, None] + found_lengths, true_count + found_count)
    hits, switches = _clear_counts(frames)

    together = np.zeros((len(true_lengths), len(found_lengths)))
    for frame in frames:
        together[np.ix_(frame.true_ids, frame.found_ids)] += frame.overlaps >= 0.5
    return TrackingScores(
        hota=100 * float(np.sqrt(detection * association).mean()),
        detection=100 * float(detection.mean()),
        association=100 * float(association.mean()),
        mota=100 * (2 * hits - found_count - switches) / max(true_count, 1),
        idf1=200 * float(together[_matches(together)].sum()) / max(true_count + found_count, 1),
        switches=switches,
    )


def _matches(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = cheapest_pairs(-gains)
    real = gains[rows, columns] > _EPSILON
    return rows[real], columns[real]


def _hota_parts(frames: list[_Frame], joint_lengths: np.ndarray, box_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gives detection and association accuracy at each overlap threshold."""
    affinity = np.zeros(joint_lengths.shape)
    for frame in frames:
        rivals = frame.overlaps.sum(0) + frame.overlaps.sum(1, keepdims=True) - frame.overlaps
        affinity[np.ix_(frame.true_ids, frame.found_ids)] += frame.overlaps / np.maximum(rivals, _EPSILON)
    alignment = affinity / np.maximum(joint_lengths - affinity, _EPSILON)

    matched = np.zeros((len(_ALPHAS), *joint_lengths.shape), np.int32)
    for frame in frames:
        rows, columns = _matches(alignment[np.ix_(frame.true_ids, frame.found_ids)] * frame.overlaps)
        close = frame.overlaps[rows, columns] >= _ALPHAS[:, None] - _EPSILON
        matched[:, frame.true_ids[rows], frame.found_ids[columns]] += close
    hits = matched.sum((1, 2))
    association = (matched * (matched / np.maximum(joint_lengths - matched, 1))).sum((1, 2)) / np.maximum(hits, 1)
    return hits / np.maximum(box_count - hits, 1), association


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
