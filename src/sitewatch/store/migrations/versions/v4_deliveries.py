"""Notifications count their attempts, drawings know when they were made, and cameras are known by their source too."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("notifications", Column("attempts", Integer, nullable=False, server_default="0"))
    op.add_column("drawings", Column("drawn_at", BigInteger))
    op.add_column("cameras", Column("source_digest", Text))
