"""The command line. Each command imports what it needs only when it runs."""

import os
import sys
from typing import Annotated

import typer

from sitewatch.cli import (
    accounts,
    bench,
    calibrate,
    check,
    data,
    demo,
    detect,
    evaluate,
    evidence,
    export,
    label,
    node,
    search,
    serve,
    train,
    watch,
)
from sitewatch.cli.terminal import complain
from sitewatch.core.errors import SitewatchError

# A pretty traceback would print local variables, and with them a camera's password. Pretty help takes twice as long.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    watch.watch,
    detect.detect,
    search.search,
    calibrate.calibrate,
    serve.serve,
    check.check,
    bench.bench,
    node.node,
    label.label,
    train.train,
    train.ablate,
    export.export,
):
    app.command()(command)
app.command("import")(evidence.import_results)
app.command()(evidence.verify)
app.command()(evidence.backup)
app.command()(evidence.restore)
app.add_typer(data.app, name="data")
app.add_typer(evaluate.app, name="eval")
app.add_typer(accounts.app, name="account")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sitewatch {version('sitewatch')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find and track people in video, and flag phone use, smoking, drinking and unusual motion."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices are small, and idle threads would spin.
    # OpenVINO would import its model converter, which no command uses, and with that its telemetry.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    try:
        app(prog_name="sitewatch")
    except SitewatchError as error:
        complain(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        sys.exit(1)
