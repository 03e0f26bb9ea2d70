"""Adds shared segments, the page's own settings, pauses, roles, and old and new values in the log."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, Text, false, text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("events", Column("segmented", Boolean, nullable=False, server_default=false()))
    op.add_column("events", Column("note_by", Text))
    op.drop_index("ix_events_list", "events")
    listed = ["start", "id", "camera", "kind", "verdict", "held", "end", "silenced"]
    op.create_index("ix_events_list", "events", [*listed, "open", "severity", "zone", "rule_id", "verdict_at"])
    noted = text("note != ''")
    op.create_index("ix_events_noted", "events", ["id"], sqlite_where=noted, postgresql_where=noted)
    gap = text("kind = 'camera'")
    op.create_index("ix_events_gaps", "events", ["start"], sqlite_where=gap, postgresql_where=gap)
    op.add_column("cameras", Column("settings", JSON))
    op.create_table(
        "receivers",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("settings", JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pauses",
        Column("camera", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("until", BigInteger),
        Column("account", Text, nullable=False),
    )
    op.add_column("accounts", Column("role", Text, nullable=False, server_default="admin"))
    op.add_column("accounts", Column("cameras", JSON))
    for name in ("camera", "old", "new"):
        op.add_column("log", Column(name, Text, nullable=False, server_default=""))
    op.execute("UPDATE log SET camera = COALESCE((SELECT camera FROM events WHERE events.id = log.event_id), '')")
