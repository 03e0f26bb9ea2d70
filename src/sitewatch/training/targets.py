"""The labels of a batch as tensors, so that the loss takes all its pictures at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sitewatch.training.corpus import Truth


@dataclass(frozen=True)
class LabelledBoxes:
    """One row for each box in a batch, in the order of its pictures."""

    picture: Tensor
    boxes: Tensor
    classes: Tensor

    @classmethod
    def of(cls, truths: Sequence[Truth], device: torch.device, ignored: bool = False) -> "LabelledBoxes":
        """Gathers the boxes to learn, or else the `ignored` ones."""
        kept = [truth.keeping(truth.ignored == ignored) for truth in truths]
        columns = (
            np.repeat(np.arange(len(kept)), [len(truth.boxes) for truth in kept]),
            np.concatenate([truth.boxes for truth in kept]),
            np.concatenate([truth.classes for truth in kept]),
        )
        return cls(*(torch.as_tensor(column, device=device) for column in columns))


def rows_by_picture(picture: Tensor, pictures: int) -> tuple[Tensor, Tensor]:
    """Lays out rows that are sorted by picture as a table, with a line for each picture.

    Gives the rows' numbers, and which of them are real, since the shorter lines are padded.
    """
    counts = picture.bincount(minlength=pictures)
    places = torch.arange(int(counts.max()), device=picture.device)
    real = places < counts[:, None]
    return ((counts.cumsum(0) - counts)[:, None] + places) * real, real
