"""`sitewatch watch`"""

from contextlib import nullcontext, suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say, stop_on_signals, table
from sitewatch.core.errors import InputError, SettingsError

if TYPE_CHECKING:
    from sitewatch.config.camera import CameraConfig
    from sitewatch.config.site import Site
    from sitewatch.runs.batch import Outcome
    from sitewatch.video.source import Source

DEFAULT_OUT = Path("sitewatch-out")
MOST_ROWS = 40


class TrackerChoice(StrEnum):
    default = "default"
    deep_sort = "deep-sort"


def watch(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...", help="Videos, folders of videos or of frames, stream URLs, or 0 for a webcam."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each source gets a folder in it.")] = DEFAULT_OUT,
    site: Annotated[Path | None, typer.Option(metavar="FILE", help="Zones and rules.")] = None,
    camera: options.CameraName = None,
    motion: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Normal motion, from 'sitewatch calibrate'.")
    ] = None,
    render: Annotated[bool, typer.Option(help="Write the annotated video and the clips.")] = True,
    people: options.People = None,
    behaviours: options.Behaviours = None,
    appearance: Annotated[Path | None, typer.Option(metavar="MODEL", help="An appearance model, or 'colours'.")] = None,
    min_score: Annotated[
        float | None, typer.Option(min=0.001, max=1, help="Replaces the people model's threshold.")
    ] = None,
    tiles: options.Tiles = False,
    second_look: options.SecondLook = True,
    tracker: Annotated[TrackerChoice, typer.Option(help="'deep-sort' is as published.")] = TrackerChoice.default,
    motion_method: options.Method = options.MotionMethod.default,
    fps: options.Fps = None,
    seconds: options.Seconds = None,
    recorded: Annotated[
        datetime | None, typer.Option(metavar="TIME", help="When the first file began, in local time.")
    ] = None,
    device: options.Device = "cpu",
    cluster: options.Cluster = None,
) -> None:
    """Track and judge people in video; write events and a report."""
    from sitewatch.analysis.settings import PipelineSettings
    from sitewatch.config.site import Site
    from sitewatch.inference.pool import ModelChoice, ModelPool, share_cores_between_stages
    from sitewatch.motion.model import MotionModel
    from sitewatch.motion.settings import METHODS
    from sitewatch.runs.batch import WatchOptions, jobs_for, watch_all
    from sitewatch.runs.index import INDEX_FILE, write_index
    from sitewatch.tracking.settings import TRACKERS

    if not site and (camera or not sources):
        raise SettingsError("--camera needs --site" if camera else "name a video, or a site file with --site")
    settings = Site.load(site, camera, behaviours)
    watching = WatchOptions(
        settings=PipelineSettings(tracker=TRACKERS[tracker.value], motion=METHODS[motion_method.value]),
        render=render,
        seconds=seconds,
    )
    share_cores_between_stages()
    models = ModelPool(
        ModelChoice(
            people=people or settings.models.people,
            behaviours=settings.models.behaviours,
            appearance=appearance,
            tiles=tiles,
            second_look=second_look,
            backend=options.backend_on(device),
            min_score=min_score,
        )
    )
    if motion:
        MotionModel.read(motion)  # A wrong file is refused before any work.
    found, failed = _find(sources or [], settings, fps, motion, has_site_file=bool(site))
    settings.check_motion_files()
    options.prepare_folder(out)

    if cluster:
        with options.needing_extra("cluster"):
            from sitewatch.service.cluster.archive import watch_spread
            from sitewatch.service.cluster.connection import connected
    with connected(cluster) if cluster else nullcontext(), stop_on_signals() as stop, progress_bars() as report:
        jobs = jobs_for(found, watching, recorded)
        for outcome in (watch_spread if cluster else watch_all)(jobs, models, watching, out, stop, report):
            _print(outcome)
            failed |= outcome.fault is not None
    with suppress(OSError):  # A full disk has been reported already.
        if (len(found) > 1 or (out / INDEX_FILE).exists()) and (index := write_index(out)):
            say(f"All the reports: {index}")
    if stop.is_set() and not all(source.live for source, _ in found):
        say("Stopped. The results so far are whole.")
        raise typer.Exit(130)
    raise typer.Exit(int(failed))


def _find(
    given: list[str], site: "Site", fps: float | None, motion: Path | None, has_site_file: bool
) -> "tuple[list[tuple[Source, CameraConfig]], bool]":
    """Gives the sources with their cameras' settings, and says whether any could not be found."""
    from dataclasses import replace

    from sitewatch.runs.folders import holds_results
    from sitewatch.video.source import find_sources

    wanted: list[tuple[str, str | None]] = [(text, None) for text in given]
    found = []
    failed = False
    for text, camera_id in wanted or [(site.address_of(name), name) for name in site.file.cameras]:
        try:
            sources = find_sources(text, fps, skipping=holds_results)
        except InputError as error:
            complain(str(error))
            failed = True
            continue
        for source in sources:
            camera = site.camera(camera_id or site.camera_id_of(source), live=source.live, motion=motion)
            name = camera_id if camera_id and source.live else source.name
            found.append((replace(source, name=name, camera=camera.id if has_site_file else source.camera), camera))
    return found, failed


def _print(outcome: "Outcome") -> None:
    from sitewatch.core.timecode import timecode
    from sitewatch.runs.report import REPORT_FILE

    if outcome.folder:
        events = sorted(outcome.events, key=lambda event: event.start)
        say(outcome.headline)
        if events:
            rows = [
                (e.id, e.kind, timecode(e.start), timecode(e.end), f"{e.score:.2f}", e.reason)
                for e in events[:MOST_ROWS]
            ]
            table(("id", "kind", "start", "end", "score", "reason"), rows)
        if outcome.event_count > MOST_ROWS:
            say(f"events.csv has the other {outcome.event_count - MOST_ROWS} too.")
        if (outcome.folder / REPORT_FILE).exists():
            say(f"Report: {outcome.folder / REPORT_FILE}")
    if outcome.fault:
        complain(outcome.fault)
