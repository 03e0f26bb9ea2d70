"""Events gain their rule's id, a severity, and the fields that their kind adds."""

from alembic import op
from sqlalchemy import JSON, Column, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("events", Column("rule_id", Text, nullable=False, server_default=""))
    op.add_column("events", Column("severity", Text, nullable=False, server_default="medium"))
    op.add_column("events", Column("details", JSON, nullable=False, server_default="{}"))
    # These are the ids that rules get by default, so each rule keeps its history.
    op.execute("UPDATE events SET rule_id = kind || COALESCE(':' || zone, '') WHERE rule != ''")
