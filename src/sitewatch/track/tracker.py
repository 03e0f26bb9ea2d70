"""The life of tracks: born from a detection, confirmed by more, carried through misses, and dropped."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sitewatch.core.boxes import as_box, inside
from sitewatch.core.detections import Detections
from sitewatch.core.observations import Track
from sitewatch.track.association import Evidence, cascade, overlap_first
from sitewatch.track.tracklet import Tracklet

TrackerName = Literal["default", "deep-sort"]


@dataclass(frozen=True)
class TrackerSettings:
    associate: Callable[[Evidence], dict[int, int]]
    faint: float
    """The lowest score that is used at all, as a share of the detector's threshold."""
    founding: float
    """The lowest score that starts a track, as a share of the way from that threshold to 1."""
    confirming_hits: int
    confirming_seconds: float
    """A track is confirmed by that many hits in a row, or by two or more that span this long."""
    memory: float
    """Seconds after which a lost track is dropped."""
    agility: float
    """How quickly people change course, against Deep SORT's assumption."""
    likeness: float
    """The share of the appearance model's own limit within which two sightings may be one person."""
    crowded: float
    """A box that others cover by more than this share is kept out of the gallery."""
    detection_seconds: float
    """The longest that it should go without the detector."""
    flow_trust: float
    """How far a track's velocity goes towards that of its pixels, each time that they are measured."""


TRACKERS: dict[TrackerName, TrackerSettings] = {
    "default": TrackerSettings(
        overlap_first,
        faint=0.3,
        founding=0.25,
        confirming_hits=3,
        confirming_seconds=0.25,
        memory=4.0,
        agility=0.5,
        likeness=0.5,
        crowded=0.3,
        detection_seconds=0.34,
        flow_trust=0.5,
    ),
    "deep-sort": TrackerSettings(
        cascade,
        faint=1.0,
        founding=0.0,
        confirming_hits=3,
        confirming_seconds=np.inf,
        memory=1.0,
        agility=1.0,
        likeness=0.6,
        crowded=1.0,
        detection_seconds=0.1,
        flow_trust=0.0,
    ),
}


class Tracker:
    def __init__(
        self, settings: TrackerSettings, threshold: float, same_person: float, ids: Iterator[int] | None = None
    ) -> None:
        """`threshold` is the detector's, and `same_person` the greatest distance between one person's embeddings."""
        self._settings, self._threshold, self._same_person = settings, threshold, same_person * settings.likeness
        self._ids = ids or itertools.count(1)
        self._tracks: list[Tracklet] = []
        self._time = 0.0
        self._founding_score = threshold + settings.founding * (1 - threshold)
        self.min_score = settings.faint * threshold

    def update(
        self, time: float, found: Detections, embeddings: np.ndarray, credible: np.ndarray | bool = True
    ) -> list[tuple[float, Track]]:
        """Take in one picture. Only the `credible` boxes may start a track.

        Returns the new sightings with their times. A track that is confirmed now brings its earlier ones.
        """
        settings = self._settings
        self._tracks = [track for track in self._tracks if not track.misses or time - track.seen <= settings.memory]
        for track in self._tracks:
            track.filter.predict(time - self._time)
        self._time = time

        sure, pairs = found.scores >= self._threshold, {}
        if self._tracks and len(found):
            unlikeness = (
                np.array([track.appearance_distances(embeddings) for track in self._tracks]) / self._same_person
            )
            pairs = settings.associate(Evidence(self._tracks, found, sure, unlikeness, time))
        for row, track in enumerate(self._tracks):
            track.misses += 1
            if row in pairs:
                track.filter.update(found.boxes[pairs[row]])
        for column in np.flatnonzero((found.scores >= self._founding_score) & credible).tolist():
            if column not in pairs.values():
                pairs[len(self._tracks)] = column
                self._tracks.append(Tracklet(found.boxes[column], int(found.classes[column]), time, settings.agility))

        covered = (inside(found.boxes, found.boxes) * sure * ~np.eye(len(found), dtype=bool)).max(1, initial=0)
        sightings = []
        for row, column in pairs.items():
            track = self._tracks[row]
            if not track.gallery.size or (sure[column] and covered[column] <= settings.crowded):
                track.remember(embeddings[column])
            sightings += self._saw(track, found.boxes[column], float(found.scores[column]))
        self._tracks = [track for track in self._tracks if track.id or not track.misses]
        return sightings

    def tracks(self, time: float) -> list[Track]:
        """Where the confirmed tracks are at, or a little after, the last update. One miss is forgiven."""
        return [
            Track(track.id, as_box(track.filter.box(time - self._time)), track.score, track.class_index)
            for track in self._tracks
            if track.id and track.misses <= 1
        ]

    def shift(self, x: float, y: float) -> None:
        """Follow a movement of the whole view by this many pixels."""
        for track in self._tracks:
            track.filter.value[:2] += x, y
            track.seen_box = track.seen_box + np.array([x, y, x, y])

    def carry(self, time: float, velocity_in: Callable[[np.ndarray], np.ndarray | None]) -> None:
        """Take up how fast the pixels in each box move, which shows a turn before the next detection does."""
        for track in self._tracks if self._settings.flow_trust else ():
            if not track.misses and (velocity := velocity_in(track.filter.box(time - self._time))) is not None:
                track.filter.steer(velocity, self._settings.flow_trust)

    def rescale(self, x: float, y: float) -> None:
        """Follow a change of the picture's size by these factors."""
        for track in self._tracks:
            track.filter.value *= (x, y, x / y, y)
            track.filter.velocity *= (x, y, x / y, y)
            track.seen_box = track.seen_box * (x, y, x, y)

    def _saw(self, track: Tracklet, box: np.ndarray, score: float) -> list[tuple[float, Track]]:
        track.seen, track.seen_box, track.score, track.misses = self._time, box, score, 0
        track.hits += 1
        track.unreported.append((self._time, box, score))
        if not track.id:
            if (
                track.hits < self._settings.confirming_hits
                and self._time - track.born < self._settings.confirming_seconds
            ):
                return []
            track.id = next(self._ids)
        sightings, track.unreported = track.unreported, []
        return [(time, Track(track.id, as_box(box), score, track.class_index)) for time, box, score in sightings]
