"""The kinds of event that the service raises itself, with no rule, and the names that go with telling of events."""

from sitewatch.events.kinds import kind_called
from sitewatch.events.rule import Rule

DISK = "disk"
HEALTH = "health"
SETTINGS = "settings"
RECORDING = "recording"
TITLES = {DISK: "Storage problem", HEALTH: "Camera degraded", SETTINGS: "Watching changed", RECORDING: "Held recording"}
NOTICES = frozenset({*TITLES, "camera"})
"""The kinds that tell of the watching itself. No snooze holds them back, and they join no incident."""
ENDS = "/ends"
"""A receiver's second queue, for the ends of events, has this after its name."""


def title_of_kind(kind: str) -> str:
    return TITLES.get(kind) or kind_called(kind).title


def rule_title(rule: Rule) -> str:
    """Names a rule for people, as in "Smoking: Fuel store"."""
    title = title_of_kind(rule.event_kind)
    subject = ", ".join(word for word in rule.subject()[1:] if word and word != rule.event_kind)
    return f"{title}: {subject}" if subject else title
