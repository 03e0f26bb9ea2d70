"""How long jobs tell their caller where they are."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    task: str
    done: float
    total: float | None
    note: str = ""
    """A line worth keeping, such as an epoch's scores."""


Report = Callable[[Progress], None]


def unreported(progress: Progress) -> None:
    """Ignores progress, for callers that do not want to know."""
