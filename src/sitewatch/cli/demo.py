"""`sitewatch demo`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch import assets
from sitewatch.cli.watch import DEFAULT_OUT, watch


def demo(out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = DEFAULT_OUT) -> None:
    """Watch a short clip that ships with Sitewatch."""
    watch([str(assets.DEMO_CLIP)], out=out, site=assets.DEMO_SITE)
