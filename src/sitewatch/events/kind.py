"""The base of every kind of event."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

from sitewatch.core.scene import LIFE, PERSON, Scene, Track
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.regions import Regions
from sitewatch.events.rule import Rule

R = TypeVar("R", bound=Rule)
Occasion = Literal["off", "without rules", "when live"]


class EventKind(ABC, Generic[R]):
    """The class describes a kind to the site file, the API and the page. An instance applies one rule of it."""

    name: ClassVar[str]
    """What the site file, the outputs and the API call it."""
    title: ClassVar[str]
    """What people are shown: "Smoking", never "smoke", which reads as fire."""
    colour: ClassVar[str] = "#6b7280"
    Params: ClassVar[type[Rule]] = Rule
    """Validates its rules, and builds their form on the review page."""
    debounce: ClassVar[Debounce]
    needs: ClassVar[frozenset[str]] = frozenset({LIFE, PERSON})
    """The signals that it depends on. Their analyzers run only while some rule needs them."""
    details: ClassVar[Mapping[str, str]] = {}
    """The fields that it adds to its events, each with its meaning."""
    drawn_as: ClassVar[Literal["zone", "line"] | None] = "zone"
    """The shape that places one of its rules on the review page, and the parameter that names that shape."""
    needs_shape: ClassVar[bool] = False
    """Whether a rule of it makes no sense for the whole picture."""
    default: ClassVar[Occasion] = "off"
    """When a camera has a rule of this kind that nobody wrote."""
    stitches_tracks: ClassVar[bool] = False
    """Whether an open event passes to a new track that starts where its own was lost."""
    counted_by_hour: ClassVar[bool] = False
    max_frame_interval: ClassVar[float] = math.inf
    """Seconds. With frames further apart it misses events, and the user is told."""

    def __init__(self, rule: R, regions: Regions) -> None:
        """The engine replaces both when they are edited, so read them afresh on every scene."""
        self.rule = rule
        self.regions = regions

    @classmethod
    def expand(cls, rule: R, regions: Regions, others: Sequence[Rule]) -> list[R]:
        """Turns a written rule into the rules in force, such as one for each zone. It may raise `ValueError`."""
        return [rule]

    @abstractmethod
    def observe(self, scene: Scene) -> Iterable[Observation]:
        """Says, for everyone who was examined on this frame or for the scene, whether the condition holds."""

    @abstractmethod
    def describe(self, episode: Episode) -> str:
        """Gives an event's reason, as a sentence without its full stop."""

    @property
    def in_zone(self) -> str:
        """Gives the words that name the rule's zone in a reason, if it has one."""
        return f" in {self.rule.zone}" if self.rule.zone else ""

    def is_confident(self, track: Track) -> bool:
        """For the kinds that read only tracks, a rule's threshold is the least score of a person."""
        return track.score >= (self.rule.threshold or 0)


Kinds = Mapping[str, type[EventKind[Any]]]
