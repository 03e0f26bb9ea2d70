"""An episode that deserves a person's look."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sitewatch.core.boxes import Box
from sitewatch.core.scene import Scope

Severity = Literal["low", "medium", "high"]
Detail = str | int | float | None


@dataclass(frozen=True)
class Event:
    id: int
    source: str
    kind: str
    start: float
    end: float
    score: float
    box: Box | None
    """Where it was at `peak`."""
    track_id: int | None
    scope: Scope | None
    reason: str
    peak: float
    """The moment that shows it best."""
    raised: float
    """The moment at which it had lasted long enough to be an event."""
    rule: str = ""
    """The rule that raised it, in words."""
    zone: str | None = None
    track_ids: tuple[int, ...] = ()
    """Everyone who was involved."""
    rule_id: str = ""
    severity: Severity = "medium"
    threshold: float | None = None
    """What its score had to reach."""
    details: Mapping[str, Detail] = field(default_factory=dict, hash=False)
    """The fields that only some kinds fill, such as `direction`. Each can also be read as an attribute."""
    vector: Any = field(default=None, repr=False, compare=False)
    """For a behaviour, the mean of the verifier's vectors of it, at unit length. Verdicts are learned from this."""

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["details"][name]
        except KeyError:
            raise AttributeError(name) from None

    def as_record(self) -> dict[str, Any]:
        """Gives all the fields side by side, as the output files have them."""
        return {name: value for name, value in vars(self).items() if name not in ("details", "vector")} | dict(
            self.details
        )
