"""The tracker's own state for one track."""

import numpy as np

from sitewatch.tracking.kalman import BoxFilter
from sitewatch.tracking.settings import TrackerSettings


class Tracklet:
    def __init__(self, box: np.ndarray, class_index: int, time: float, settings: TrackerSettings) -> None:
        self.id: int | None = None
        """Given once it is confirmed."""
        self.class_index = class_index
        self.filter = BoxFilter(box)
        self.last_box = box
        self.score = 0.0
        self.first_seen = self.last_seen = time
        self.hits = self.misses = 0
        self.gallery = np.zeros((0, 0), np.float32)
        """Its latest appearance embeddings."""
        self.unreported: list[tuple[float, np.ndarray, float]] = []
        """The time, box and score of each detection that came before it was confirmed."""
        self._gallery_size = settings.gallery_size

    def add_to_gallery(self, embedding: np.ndarray) -> None:
        rows = np.concatenate([self.gallery, [embedding]]) if self.gallery.size else embedding[None]
        self.gallery = rows[-self._gallery_size :]

    def cosine_distances(self, embeddings: np.ndarray) -> np.ndarray:
        """Gives the smallest cosine distance from each embedding to the gallery."""
        if not self.gallery.size or not embeddings.size:
            return np.ones(len(embeddings))
        return 1 - (self.gallery @ embeddings.T).max(0)
