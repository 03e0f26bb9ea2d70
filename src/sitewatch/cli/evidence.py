"""`sitewatch import` and `sitewatch verify`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, say
from sitewatch.core.errors import InputError


def import_results(
    results: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders that 'sitewatch watch' wrote.")],
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="By default each video's own name.")] = None,
    data: options.DataFolder = options.DEFAULT_DATA,
    site: options.StoreSite = None,
) -> None:
    """Bring the results of 'watch' into the review page."""
    from sitewatch.runs.importing import Import
    from sitewatch.runs.reading import StoredRun, run_folders

    folders = run_folders(results)
    failed = False
    with options.open_store(data, site, create=True) as store:
        for folder in folders:
            try:
                job = Import(run := StoredRun(folder), camera)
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
