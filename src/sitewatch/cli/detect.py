"""`sitewatch detect`"""

import json
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress


def detect(
    inputs: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    out: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Write the lines here, not to the screen.")
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="Also score no-helmet or no-vest. Repeat it for both."),
    ] = None,
    phrases: Annotated[
        list[str] | None, typer.Option("--phrase", metavar="WORDS", help="Also score these words. It may be repeated.")
    ] = None,
    people: options.People = None,
    behaviours: options.Behaviours = None,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="List all over this, whatever the models' thresholds.")
    ] = None,
    tiles: options.Tiles = False,
    second_look: options.SecondLook = True,
    device: options.Device = "cpu",
) -> None:
    """Find people and behaviours in pictures, a JSON line for each."""
    from sitewatch.files.atomic import LineFile
    from sitewatch.files.images import files_under, read_image
    from sitewatch.inference.pool import ModelChoice, ModelPool
    from sitewatch.inference.stills import examine, questions_called

    if out:
        options.prepare_output(out)
    models = ModelPool(
        ModelChoice(people, behaviours, None, tiles, second_look, options.backend_on(device)), video=False
    )
    questions = questions_called(kinds or (), phrases or (), models)
    # An empty folder stays in the list, to be reported as any other bad input is.
    paths = [path for given in inputs for path in (given.is_dir() and files_under(given)) or [given]]
    done = 0
    found = 0
    lines = None
    with progress_bars() as report, ExitStack() as files:
        for count, path in enumerate(paths, start=1):
            try:
                still = examine(read_image(path), models, min_score, questions)
            except InputError as error:
                complain(f"{path}: the folder holds no pictures" if path.is_dir() else str(error))
                continue
            line = json.dumps({"image": str(path), **asdict(still)})
            if out:  # Opened late, so that a mistyped input does not empty an earlier result.
                lines = lines or files.enter_context(closing(LineFile(out)))
                lines.append(line + "\n")
            else:
                print(line, flush=True)
            done = done + 1
            found = found + len(still.people)
            report(Progress("pictures", count, len(paths)))
    if out and done:
        say(f"pictures: {done}; people: {found}; written to {out}")
    raise typer.Exit(int(done < len(paths)))
