"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Integer, Text, UniqueConstraint

revision = "1"
down_revision = None


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def _numbered(name: str, *parts: Any) -> None:
    op.create_table(name, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def upgrade() -> None:
    _numbered(
        "events",
        *_required(key=Text, stored=BigInteger, open=Boolean, camera=Text, kind=Text, start=BigInteger, end=BigInteger),
        *_required(reason=Text, rule=Text, track_ids=JSON, models=JSON, people=JSON, bytes=BigInteger),
        *_required(verdict=Text, note=Text, held=Boolean),
        *_optional(zone=Text, scope=Text, score=Double, threshold=Double, origin=Text),
        *_optional(shot=Integer, peak=BigInteger, box=JSON, size=JSON, clip_start=BigInteger, clip_end=BigInteger),
        *_optional(verdict_by=Text, verdict_at=BigInteger),
        UniqueConstraint("key"),
    )
    op.create_index("ix_events_list", "events", ["start", "id", "camera", "kind", "verdict", "held", "end"])
    op.create_index("ix_events_stored", "events", ["stored"])
    op.create_index("ix_events_open", "events", ["open"])
    op.create_table(
        "notifications",
        Column("event_id", Integer, ForeignKey("events.id", ondelete="CASCADE"), primary_key=True),
        Column("receiver", Text, primary_key=True),
        *_required(due=BigInteger),
    )
    op.create_index("ix_notifications_due", "notifications", ["receiver", "due"])

    _numbered("cameras", *_required(name=Text), *_optional(watched=BigInteger), UniqueConstraint("name"))
    _numbered(
        "drawings",
        Column("camera_id", Integer, ForeignKey("cameras.id"), nullable=False),
        *_required(kind=Text, name=Text, points=JSON, rules=JSON),
        UniqueConstraint("camera_id", "kind", "name"),
    )

    op.create_table("accounts", Column("name", Text, primary_key=True), *_required(password_hash=Text))
    op.create_table(
        "passes",
        Column("digest", Text, primary_key=True),
        Column("account", Text, ForeignKey("accounts.name", ondelete="CASCADE"), nullable=False),
        *_optional(expires=BigInteger),
    )
    _numbered("log", *_required(at=BigInteger, account=Text, action=Text, detail=Text), *_optional(event_id=Integer))
    op.create_index("ix_log_at", "log", ["at"])
    op.create_index("ix_log_event_id", "log", ["event_id"])
