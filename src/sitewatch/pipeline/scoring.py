"""Finished runs against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import as_boxes, iou
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.labels.mot import read_mot
from sitewatch.labels.timelines import read_abnormal_frames, read_episodes, read_regions
from sitewatch.metrics.alerts import AlertScores, alert_scores
from sitewatch.metrics.roc import Roc
from sitewatch.metrics.tracking import TrackingScores, tracking_scores
from sitewatch.pipeline.finished import FinishedRun, run_called
from sitewatch.rules.camera import ZONE_KINDS

REGION_OVERLAP = 0.2
TRADE_OFF_FACTORS = tuple(2 ** (step / 6) for step in range(-6, 7))


def score_tracks(tracks: Path, truth: Path) -> TrackingScores:
    true = read_mot(truth)
    if not true.counted.any():
        raise InputError(f"{truth}: it holds no box that counts")
    return tracking_scores(true, true.counted, true.distracting, read_mot(tracks))


@dataclass(frozen=True)
class MotionScores:
    roc: Roc
    frames: int
    unscored: int
    """Labelled frames on which normal was still being learned. They count with a score of 0."""
    flagged: int
    """Abnormal frames over the threshold."""
    on_target: int | None
    """Those of them whose top region is on a true one."""


def score_motion(runs: Sequence[FinishedRun], labels: Path, regions: Path | None) -> MotionScores:
    """Scores are taken against their threshold, so that runs with different thresholds can be pooled."""
    true_regions = read_regions(regions) if regions else {}
    scores: dict[bool, list[float]] = {False: [], True: []}
    unscored = flagged = on_target = 0
    for clip, frames in read_abnormal_frames(labels).items():
        run = run_called(clip, runs, labels)
        for index, abnormal in frames.items():
            if index not in run.motion:
                raise InputError(f"{labels}: {clip} has no frame {index}; frames count from 0")
            motion = run.motion[index][1]
            scores[abnormal].append(motion.score / motion.threshold if motion else 0.0)
            unscored += motion is None
            if abnormal and motion and motion.score >= motion.threshold:
                overlaps = iou(as_boxes(motion.box or []), as_boxes(true_regions.get((clip, index), [])))
                flagged, on_target = flagged + 1, on_target + bool((overlaps >= REGION_OVERLAP).any())
    if not all(scores.values()):
        raise InputError(f"{labels}: a ROC curve needs both normal and abnormal frames")
    roc = Roc.of(np.array(scores[True]), np.array(scores[False]))
    return MotionScores(roc, sum(map(len, scores.values())), unscored, flagged, on_target if regions else None)


class AlertTrial:
    def __init__(self, runs: Sequence[FinishedRun], truth: Path) -> None:
        self._runs = runs
        self._tunable = {"motion", *(kind for run in runs for kind in run.facts.thresholds)}
        known = {kind.lower(): kind for kind in (*self._tunable, *ZONE_KINDS)}
        self._spans: dict[tuple[Path, str], list[tuple[float, float]]] = {}
        for episode in read_episodes(truth):
            if episode.kind not in known:
                raise InputError(f"{truth}: the kind '{episode.kind}' is not one of {', '.join(sorted(known))}")
            run = run_called(episode.source, runs, truth)
            if episode.start > run.facts.seconds + 1:
                raise InputError(f"{truth}: an episode starts at {episode.start:g} s, after {episode.source} has ended")
            self._spans.setdefault((run.folder, known[episode.kind]), []).append((episode.start, episode.end))
        self._kinds = sorted(
            {rule.kind for run in runs for rule in run.facts.rules} | {kind for _, kind in self._spans}
        )

    def scores(self, thresholds: Mapping[str, float], factor: float = 1.0) -> dict[str, AlertScores]:
        """By kind. With no thresholds and no factor, of the events as they were raised."""
        if unknown := set(thresholds) - self._tunable:
            raise SettingsError(f"{min(unknown)} has no threshold; choose from {', '.join(sorted(self._tunable))}")
        changed = thresholds or factor != 1
        events = [run.replayed(thresholds, factor) if changed else run.events for run in self._runs]
        return {
            kind: alert_scores(
                (
                    [event for event in raised if event.kind == kind],
                    self._spans.get((run.folder, kind), []),
                    run.facts.seconds,
                )
                for run, raised in zip(self._runs, events, strict=True)
            )
            for kind in self._kinds
        }

    def trade_off(self, thresholds: Mapping[str, float]) -> dict[str, list[tuple[float, float]]]:
        """Per kind, false alerts an hour and the percentage caught, from half the thresholds to twice them."""
        trials = [self.scores(thresholds, factor) for factor in TRADE_OFF_FACTORS]
        return {
            kind: [(trial[kind].false_per_hour or 0.0, trial[kind].caught_percent or 0.0) for trial in trials]
            for kind in self._kinds
            if kind in self._tunable and trials[0][kind].episodes
        }
