"""A camera's rolling recording: what there is of it, and holding a stretch."""

import uuid
from datetime import UTC, datetime, timedelta

from sitewatch.core.errors import InputError
from sitewatch.events.service_kinds import RECORDING
from sitewatch.evidence.clips import LONGEST_CLIP, Stretch
from sitewatch.store import events, log, segments
from sitewatch.store.database import Store
from sitewatch.store.schema import StoredEvent, now
from sitewatch.store.video_retention import HOLDING

LONGEST_HOLD = timedelta(hours=24)
_CONTINUOUS = 60_000
"""Milliseconds. Segments that start within this of each other are shown as one stretch."""


def spans(store: Store, camera: str, since: datetime, until: datetime) -> list[tuple[datetime, datetime]]:
    """Gives the stretches of which there is video."""
    found = []
    for first, last in segments.stretches(store, camera, since, until, _CONTINUOUS):
        end = max((entry.time for entry in last.entries(with_data=False)), default=last.start / 1000)
        found.append((datetime.fromtimestamp(first.start / 1000, UTC), datetime.fromtimestamp(end, UTC)))
    return [(max(start, since), min(end, until)) for start, end in found if end >= since]


def hold(store: Store, camera: str, since: datetime, until: datetime, account: str, note: str) -> list[StoredEvent]:
    """Makes an event on hold of each ten minutes that have video, so that they are kept and exported as any other."""
    if not timedelta(0) < until - since <= LONGEST_HOLD:
        raise InputError("a stretch must end after it begins, and may be at most 24 hours long")
    until = min(until, now())
    held = []
    with HOLDING:
        while since < until:
            end = min(since + LONGEST_CLIP, until)
            if start := Stretch(store, camera, since, end).start:
                clip = {"clip_start": datetime.fromtimestamp(start, UTC), "clip_end": end, "segmented": True}
                review = {"verdict": "confirmed", "verdict_by": account, "verdict_at": now(), "held": True}
                about = {"camera": camera, "kind": RECORDING, "start": since, "end": end, "severity": "low"}
                words = {"reason": f"{account} held this stretch", "note": note, "note_by": account}
                held.append(events.record(store, uuid.uuid4().hex, clip | review | about | words))
                log.write(store, account, "hold", held[-1])
            since = end
    if not held:
        raise InputError("no video of that time is stored")
    return held
