"""What passes between the service and a camera's worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sitewatch.config.camera import CameraConfig
from sitewatch.config.site_file import Receiver
from sitewatch.inference.pool import ModelChoice
from sitewatch.video.source import Source

State = Literal["starting", "watching", "offline", "blind", "crashed"]
Command = CameraConfig | Literal["show", "stop"]
"""New shapes and rules, a request for live pictures, or the end."""


@dataclass(frozen=True)
class WorkerConfig:
    source: Source
    camera: CameraConfig
    models: ModelChoice
    receivers: dict[str, Receiver]
    folder: Path
    database: str | None = field(repr=False)
    threads: int

    def receivers_of(self, kind: str) -> list[str]:
        """Names the queues of those who are told of such an event."""
        return [receiver.queue for receiver in self.receivers.values() if receiver.wants(self.camera.id, kind)]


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
    notes: tuple[str, ...] = ()
    unstored: tuple[Alert, ...] = ()
    picture: bytes | None = field(default=None, repr=False)
