"""The loaded models, which all the sources of a process share."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2

from sitewatch import assets
from sitewatch.inference.appearance import Appearance, load_appearance
from sitewatch.inference.behaviours import BehaviourModel
from sitewatch.inference.model_file import (
    Backend,
    give_slow_networks,
    integers_are_faster,
    limit_threads,
    use_device_of,
)
from sitewatch.inference.people import load_people
from sitewatch.inference.verifier import Verifier, shipped_verifier
from sitewatch.system.machine import share_heap, usable_cores


@dataclass(frozen=True)
class ModelChoice:
    """Which models to load, as plain values that can be sent to another process. None stands for a shipped model."""

    people: Path | None = None
    behaviours: Path | None = None
    appearance: Path | None = None
    tiles: bool = False
    second_look: bool = True
    backend: Backend | None = None
    min_score: float | None = None
    """Replaces the people model's threshold."""


class ModelPool:
    def __init__(self, choice: ModelChoice, video: bool = True) -> None:
        """`video` takes the 8-bit people model where that is faster, since the tracker makes up for what it loses."""
        quantised = video and choice.backend is None and integers_are_faster()
        use_device_of(choice.backend)
        self.choice = choice
        self.people = load_people(
            choice.people or (assets.PEOPLE_INT8 if quantised else assets.PEOPLE), choice.tiles, choice.backend
        )
        self.people_threshold = self.people.threshold if choice.min_score is None else choice.min_score
        self.behaviours = BehaviourModel(choice.behaviours or assets.BEHAVIOURS, choice.second_look, choice.backend)
        if video:
            _ = self.appearance  # A wrong file must be refused before any work.

    @property
    def verifier(self) -> Verifier | None:
        return shipped_verifier() if self.choice.second_look else None

    @cached_property
    def appearance(self) -> Appearance:
        return load_appearance(self.choice.appearance, self.choice.backend)

    @property
    def hashes(self) -> dict[str, str | None]:
        """The SHA-256 of each model file."""
        return {
            "people": self.people.sha256,
            "behaviours": self.behaviours.sha256,
            "appearance": self.appearance.sha256,
            "verifier": self.verifier.sha256 if self.verifier else None,
        }


def use_threads(count: int) -> None:
    """Limits the libraries' threads, for a process that shares the cores with others."""
    limit_threads(count)
    cv2.setNumThreads(count)
    share_heap()


def share_cores_between_stages() -> None:
    """Gives a network half of the cores. One that spread over all would wait for the stages that run beside it.

    The verifier gets them all, since it takes so long that the other stages fill their queues and stop.
    """
    use_threads(max(1, usable_cores() // 2))
    give_slow_networks(usable_cores())
    cv2.setNumThreads(1)
