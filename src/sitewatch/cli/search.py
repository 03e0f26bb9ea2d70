"""`sitewatch search`"""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say, table
from sitewatch.core.errors import InputError, SettingsError

MOST_ROWS = 20


def search(
    given: Annotated[
        list[str],
        typer.Argument(metavar='"WORDS" RESULTS...', help="A description in English, then folders that 'watch' wrote."),
    ],
    out: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write a line for each person.")] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="The most people to give.")] = 1000,
    like: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="In place of words, a picture of one person.")
    ] = None,
    text_encoder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The text encoder's folder, in place of the model hub.")
    ] = None,
) -> None:
    """Find people in the results of 'watch' by their clothes and bags."""
    from sitewatch.core.timecode import timecode
    from sitewatch.files.atomic import write_whole
    from sitewatch.files.images import read_image
    from sitewatch.inference.text_encoder_files import FOLDER_VARIABLE
    from sitewatch.retrieval.ranking import direction_of, person_vector
    from sitewatch.runs.reading import run_folders
    from sitewatch.runs.searching import best_matches, indexes_of

    if not (results := given if like else given[1:]):
        raise SettingsError('give the words and then the results, as in: sitewatch search "a red jacket" sitewatch-out')
    if text_encoder:
        os.environ[FOLDER_VARIABLE] = str(text_encoder)
    folders = run_folders([Path(each) for each in results])
    if out:
        options.prepare_output(out)
    direction = person_vector([read_image(like)]) if like else direction_of(given[0])
    faults: list[InputError] = []
    with progress_bars() as report:
        indexes = indexes_of(folders, report, faults.append)
    matches = best_matches(indexes, direction, top)

    if out and indexes:
        write_whole(out, "".join(json.dumps(vars(match)) + "\n" for match in matches))
        say(f"people: {len(matches)}; written to {out}")
    elif matches:
        rows = [
            (f"{each.score:.3f}", each.source, timecode(each.time), each.track_id, each.picture)
            for each in matches[:MOST_ROWS]
        ]
        table(("score", "source", "time", "person", "picture"), rows)
        say("These are the closest, whether or not anyone fits. Look before you conclude.")
    elif indexes:
        say("Nobody was tracked in these results.")
    options.say_some([str(fault) for fault in faults], complain)
    raise typer.Exit(int(bool(faults)))
