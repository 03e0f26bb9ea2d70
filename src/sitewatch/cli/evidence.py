"""`sitewatch import`, `verify`, `backup` and `restore`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, say
from sitewatch.core.errors import InputError, SettingsError


def import_results(
    results: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders that 'sitewatch watch' wrote.")],
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="By default the one that each is from.")] = None,
    data: options.DataFolder = options.DEFAULT_DATA,
    site: options.StoreSite = None,
) -> None:
    """Bring the results of 'watch' into the review page."""
    from sitewatch.config.site import site_header
    from sitewatch.runs.importing import Import
    from sitewatch.runs.reading import StoredRun, run_folders

    folders = run_folders(results)
    timezone = site_header(site).timezone if site else None
    failed = False
    with options.open_store(data, site, create=True) as store:
        for folder in folders:
            try:
                job = Import(run := StoredRun(folder), camera, timezone)
                say(f"{job.camera}: {job.into(store)} of {len(run.events)} events were new")
            except InputError as error:
                complain(str(error))
                failed = True
    raise typer.Exit(int(failed))


def verify(export: Annotated[Path, typer.Argument(metavar="ZIP", help="An export from the review page.")]) -> None:
    """Check that nothing in an export was changed, removed or added."""
    from sitewatch.evidence.manifest import verify_zip

    count, digest = verify_zip(export)
    say(f"All {count} files match the manifest. Compare its SHA-256 with the site's log: {digest}")


def backup(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip to write.")],
    data: options.DataFolder = options.DEFAULT_DATA,
    site: options.StoreSite = None,
) -> None:
    """Copy the database and the evidence into one file. The service may be running."""
    from sitewatch.evidence.backup import back_up

    if out.exists():
        raise SettingsError(f"{out} is already there; name a new file")
    with options.open_store(data, site) as store:
        back_up(store, out)
    say(f"The store is in {out}. It holds evidence and password hashes, so keep it safe.")


def restore(
    file: Annotated[Path, typer.Argument(help="From 'sitewatch backup'.")],
    data: options.DataFolder = options.DEFAULT_DATA,
    site: options.StoreSite = None,
) -> None:
    """Make a new store from a backup."""
    from sitewatch.config.site import database_url
    from sitewatch.evidence import backup

    backup.restore(file, data, database_url(site) if site else None)
    say(f"The store is restored in {data}")
