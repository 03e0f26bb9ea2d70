"""Totals by hour, for the kinds of event that are counted."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timezone, tzinfo

from sitewatch.events.event import Detail
from sitewatch.events.kinds import KINDS

COUNTED_KINDS = [name for name, kind in KINDS.items() if kind.counted_by_hour]
COUNTED_DETAILS = [detail for name in COUNTED_KINDS for detail in KINDS[name].details]


@dataclass(frozen=True, order=True)
class Tally:
    """What the events that are counted together have in common."""

    camera: str
    kind: str
    rule_id: str
    details: tuple[str, ...]
    """The values of `COUNTED_DETAILS`."""

    @classmethod
    def of(cls, camera: str, kind: str, rule_id: str, details: Mapping[str, Detail]) -> "Tally":
        return cls(camera, kind, rule_id, tuple(str(details.get(name) or "") for name in COUNTED_DETAILS))

    def __str__(self) -> str:
        return ", ".join(filter(None, self.details))


def hour_of(moment: datetime, zone: tzinfo | None) -> datetime:
    """Gives the start of the local hour, with a fixed offset so that the hour which repeats in autumn stays two."""
    local = moment.astimezone(zone)
    offset = local.utcoffset()
    return local.replace(minute=0, second=0, microsecond=0, tzinfo=timezone(offset) if offset else UTC)
