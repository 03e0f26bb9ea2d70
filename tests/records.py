"""Events for a store."""

import uuid
from datetime import UTC, datetime, timedelta

from sitewatch.core.footage import Snapshot
from sitewatch.store import events
from sitewatch.store.evidence_files import EvidenceFiles

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def add_event(store, minutes=0, receivers=(), picture=None, **values):
    start = NOON + timedelta(minutes=minutes)
    usual = {"camera": "yard", "kind": "zone", "reason": "Person 1 entered", "start": start, "end": start}
    event = events.record(store, uuid.uuid4().hex, usual | values, receivers)
    if picture:
        EvidenceFiles(store, event).add_snapshot(Snapshot(start, picture, picture, (768, 576), values.get("box"), []))
    return events.by_id(store, event.id)
