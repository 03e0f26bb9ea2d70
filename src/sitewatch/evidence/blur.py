"""Hides who people are, by blurring their heads."""

import cv2
import numpy as np

from sitewatch.core.boxes import as_boxes, centres, clip, sides, size_of
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.footage import People
from sitewatch.inference.behaviours import large_enough
from sitewatch.inference.pool import ModelPool

BLOTS = 4
"""What is left across a blurred patch. A mild blur can be undone."""
MIN_SCORE = 0.1
"""Far under the people model's threshold, since a needless blur costs less than a face that is left clear."""
CLOSE_VIEW = 0.5
"""If the top of a box is more than this share of it, the person is seen close up, and their face is looked for."""
MIN_FACE = 0.7
"""A less sure face may be a hand or a cup, so the whole top of the box is blurred then."""
FACE_TO_HEAD = np.array([-0.25, -0.4, 0.25, 0.1])
"""How far a head reaches beyond each side of its face, in the face's widths and heights."""


class HeadFinder:
    def __init__(self, models: ModelPool) -> None:
        """The behaviour model must know `face`."""
        self._models = models

    def heads(self, image: np.ndarray, known: People) -> np.ndarray:
        """Finds the people afresh, and adds those who are `known` to have been there at about that moment."""
        size = size_of(image)
        found = self._models.people.detect(image, MIN_SCORE)
        order = np.argsort(-found.scores)
        people = np.concatenate([found.boxes[order], as_boxes([row[1:] for row in known]) * np.array(size * 2)])
        sure_count = int((found.scores >= self._models.people_threshold).sum())
        faces = as_boxes([])
        heads = []
        for index, (person, top) in enumerate(zip(people, _tops(people), strict=True)):
            if top[3] - person[1] <= CLOSE_VIEW * (person[3] - person[1]) or not large_enough(person[None])[0]:
                heads.append(top)
            elif index >= sure_count and _holds(top, faces):
                continue  # It is another box of someone whose head has been found.
            elif index < sure_count and (face := self._face(image, person)) is not None and not _holds(face, faces):
                faces = np.vstack([faces, face])
                heads.append(face + FACE_TO_HEAD * np.tile(face[2:] - face[:2], 2))
            else:
                heads.append(top)
        return as_boxes(heads)

    def _face(self, image: np.ndarray, person: np.ndarray) -> np.ndarray | None:
        (window,) = upper_bodies(clip(person[None], size_of(image)), size_of(image))
        (screening,) = self._models.behaviours.screen([cut(image, window)])
        return screening.boxes["face"] + np.tile(window[:2], 2) if screening.scores["face"] >= MIN_FACE else None


def blurred(image: np.ndarray, heads: np.ndarray) -> np.ndarray:
    image = image.copy()
    covered = np.zeros(image.shape[:2], np.uint8)
    for x1, y1, x2, y2 in clip(heads, size_of(image)).round().astype(int):
        if (patch := image[y1:y2, x1:x2]).size:
            patch[:] = cv2.resize(cv2.resize(patch, (BLOTS, BLOTS), interpolation=cv2.INTER_AREA), size_of(patch))
            covered[y1:y2, x1:x2] = 1
    return cv2.copyTo(cv2.blur(image, (5, 5)), covered, image)  # This smooths the seams where patches overlap.


def _tops(people: np.ndarray) -> np.ndarray:
    """Gives the top 30% of each box with a margin, or one width of it if that is more, as for someone seated."""
    width, height = sides(people).T
    depth = np.minimum(height, np.maximum(0.3 * height, width))
    margin = 0.15 * np.minimum(width, depth) + 2
    return np.column_stack([people[:, 0] - margin, people[:, 1] - margin, people[:, 2] + margin, people[:, 1] + depth])


def _holds(box: np.ndarray, faces: np.ndarray) -> bool:
    return bool(((box[:2] <= centres(faces)) & (centres(faces) <= box[2:])).all(1).any())
