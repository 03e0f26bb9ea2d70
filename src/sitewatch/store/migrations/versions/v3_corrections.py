"""Events gain the verifier's vector and can be silenced, and verdicts get a table that outlives them."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, false

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("events", Column("vector", LargeBinary))
    op.add_column("events", Column("silenced", Boolean, nullable=False, server_default=false()))
    op.drop_index("ix_events_list", "events")
    op.create_index("ix_events_list", "events", ["start", "id", "camera", "kind", "verdict", "held", "end", "silenced"])
    op.create_table(
        "verdicts",
        Column("event_id", Integer, primary_key=True, autoincrement=False),
        Column("at", BigInteger, nullable=False),
        Column("camera", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("verdict", Text, nullable=False),
        Column("score", Double, nullable=False),
        Column("vector", LargeBinary),
    )
    op.create_table(
        "corrections",
        Column("id", Integer, primary_key=True),
        Column("at", BigInteger, nullable=False),
        Column("account", Text, nullable=False),
        Column("camera", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("event_id", Integer),
        Column("score", Double, nullable=False),
        Column("vector", LargeBinary),
        Column("undone", Boolean, nullable=False),
        Column("dismissed_silenced", Integer, nullable=False),
        Column("confirmed_lost", Integer, nullable=False),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO verdicts (event_id, at, camera, kind, verdict, score) "
        "SELECT id, COALESCE(verdict_at, stored), camera, kind, verdict, score FROM events "
        "WHERE verdict != 'unreviewed' AND score IS NOT NULL AND threshold IS NOT NULL"
    )
