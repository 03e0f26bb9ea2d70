"""Adds notifications' attempts, when a drawing was made, a camera's source, and passwords that must be changed."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text, false

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("notifications", Column("attempts", Integer, nullable=False, server_default="0"))
    op.add_column("drawings", Column("drawn_at", BigInteger))
    op.add_column("cameras", Column("source_digest", Text))
    op.add_column("accounts", Column("must_change_password", Boolean, nullable=False, server_default=false()))
