"""What all the sources of one run share."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

import cv2

from sitewatch.core.machine import share_heap, usable_cores
from sitewatch.detect.runtime import Engine, limit_threads
from sitewatch.motion.methods import MethodName
from sitewatch.motion.model import MotionModel
from sitewatch.pipeline.models import Appearance, Models, load_appearance, people_for_video
from sitewatch.track.tracker import TrackerName


def use_threads(count: int) -> None:
    """Where several processes share the cores."""
    limit_threads(count)
    cv2.setNumThreads(count)
    share_heap()


def use_stages() -> None:
    """Where stages run side by side. A network that spread over every core would wait for the busy ones."""
    use_threads(max(1, usable_cores() // 2))
    cv2.setNumThreads(1)


@dataclass(frozen=True)
class JobSettings:
    """Plain values, which can be sent to another process or machine. None stands for a shipped model."""

    people: Path | None = None
    behaviours: Path | None = None
    appearance: Path | None = None
    tiles: bool = False
    second_look: bool = True
    engine: Engine | None = None
    tracker: TrackerName = "default"
    motion: Path | None = None
    motion_method: MethodName = "default"
    min_score: float | None = None
    """Replaces the people model's threshold."""
    timezone: tzinfo | None = None
    recorded: datetime | None = None
    """When recordings began, for rules with hours. By default what each file says."""
    seconds: float | None = None
    """Stop after this much of each source."""


@dataclass(frozen=True)
class Job:
    settings: JobSettings
    motion: MotionModel | None
    models: Models
    appearance: Appearance

    @classmethod
    def load(cls, settings: JobSettings, models: Models | None = None) -> "Job":
        """`models` are the people and behaviour models, if they are loaded already."""
        people = settings.people or people_for_video(settings.engine)
        return cls(
            settings,
            MotionModel.read(settings.motion) if settings.motion else None,
            models or Models.load(people, settings.behaviours, settings.tiles, settings.second_look, settings.engine),
            load_appearance(settings.appearance, settings.engine),
        )

    def warm_up(self) -> None:
        """Load now what would otherwise stall a live camera when the first person comes."""
        self.models.behaviours.warm_up()
        if sheets := self.models.people.sheets:
            sheets.warm_up()

    @property
    def threshold(self) -> float:
        """The score from which a box is surely a person."""
        return self.models.people.threshold if self.settings.min_score is None else self.settings.min_score

    @property
    def hashes(self) -> dict[str, str | None]:
        """The SHA-256 of each model file."""
        return {
            "people": self.models.people.sha256,
            "behaviours": self.models.behaviours.sha256,
            "appearance": self.appearance.sha256,
        }
