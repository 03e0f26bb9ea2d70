"""Finds when each file began, and which files follow on from one another as one recording."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from sitewatch.core.boxes import Size
from sitewatch.core.errors import InputError
from sitewatch.video.decoding import Decoder
from sitewatch.video.file_names import camera_in_name, start_in_name
from sitewatch.video.source import Source

SEAM_SECONDS = 2.0
"""A file follows on if it begins within this of where the one before it ends. Names give only whole seconds."""

Recording = tuple[Source, ...]
"""The files of one camera that follow on from one another, or any other source by itself."""


@dataclass(frozen=True)
class _File:
    source: Source
    start: datetime | None = None
    duration: float | None = None
    size: Size | None = None

    @property
    def end(self) -> datetime | None:
        return _later(self.start, self.duration) if self.start and self.duration else None


def in_zone(time: datetime | None, timezone: tzinfo | None) -> datetime | None:
    """A time with no zone is the site's local time. If the site states no zone, it stays without one."""
    return time and time.replace(tzinfo=time.tzinfo or timezone)


def seconds_between(earlier: datetime, later: datetime) -> float:
    return later.timestamp() - earlier.timestamp()


def recordings_among(
    sources: Sequence[Source], timezone: tzinfo | None, first_start: datetime | None = None, join: bool = True
) -> list[Recording]:
    """Groups sources that have the same camera settings. `first_start` replaces the start of each camera's first."""
    series: dict[object, list[Source]] = defaultdict(list)
    for number, source in enumerate(sources):
        path = Path(source.address)
        is_file = source.kind == "file" and path.is_file()  # A pipe can be read only once.
        series[(path.parent, start_in_name(path) and camera_in_name(path)) if is_file else number].append(source)

    first_start = in_zone(first_start, timezone)
    recordings: list[Recording] = []
    for members in series.values():
        files = [_probed(source, timezone) if len(members) > 1 else _File(source) for source in members]
        before = None
        for file in _dated(files, first_start):
            earlier = recordings.pop() if join and before and _follows(before, file) else ()
            recordings.append((*earlier, replace(file.source, recorded=file.start)))
            before = file
    return recordings


def _probed(source: Source, timezone: tzinfo | None) -> _File:
    """A file that cannot be opened stands alone, and its fault is reported when its turn comes."""
    with suppress(InputError), closing(Decoder(source)) as decoder:
        return _File(source, in_zone(decoder.recorded, timezone), decoder.duration, decoder.size)
    return _File(source)


def _dated(files: Sequence[_File], first_start: datetime | None) -> list[_File]:
    """Given the first one's start, the others' own dates are corrected by as much, or they follow the one before."""
    if not first_start:
        return list(files)
    correction = seconds_between(files[0].start, first_start) if files[0].start else 0.0
    dated = [replace(files[0], start=first_start)]
    for file in files[1:]:
        dated.append(replace(file, start=_later(file.start, correction) if file.start else dated[-1].end))
    return dated


def _follows(before: _File, file: _File) -> bool:
    if not (before.end and file.start) or before.size != file.size:
        return False
    return abs(seconds_between(before.end, file.start)) <= SEAM_SECONDS


def _later(time: datetime, seconds: float) -> datetime:
    """Counts in UTC, since local time would go wrong where the clocks change."""
    if not time.tzinfo:
        return datetime.fromtimestamp(time.timestamp() + seconds)
    return (time.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(time.tzinfo)
