"""What passes between the service and a camera's worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sitewatch.config.camera import CameraConfig
from sitewatch.config.site_file import Receiver, queues_for
from sitewatch.events.rule import Rule
from sitewatch.inference.pool import ModelChoice
from sitewatch.inference.server import ServerAddress
from sitewatch.video.source import Source

State = Literal["starting", "watching", "offline", "blind", "crashed"]


@dataclass(frozen=True)
class WorkerConfig:
    source: Source
    camera: CameraConfig
    models: ModelChoice
    receivers: dict[str, Receiver]
    folder: Path
    database: str | None = field(repr=False)
    model_server: ServerAddress = field(default_factory=ServerAddress)
    detect_source: Source | None = None
    rules_when_armed: tuple[Rule, ...] = ()

    def receivers_of(self, kind: str) -> list[str]:
        """Names the queues of those who are told of such an event."""
        return queues_for(self.receivers.values(), self.camera.id, kind)

    @property
    def capture(self) -> object:
        """What a running worker cannot change."""
        return self.source, self.detect_source, self.camera.fps, self.camera.rotate, self.camera.aspect


Command = WorkerConfig | Literal["show", "accept the view", "stop"]
"""New shapes, rules or receivers; a request for live pictures; word that a moved view is right; or the end."""


@dataclass(frozen=True)
class Degradation:
    """Why a camera that can see cannot do all that its rules ask."""

    name: Literal["moved", "frames", "small", "large stream"]
    cause: str
    remedy: str


@dataclass(frozen=True)
class Alert:
    """An event that the database has not taken, of which receivers must hear all the same."""

    key: str
    columns: Mapping[str, Any]
    receivers: Sequence[str]


@dataclass(frozen=True)
class Status:
    state: State
    detail: str = ""
    people: int = 0
    problem: str | None = None
    """What keeps its events from being stored."""
    lag: float | None = None
    """If a frame was analysed, the seconds from when it was due to arrive until then."""
    shed: bool = False
    """Whether the detector was skipped on that frame, to catch up."""
    dropped: int = 0
    degraded: tuple[Degradation, ...] = ()
    active: frozenset[str] = frozenset()
    """The ids of the rules that have an event going on."""
    stage_seconds: Mapping[str, float] = field(default_factory=dict)
    """The time that each stage has taken since the worker started."""
    placement: Sequence[Sequence[float | None]] = ()
    """For each cell of the picture, the share of the people seen there who were large enough to judge."""
    notes: tuple[str, ...] = ()
    unstored: tuple[Alert, ...] = ()
    picture: bytes | None = field(default=None, repr=False)
