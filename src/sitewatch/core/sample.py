"""Labelled pictures, whatever format they were stored in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import Size


@dataclass(frozen=True)
class Sample:
    """One picture's labels. The pixels stay on disk."""

    image: Path
    size: Size
    boxes: np.ndarray
    classes: np.ndarray
    ignored: np.ndarray
    """Per box: a crowd or a difficult object, which counts neither as found nor as background."""
    tags: tuple[int, ...] = ()
    """Classes that are somewhere in the picture but have no box."""


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    samples: list[Sample]
