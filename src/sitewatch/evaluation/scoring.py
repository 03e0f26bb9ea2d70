"""Finished runs against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import as_boxes, iou
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.datasets.formats.mot import read_mot
from sitewatch.datasets.timelines import read_abnormal_frames, read_episodes, read_regions
from sitewatch.evaluation.metrics.alerts import AlertScores, alert_scores
from sitewatch.evaluation.metrics.roc import Roc
from sitewatch.evaluation.metrics.tracking import TrackingScores, tracking_scores
from sitewatch.evaluation.replay import replay
from sitewatch.events.event import Event
from sitewatch.runs.reading import RunsByName, StoredRun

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


def score_motion(runs: Sequence[StoredRun], labels: Path, regions: Path | None) -> MotionScores:
    """Scores are taken against their threshold, so that runs with different thresholds can be pooled."""
    true_regions = read_regions(regions) if regions else {}
    scores: dict[bool, list[float]] = {False: [], True: []}
    unscored = flagged = on_target = 0
    by_name = RunsByName(runs)
    for clip, frames in read_abnormal_frames(labels).items():
        run = by_name.called(clip, labels)
        for index, abnormal in frames.items():
            if index not in run.motion:
                raise InputError(f"{labels}: {clip} has no frame {index}; frames count from 0")
            signal = run.motion[index][1]
            motion = next(iter(signal.readings), None)
            score = (motion.score or 0.0) / signal.threshold if motion else 0.0
            scores[abnormal].append(score)
            unscored += motion is None
            if abnormal and motion and score >= 1:
                overlaps = iou(as_boxes(motion.box or []), as_boxes(true_regions.get((clip, index), [])))
                flagged = flagged + 1
                on_target = on_target + bool((overlaps >= REGION_OVERLAP).any())
    if not all(scores.values()):
        raise InputError(f"{labels}: a ROC curve needs both normal and abnormal frames")
    roc = Roc.of(np.array(scores[True]), np.array(scores[False]))
    return MotionScores(roc, sum(map(len, scores.values())), unscored, flagged, on_target if regions else None)


class AlertTrial:
    def __init__(self, runs: Sequence[StoredRun], truth: Path) -> None:
        self._runs = runs
        raisable = {rule.event_kind for run in runs for rule in run.rules}
        known = {kind.lower(): kind for run in runs for kind in (*run.kinds, *raisable)}
        self._tunable = {name for run in runs for name, kind in run.kinds.items() if run.has_tracks or kind.needs}
        self._tunable |= raisable.difference(*(run.kinds for run in runs))
        self._spans: dict[tuple[Path, str], list[tuple[float, float]]] = {}
        by_name = RunsByName(runs)
        for episode in read_episodes(truth):
            if episode.kind not in known:
                raise InputError(f"{truth}: the kind '{episode.kind}' is not one of {', '.join(sorted(known))}")
            run = by_name.called(episode.source, truth)
            if episode.start > run.facts.seconds + 1:
                raise InputError(f"{truth}: an episode starts at {episode.start:g} s, after {episode.source} has ended")
            self._spans.setdefault((run.folder, known[episode.kind]), []).append((episode.start, episode.end))
        self._kinds = sorted(raisable | {kind for _, kind in self._spans})

    def scores(self, thresholds: Mapping[str, float]) -> dict[str, AlertScores]:
        """Scores each kind. With no thresholds, the events are taken as they were raised."""
        if unknown := set(thresholds) - self._tunable:
            raise SettingsError(f"{min(unknown)} has no threshold; choose from {', '.join(sorted(self._tunable))}")
        return self._scores_of([replay(run, thresholds)[0] if thresholds else run.events for run in self._runs])

    def trade_off(self, thresholds: Mapping[str, float]) -> dict[str, list[tuple[float, float]]]:
        """Gives each kind's false alerts an hour and percentage caught, from half the thresholds to twice them."""
        by_run = [replay(run, thresholds, TRADE_OFF_FACTORS) for run in self._runs]
        trials = [self._scores_of(events) for events in zip(*by_run, strict=True)]
        return {
            kind: [(trial[kind].false_per_hour or 0.0, trial[kind].caught_percent or 0.0) for trial in trials]
            for kind in self._kinds
            if kind in self._tunable and trials[0][kind].episodes
        }

    def _scores_of(self, events_by_run: Sequence[Sequence[Event]]) -> dict[str, AlertScores]:
        return {
            kind: alert_scores(
                (
                    [event for event in events if event.kind == kind],
                    self._spans.get((run.folder, kind), []),
                    run.facts.seconds,
                )
                for run, events in zip(self._runs, events_by_run, strict=True)
            )
            for kind in self._kinds
        }
