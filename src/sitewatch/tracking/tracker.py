"""The life of tracks: started by a detection, confirmed by more, predicted through misses, and dropped."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from sitewatch.core.boxes import as_box, inside
from sitewatch.core.detections import Detections
from sitewatch.core.scene import Track
from sitewatch.tracking.association import Association
from sitewatch.tracking.settings import TrackerSettings
from sitewatch.tracking.tracklet import Tracklet

Sighting = tuple[float, Track]
"""A detection that joined a track: its time, and the track with the detector's own box."""


class Tracker:
    def __init__(
        self, settings: TrackerSettings, threshold: float, same_person: float, ids: Iterator[int] | None = None
    ) -> None:
        """`threshold` is the detector's, and `same_person` is the appearance model's."""
        self._settings = settings
        self._threshold = threshold
        self._max_cosine_distance = same_person * settings.max_cosine_share
        self._new_track_score = threshold + settings.new_track_margin * (1 - threshold)
        self._ids = ids or itertools.count(1)
        self._tracks: list[Tracklet] = []
        self._time: float | None = None
        self.min_score = settings.low_confidence * threshold
        """The lowest score of a detection that it can use."""

    def update(
        self, time: float, found: Detections, embeddings: np.ndarray, may_start: np.ndarray | bool = True
    ) -> list[Sighting]:
        """Takes in one picture's detections, of which only those that `may_start` can start a track.

        Returns the new sightings. A track that is confirmed now brings its earlier ones.
        """
        settings = self._settings
        elapsed = self._elapsed(time)
        self._time = time
        self._tracks = [each for each in self._tracks if not each.misses or time - each.last_seen <= settings.max_age]
        for track in self._tracks:
            track.filter.predict(elapsed)

        confident = found.scores >= self._threshold
        pairs = self._associate(time, found, confident, embeddings)
        for row, track in enumerate(self._tracks):
            track.misses += 1
            if row in pairs:
                track.filter.update(found.boxes[pairs[row]])
        for column in np.flatnonzero((found.scores >= self._new_track_score) & may_start).tolist():
            if column not in pairs.values():
                pairs[len(self._tracks)] = column
                self._tracks.append(Tracklet(found.boxes[column], int(found.classes[column]), time, settings))

        occlusion = (inside(found.boxes, found.boxes) * confident * ~np.eye(len(found), dtype=bool)).max(1, initial=0)
        sightings = []
        for row, column in pairs.items():
            track = self._tracks[row]
            if not track.gallery.size or (confident[column] and occlusion[column] <= settings.max_occlusion):
                track.add_to_gallery(embeddings[column])
            sightings += self._record_hit(track, time, elapsed, found.boxes[column], float(found.scores[column]))
        self._tracks = [track for track in self._tracks if track.id or not track.misses]
        return sightings

    def tracks(self, time: float) -> tuple[Track, ...]:
        """Says where the confirmed tracks are at, or a little after, the last update. One miss is forgiven."""
        return tuple(
            Track(
                id=track.id,
                box=as_box(track.filter.box(self._elapsed(time))),
                score=round(track.score, 3),
                velocity=track.filter.pixels_a_second,
                age=round(time - track.first_seen, 3),
                measured=track.last_seen == time,
                class_index=track.class_index,
            )
            for track in self._tracks
            if track.id and track.misses <= 1
        )

    def shift(self, x: float, y: float) -> None:
        """Moves every track with the whole view, by this many pixels."""
        for track in self._tracks:
            track.filter.value[:2] += x, y
            track.last_box = track.last_box + np.array([x, y, x, y])

    def update_velocities(self, time: float, velocity_in: Callable[[np.ndarray], np.ndarray | None]) -> None:
        """Takes in the optical flow in each box, which shows a turn before the next detection does."""
        for track in self._tracks if self._settings.flow_gain else ():
            if not track.misses and (velocity := velocity_in(track.filter.box(self._elapsed(time)))) is not None:
                track.filter.update_velocity(velocity, self._settings.flow_gain)

    def rescale(self, x: float, y: float) -> None:
        """Scales every track with a change of the picture's size by these factors."""
        for track in self._tracks:
            track.filter.value *= (x, y, x / y, y)
            track.filter.velocity *= (x, y, x / y, y)
            track.last_box = track.last_box * (x, y, x, y)

    def _elapsed(self, time: float) -> float:
        return 0.0 if self._time is None else time - self._time

    def _associate(
        self, time: float, found: Detections, confident: np.ndarray, embeddings: np.ndarray
    ) -> dict[int, int]:
        if not self._tracks or not len(found):
            return {}
        distances = np.array([track.cosine_distances(embeddings) for track in self._tracks])
        problem = Association(self._tracks, found, confident, distances / self._max_cosine_distance, time)
        return problem.cascade() if self._settings.matching == "cascade" else problem.overlap_first(self._settings)

    def _record_hit(
        self, track: Tracklet, time: float, elapsed: float, box: np.ndarray, score: float
    ) -> list[Sighting]:
        settings = self._settings
        track.last_seen = time
        track.last_box = box
        track.score = score
        track.misses = 0
        track.hits += 1
        track.unreported.append((time, box, score))
        if not track.id:
            lasted = time - track.first_seen >= (settings.min_seconds or math.inf)
            if not (track.hits >= settings.min_hits or lasted or elapsed > (settings.sparse_interval or math.inf)):
                return []
            track.id = next(self._ids)
        unreported = track.unreported
        track.unreported = []
        return [
            (at, Track(track.id, as_box(box), score, class_index=track.class_index)) for at, box, score in unreported
        ]
