"""One track's state."""

from collections import deque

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
        self.gallery: deque[np.ndarray] = deque(maxlen=GALLERY)
        self.unreported: list[tuple[float, np.ndarray, float]] = []
        """Time, box and score of the sightings not yet passed on, as before it is confirmed."""

    def appearance_distances(self, embeddings: np.ndarray) -> np.ndarray:
        """The smallest cosine distance from each embedding to the gallery."""
        if not self.gallery or not embeddings.size:
            return np.ones(len(embeddings))
        return 1 - (np.array(self.gallery) @ embeddings.T).max(0)
