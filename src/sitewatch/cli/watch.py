"""`sitewatch watch`"""

from contextlib import nullcontext
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say, stop_on_signals, table
from sitewatch.core.errors import InputError, SettingsError

if TYPE_CHECKING:
    from sitewatch.pipeline.batch import Outcome
    from sitewatch.pipeline.site_file import SiteFile
    from sitewatch.rules.camera import Camera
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
    fps: options.Fps = 25,
    seconds: options.Seconds = None,
    recorded: Annotated[
        datetime | None, typer.Option(metavar="TIME", help="When the recording began, for rules with hours.")
    ] = None,
    device: options.Device = "cpu",
    cluster: options.Cluster = None,
) -> None:
    """Track and judge people in video; write events and a report."""
    from sitewatch.pipeline.batch import watch_all
    from sitewatch.pipeline.job import Job, JobSettings, use_stages
    from sitewatch.pipeline.site import ModelPaths
    from sitewatch.pipeline.site_file import SiteFile

    if not site and (camera or not sources):
        raise SettingsError("--camera needs --site" if camera else "name a video, or a site file with --site")
    site_file = SiteFile(site, camera) if site else None
    timezone = site_file.site.timezone if site_file else None
    named = site_file.models if site_file else ModelPaths()
    settings = JobSettings(
        people=people or named.people,
        behaviours=behaviours or named.behaviours,
        appearance=appearance,
        tiles=tiles,
        second_look=second_look,
        engine=options.engine_on(device),
        motion=motion,
        tracker=tracker.value,
        motion_method=motion_method.value,
        min_score=min_score,
        timezone=timezone,
        recorded=recorded and recorded.replace(tzinfo=timezone),
        seconds=seconds,
    )
    use_stages()
    job = Job.load(settings)
    found, failed = _find(sources or [], site_file, fps)
    if site_file:
        site_file.check(job.models.behaviours.behaviours)
    options.prepare_folder(out)

    if cluster:
        with options.needing_extra("cluster"):
            from sitewatch.service.cluster.archive import watch_spread
            from sitewatch.service.cluster.connection import connected
    with connected(cluster) if cluster else nullcontext(), stop_on_signals() as stop, progress_bars() as report:
        for outcome in (watch_spread if cluster else watch_all)(found, job, out, render, stop, report):
            _print(outcome)
            failed |= outcome.fault is not None
    if stop.is_set() and not all(source.live for source, _ in found):
        say("Stopped. The results so far are whole.")
        raise typer.Exit(130)
    raise typer.Exit(int(failed))


def _find(given: list[str], site: "SiteFile | None", fps: float) -> "tuple[list[tuple[Source, Camera]], bool]":
    """The sources with their cameras' settings, and whether any could not be found."""
    from dataclasses import replace

    from sitewatch.pipeline.outputs.folders import holds_results
    from sitewatch.rules.camera import Camera
    from sitewatch.video.source import find_sources

    wanted: list[tuple[str, str | None]] = [(text, None) for text in given]
    if site and not given:
        wanted = [(site.address_of(name), name) for name in site.cameras]
    found, failed = [], False
    for text, name in wanted:
        try:
            sources = find_sources(text, fps, skipping=holds_results)
        except InputError as error:
            complain(str(error))
            failed = True
            continue
        for source in sources:
            if site and name:
                found.append((replace(source, name=name) if source.live else source, site.cameras[name]))
            else:
                found.append((source, site.camera_of(source) if site else Camera()))
    return found, failed


def _print(outcome: "Outcome") -> None:
    from sitewatch.core.event import clock
    from sitewatch.pipeline.outputs.report import REPORT_FILE

    if outcome.folder:
        events = sorted(outcome.events, key=lambda event: event.start)
        say(outcome.headline)
        if events:
            rows = [
                (e.id, e.kind, clock(e.start), clock(e.end), f"{e.score:.2f}", e.reason) for e in events[:MOST_ROWS]
            ]
            table(("id", "kind", "start", "end", "score", "reason"), rows)
        if len(events) > MOST_ROWS:
            say(f"The report has the other {len(events) - MOST_ROWS} too.")
        if (outcome.folder / REPORT_FILE).exists():
            say(f"Report: {outcome.folder / REPORT_FILE}")
    if outcome.fault:
        complain(outcome.fault)
