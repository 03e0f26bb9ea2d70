"""Alembic migrations. The revision in a database is its format version."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from sitewatch.core.errors import SettingsError


def migrate(connection: Connection, revision: str = "head") -> None:
    """Brings the tables up to a revision. It is all or nothing, within the connection's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in known:
        raise SettingsError(f"the database was made by a newer Sitewatch (database format {current}); upgrade")
    if current != known[0]:
        if connection.dialect.name == "sqlite":  # Its driver would change tables outside any transaction.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        command.upgrade(config, revision)
