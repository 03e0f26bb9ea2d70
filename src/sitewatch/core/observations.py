"""What the analysis says about one moment of a video."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import Box
from sitewatch.core.event import Scope


@dataclass(frozen=True)
class Track:
    """A person, or for a whole-frame behaviour model an object, that keeps its id from frame to frame."""

    id: int
    box: Box
    score: float
    class_index: int = 0


@dataclass(frozen=True)
class Look:
    """One look at what a tracked person is doing."""

    track_id: int
    box: Box
    scores: Mapping[str, float] | None
    """A score for each behaviour, or None if the person is too small to judge."""


@dataclass(frozen=True)
class MotionScore:
    score: float
    threshold: float
    box: Box | None = None
    """The most unusual region."""
    scope: Scope = "local"
    reason: str = ""
    heat: np.ndarray | None = None
    """Over the picture at a small size: score against threshold on the unusual pixels, and 0 elsewhere."""
    track_ids: tuple[int, ...] = ()
