"""Labelled pictures, whatever format they were stored in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import Box, Size, as_boxes
from sitewatch.core.errors import InputError

UNLABELLED = "DontCare"
"""KITTI's name for a region that nobody labelled. It is ignored for every class."""


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    box: Box
    ignored: bool = False
    """A crowd or a difficult object, which counts neither as found nor as background."""
    id: int | None = None
    """Stays with one person through the frames of a video."""
    behaviour: str = ""
    score: float | None = None
    """Only a model's box has one."""
    area: float | None = None
    """Of its outline, where the format gives that."""


@dataclass(frozen=True)
class Sample:
    """One picture's labels. The pixels stay on disk."""

    image: Path
    size: Size
    """(0, 0) if the picture is missing and its labels do not say."""
    labels: Sequence[Label] = ()
    tags: tuple[str, ...] = ()
    """Classes that are somewhere in the picture but have no box."""
    split: str = ""

    @property
    def boxes(self) -> np.ndarray:
        return as_boxes([label.box for label in self.labels])

    @property
    def ignored(self) -> np.ndarray:
        return np.array([label.ignored for label in self.labels], bool)

    def of_class(self, name: str) -> "Sample":
        return replace(self, labels=[label for label in self.labels if label.name == name])


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    samples: list[Sample]
    faults: list[str] = field(default_factory=list)
    """Labels that cannot be understood. Their pictures are not among the samples."""
    remarks: list[str] = field(default_factory=list)
    """What was put right, or looks wrong."""

    def pictured(self) -> "Dataset":
        """Leaves out the samples whose picture is missing."""
        if not (samples := [sample for sample in self.samples if sample.image.is_file()]):
            example = f", such as {self.samples[0].image.name}," if self.samples else ""
            raise InputError(f"none of the labels' pictures{example} can be found; name the folder of images")
        return replace(self, samples=samples)
