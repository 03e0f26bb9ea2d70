"""One track's state."""

import numpy as np

from sitewatch.track.kalman import BoxFilter

GALLERY = 100


class Tracklet:
    def __init__(self, box: np.ndarray, class_index: int, time: float, agility: float) -> None:
        self.id: int | None = None
        """Given once it is confirmed."""
        self.class_index = class_index
        self.filter = BoxFilter(box, agility)
        self.seen_box, self.score = box, 0.0
        self.born = self.seen = time
        self.hits = self.misses = 0
        self.gallery = np.zeros((0, 0), np.float32)
        """Its latest embeddings."""
        self.unreported: list[tuple[float, np.ndarray, float]] = []
        """Time, box and score of the sightings not yet passed on, as before it is confirmed."""

    def remember(self, embedding: np.ndarray) -> None:
        self.gallery = (
            np.concatenate([self.gallery[1 - GALLERY :], [embedding]]) if self.gallery.size else embedding[None]
        )

    def appearance_distances(self, embeddings: np.ndarray) -> np.ndarray:
        """The smallest cosine distance from each embedding to the gallery."""
        if not self.gallery.size or not embeddings.size:
            return np.ones(len(embeddings))
        return 1 - (self.gallery @ embeddings.T).max(0)
