"""Tells of an event in a guard's words: what, where and when."""

from datetime import tzinfo

from sitewatch.core.timecode import lasted
from sitewatch.events.service_kinds import title_of_kind
from sitewatch.store.public import PublicEvent


def worded(event: PublicEvent, camera_title: str, timezone: tzinfo, ended: bool = False) -> tuple[str, str]:
    """Gives a title, such as "Smoking at Fuel store, North gate, 22:04", and a text."""
    start, end = (moment.astimezone(timezone) for moment in (event.start, event.end))
    place = ", ".join(filter(None, (event.zone or getattr(event, "line", None), camera_title)))
    what = f"{title_of_kind(event.kind)} at {place}" if place else title_of_kind(event.kind)
    if not ended:
        title = f"{what}, {start:%H:%M}"
        text = f"{event.reason}, at {start:%Y-%m-%d %H:%M:%S %Z}. Its severity is {event.severity}."
    else:
        title = f"{'Recovered' if event.kind in ('camera', 'health') else 'Over'}: {what}, {end:%H:%M}"
        text = f"It began at {start:%Y-%m-%d %H:%M:%S %Z}, and lasted {lasted(start, end)}. {event.reason}."
    return " ".join(title.split()), text  # The title is one line, since it becomes a header.
