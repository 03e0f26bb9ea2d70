"""The pipeline's detection stage, which runs the people detector only when and where it is needed."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sitewatch.analysis.proposals import RegionProposer
from sitewatch.analysis.settings import PipelineSettings
from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.frame import Frame
from sitewatch.inference.mosaic import MosaicLayout
from sitewatch.inference.pool import ModelPool
from sitewatch.system.stopwatch import Stopwatch

STEPS_AVERAGED = 5
"""Frames that are picked from a faster stream are unevenly spaced, so their rate is taken from this many."""


@dataclass(frozen=True)
class DetectedPeople:
    detections: Detections
    embeddings: np.ndarray
    """Zero for the low-confidence boxes, which the tracker matches by overlap alone."""
    may_start: np.ndarray
    """For each box, whether it may start a track."""
    bodies: np.ndarray
    """The box of everyone who may be there, at any confidence, also in the regions that were left out this time."""


class DetectionStage:
    def __init__(self, models: ModelPool, settings: PipelineSettings, min_score: float, stopwatch: Stopwatch) -> None:
        self._models = models
        self._settings = settings.detection
        self._interval = settings.tracker.detection_interval
        self._min_score = min_score
        self._stopwatch = stopwatch
        self._proposer: RegionProposer | None = None
        self._latest: DetectedPeople | None = None
        self._last_frame = self._last_run = self._full_frame_after = self._eager_until = -math.inf
        self._steps: deque[float] = deque(maxlen=STEPS_AVERAGED)
        self._mosaic_chances = 0
        self._resting = False

    def sheds(self, frame: Frame) -> bool:
        """Load shedding: to catch up with a live camera, skipping the detector costs less than dropping a frame."""
        return frame.late and frame.time - self._last_run < self._settings.max_shed_seconds

    def detect(self, frame: Frame, thumbnail: np.ndarray) -> DetectedPeople | None:
        """Gives None if the detector is not due, and the tracker alone must say where people are."""
        self._steps.append(frame.time - self._last_frame)
        due = self._is_due(frame.time)
        self._last_frame = frame.time
        if not self._proposer or self._proposer.size != frame.size:
            self._proposer = RegionProposer(thumbnail, frame.size, self._models.people_threshold, self._settings)
        else:
            woken = self._resting and not self._proposer.is_stable(thumbnail)
            if self.sheds(frame) or not (due or woken):
                return None
        self._last_run = frame.time
        full_frame_due = frame.time > self._full_frame_after
        self._resting = not full_frame_due and self._proposer.is_stable(thumbnail)
        if not self._resting:
            layout = None if full_frame_due else self._mosaic_layout(frame, thumbnail, self._proposer)
            self._latest = self._run_detector(frame, thumbnail, self._proposer, layout)
        return self._latest

    def _is_due(self, time: float) -> bool:
        """It runs on the last frame within the interval, but on every other frame if that is nearer than every one."""
        if time < self._eager_until:
            return True
        ran_on_last_frame = self._last_run == self._last_frame
        if ran_on_last_frame and max(self._steps[-1], 1.5 * fmean(self._steps)) < self._interval:
            return False
        return time + self._steps[-1] - self._last_run > self._interval + 1e-4

    def _mosaic_layout(self, frame: Frame, thumbnail: np.ndarray, proposer: RegionProposer) -> MosaicLayout | None:
        if not (mosaic := self._models.people.mosaic):
            return None
        with self._stopwatch("people"):
            regions = mosaic.lay_out(proposer.propose(thumbnail), frame.size)
            layout = regions or mosaic.overview(proposer.people, frame.size)
        self._mosaic_chances += layout is not None
        if not layout or self._mosaic_chances <= self._settings.mosaic_after:
            return None
        if not regions:
            self._full_frame_after = min(self._full_frame_after, frame.time + self._settings.overview_seconds)
        return layout

    def _run_detector(
        self, frame: Frame, thumbnail: np.ndarray, proposer: RegionProposer, layout: MosaicLayout | None
    ) -> DetectedPeople:
        model = self._models.people
        with self._stopwatch("colour conversion"):
            image = frame.uncached_image()
        with self._stopwatch("people"):
            if model.mosaic and layout:
                found = model.mosaic.detect(image, layout, self._min_score)
                regions = layout.regions
            else:
                found = model.detect(image, self._min_score)
                regions = as_boxes([0, 0, *frame.size])
                self._full_frame_after = frame.time + self._settings.full_frame_interval
            may_start = proposer.update(frame.time, thumbnail, regions, found)
        confident = found.scores >= self._models.people_threshold
        with self._stopwatch("appearance"):
            rows = self._models.appearance.embed(image, found.boxes[confident])
        embeddings = np.zeros((len(found), rows.shape[1]), np.float32)
        embeddings[confident] = rows
        scene_was_empty = not (self._latest and self._latest.embeddings.any())
        if confident.any() and scene_was_empty:
            self._eager_until = frame.time + self._settings.eager_seconds
        return DetectedPeople(found, embeddings, may_start, proposer.bodies)
