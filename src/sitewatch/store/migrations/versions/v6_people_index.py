"""Adds the index of people. What was stored before is indexed later, with spare time."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, ForeignKey, Integer, LargeBinary, Text, text

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("events", Column("indexed_shot", Integer, nullable=False, server_default="0"))
    unindexed = text("shot > indexed_shot")
    op.create_index("ix_events_unindexed", "events", ["id"], sqlite_where=unindexed, postgresql_where=unindexed)
    op.add_column("cameras", Column("indexed_segment", BigInteger))
    op.create_table(
        "people",
        Column("id", Integer, primary_key=True),
        Column("camera", Text, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("track_id", Integer, nullable=False),
        Column("box", JSON, nullable=False),
        Column("event_id", Integer, ForeignKey("events.id", ondelete="CASCADE"), index=True),
        Column("segment", BigInteger),
        Column("vector", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_people_segments", "people", ["camera", "segment"])
    op.create_table(
        "people_pictures",
        Column(
            "person_id", Integer, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
        ),
        Column("jpeg", LargeBinary, nullable=False),
    )
