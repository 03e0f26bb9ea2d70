"""`report.html`: one page that needs nothing but the files beside it."""

import os
from datetime import UTC, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np

from sitewatch.core.timecode import timecode
from sitewatch.events.kinds import kind_called
from sitewatch.files.atomic import write_whole
from sitewatch.inference.behaviours import LEAST_HEIGHT
from sitewatch.runs.pictures import VIDEO_FILE, clip_name, picture_name
from sitewatch.runs.summary import Summary

if TYPE_CHECKING:
    from jinja2 import Template

REPORT_FILE = "report.html"
_TICK_STEPS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 3 * 3600, 6 * 3600, 24 * 3600)


def template(name: str) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Not needed before the first result.

    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["timecode"] = timecode
    templates.filters["in_link"] = lambda name: quote(os.fsencode(name))
    return templates.get_template(name)


def write_report(folder: Path, summary: Summary) -> None:
    span = max(summary.seconds, 0.001, *(event.end for event in summary.events))
    events = sorted(summary.events, key=lambda event: (event.start, event.id))
    peaks = summary.motion_history.peaks
    scored = np.flatnonzero(~np.isnan(peaks))
    ceiling = float(np.clip(peaks[scored].max(initial=0) * 1.05, 1.5, 6))
    curve = [
        (min(100, 100 * (index + 0.5) * summary.motion_history.step / span), 100 - 100 * min(peaks[index] / ceiling, 1))
        for index in scored
    ]
    tick = next((step for step in _TICK_STEPS if span / step <= 7), span / 7)
    page = template("report.html.jinja").render(
        summary=summary,
        span=span,
        events=events,
        kinds=sorted({event.kind for event in events}),
        pictures={event.id: name for event in events if (folder / (name := picture_name(event))).exists()},
        clips={event.id: name for event in events if (folder / (name := clip_name(event))).exists()},
        video=VIDEO_FILE if (folder / VIDEO_FILE).exists() else None,
        curve=" ".join(f"{x:.2f},{y:.1f}" for x, y in curve),
        scored_from=curve[0][0] if curve else 100,
        threshold_at=100 - 100 / ceiling,
        ticks=np.arange(0, span * 0.95, tick).tolist(),
        kind_called=kind_called,
        totals=sorted(summary.totals.items()),
        clock=partial(_local_time, summary),
        least_height=LEAST_HEIGHT,
    )
    write_whole(folder / REPORT_FILE, page)


def _local_time(summary: Summary, seconds: float) -> str:
    assert summary.recorded
    time = summary.recorded.astimezone(UTC) + timedelta(seconds=seconds)
    return f"{time.astimezone(summary.recorded.tzinfo):%H:%M:%S}"
