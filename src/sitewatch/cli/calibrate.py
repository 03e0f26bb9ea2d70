"""`sitewatch calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say
from sitewatch.core.errors import InputError


def calibrate(
    videos: Annotated[
        list[str], typer.Argument(metavar="NORMAL_VIDEO...", help="Footage of one camera with nothing wrong in it.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The motion file to write, for 'watch --motion'.")],
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Applies the camera's masks and ignore areas.")
    ] = None,
    camera: options.CameraName = None,
    motion_method: options.Method = options.MotionMethod.default,
    fps: options.Fps = None,
    seconds: options.Seconds = None,
) -> None:
    """Learn one camera's normal motion."""
    from sitewatch.analysis.calibration import Calibration
    from sitewatch.config.site import Site
    from sitewatch.inference.pool import ModelChoice, ModelPool, share_cores_between_stages
    from sitewatch.runs.folders import holds_results
    from sitewatch.video.source import find_sources

    options.prepare_output(out)
    settings = Site.load(site, camera if site else None)
    sources = []
    faults = []
    for video in videos:
        try:
            sources += find_sources(video, fps, skipping=holds_results)
        except InputError as error:
            faults.append(str(error))
    share_cores_between_stages()
    models = ModelPool(ModelChoice(settings.models.people, second_look=False))
    calibration = Calibration(motion_method.value, models, len(sources), seconds)
    with progress_bars() as report:
        for source in sources:
            try:
                calibration.add(source, settings.camera(settings.camera_id_of(source)), report)
            except InputError as error:
                faults.append(str(error))
    for fault in faults:
        complain(fault)
    model = calibration.model()
    model.write(out)
    say(f"Learned from {model.seconds:.0f} s of footage; threshold {model.threshold:.2f}; written to {out}")
    raise typer.Exit(int(bool(faults)))
