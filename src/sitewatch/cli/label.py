"""`sitewatch label`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress


def label(
    inputs: Annotated[list[Path], typer.Argument(metavar="IMAGE_VIDEO_OR_FOLDER...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the pictures and their labels.")],
    model: Annotated[str, typer.Option(metavar="MODEL", help=options.ANY_MODEL)] = "people",
    labels: Annotated[Path | None, typer.Option(metavar="PATH", help="A person's boxes, which win.")] = None,
    classes: Annotated[list[str] | None, typer.Option("--class", metavar="NAME", help="Keep only this class.")] = None,
    every: Annotated[float, typer.Option(min=0, help="Seconds between the frames that are kept of a video.")] = 1.0,
    min_score: Annotated[float | None, typer.Option(min=0.001, max=1, help="Replaces the model's thresholds.")] = None,
) -> None:
    """Pre-label pictures or video, and merge with a person's boxes."""
    from sitewatch.datasets.labelling import Labelling, pictures_and_videos
    from sitewatch.datasets.writing import require_new
    from sitewatch.files.images import IMAGE_SUFFIXES

    require_new(out)
    paths = pictures_and_videos(inputs)
    pictures = {path.parent for path in paths if path.suffix.lower() in IMAGE_SUFFIXES}
    drawn = options.read_dataset(labels, pictures.pop() if len(pictures) == 1 else None) if labels else None
    job = Labelling(options.any_detector(model), classes or [], min_score, drawn, out)
    failed = False
    try:
        with progress_bars() as report:
            for count, path in enumerate(paths, start=1):
                try:
                    job.add(path, every, report)
                except InputError as error:
                    complain(str(error))
                    failed = True
                report(Progress("files", count, len(paths)))
    finally:
        job.write()
    if job.unmet:
        say(f"{job.unmet} pictures in {labels} were not among those given, so their boxes are not in the result")
    boxes = [each for sample in job.samples for each in sample.labels]
    say(
        f"pictures: {len(job.samples)}; boxes: {len(boxes)}, of which the model's: "
        f"{sum(each.score is not None for each in boxes)}; to review: {len(job.doubts)}; written to {out}"
    )
    raise typer.Exit(int(failed))
