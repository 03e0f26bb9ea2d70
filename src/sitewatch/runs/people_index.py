"""The vectors of one source's people. The first search works them out, and keeps them beside the results."""

import json
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report
from sitewatch.files.atomic import write_whole
from sitewatch.files.images import read_image
from sitewatch.inference import cache
from sitewatch.inference.text_encoder_files import MODEL
from sitewatch.retrieval.ranking import PACKED, packed, person_vector
from sitewatch.retrieval.views import Moment, View
from sitewatch.runs.people import PEOPLE_FILE, picture_of
from sitewatch.runs.people_from_video import PeopleInVideo
from sitewatch.runs.reading import StoredRun
from sitewatch.runs.tables import TRACKS_FILE

INDEX_FILE = "people.index"
FORMAT = f"1 {MODEL}"
"""It names the space of the vectors, which any compression of the verifier shares."""
ROW = np.dtype([("track_id", "<i8"), ("time", "<f8"), ("box", "<f4", 4), ("vector", PACKED)])
SAVE_SECONDS = 30.0
_Pixel = Annotated[float, Field(ge=0, le=1e6)]


@dataclass(frozen=True)
class PeopleIndex:
    folder: Path
    source: str
    rows: np.ndarray
    """A `ROW` for each view, in the order of the list that they came from."""
    has_pictures: bool
    listed_bytes: int | None
    """The size of that list, which grows while `watch` runs. It is None while some of its views have no row."""


class _Moment(BaseModel):
    track_id: int = Field(ge=0, lt=2**62)
    time: float = Field(ge=0, lt=1e12)
    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel]


class _Line(_Moment):
    others: list[_Moment] = Field([], max_length=10)


def current_index(folder: Path) -> PeopleIndex | None:
    """Gives the index if it is there and covers everyone."""
    index = _read(folder)
    return index if index and (index.has_pictures, index.listed_bytes) == _listing(folder) else None


def build_index(folder: Path, report: Report) -> PeopleIndex:
    """Goes on from where an earlier search stopped. What is done is kept, however this one ends."""
    run = StoredRun(folder)
    has_pictures, listed_bytes = _listing(folder)
    video = None if has_pictures else PeopleInVideo(run)
    views = video.views if video else _listed_views(folder / PEOPLE_FILE)
    rows = np.zeros(len(views), ROW)
    rows["track_id"] = [view.track_id for view in views]
    rows["time"] = [view.time for view in views]
    rows["box"] = np.reshape([view.box for view in views], (-1, 4))
    done = 0
    if (earlier := _read(folder)) and np.array_equal(earlier.rows["box"], rows["box"][: len(earlier.rows)]):
        done = len(earlier.rows)
        rows[:done] = earlier.rows

    def save() -> PeopleIndex:
        index = PeopleIndex(
            folder, run.facts.source, rows[:done], has_pictures, listed_bytes if done == len(rows) else None
        )
        save_index(index)
        return index

    saved_at = time.monotonic()
    try:
        for crops in video.crops(views[done:]) if video else _pictures(folder, views[done:]):
            rows["vector"][done] = packed(person_vector(crops))
            done += 1
            report(Progress(f"indexing {folder.name}", done, len(rows)))
            if time.monotonic() - saved_at > SAVE_SECONDS:
                save()
                saved_at = time.monotonic()
    finally:
        index = save()
    return index


def _listing(folder: Path) -> tuple[bool, int]:
    """Says whether `watch` kept pictures of its people, and gives the size of the file that lists them."""
    for name in (PEOPLE_FILE, TRACKS_FILE):
        with suppress(FileNotFoundError):
            return name == PEOPLE_FILE, (folder / name).stat().st_size
    raise InputError(f"{folder}: it has neither {PEOPLE_FILE} nor {TRACKS_FILE}, so its people are unknown")


def _listed_views(path: Path) -> list[View]:
    views = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        if not line.strip():
            continue
        try:
            read = _Line.model_validate_json(line)
            views.append(View(read.track_id, read.time, read.box, tuple(Moment(**dict(each)) for each in read.others)))
        except ValidationError:
            raise InputError(f"{path}, line {number}: it is damaged; delete it to search the video instead") from None
    return views


def _pictures(folder: Path, views: Sequence[View]) -> Iterator[list[np.ndarray]]:
    for view in views:
        try:
            yield [read_image(picture_of(folder, each.track_id, each.time)) for each in view.moments]
        except InputError as error:
            raise InputError(f"{error}; delete {folder / PEOPLE_FILE} to search the video instead") from None


def save_index(index: PeopleIndex) -> None:
    """The index of results that cannot be written to goes into the user's cache."""
    header = [FORMAT, index.source, index.has_pictures, index.listed_bytes]
    content = json.dumps(header).encode() + b"\n" + index.rows.tobytes()
    content += zlib.crc32(content).to_bytes(4)
    try:
        write_whole(index.folder / INDEX_FILE, content)
    except OSError:
        cache.write(_cache_key(index.folder), content)


def _read(folder: Path) -> PeopleIndex | None:
    """One that is damaged counts as absent, since it can be made again."""
    try:
        content = (folder / INDEX_FILE).read_bytes()
    except OSError:
        content = b""
    if not content or not os.access(folder, os.W_OK):
        content = cache.read(_cache_key(folder)) or content
    if not content or zlib.crc32(memoryview(content)[:-4]).to_bytes(4) != content[-4:]:
        return None
    start = content.find(b"\n") + 1
    with suppress(ValueError, TypeError):
        made_as, source, has_pictures, listed_bytes = json.loads(content[:start])
        if made_as == FORMAT:
            rows = np.frombuffer(memoryview(content)[start:-4], ROW)
            return PeopleIndex(folder, source, rows, has_pictures, listed_bytes)
    return None


def _cache_key(folder: Path) -> object:
    return INDEX_FILE, str(folder.resolve()), (folder / "events.jsonl").stat().st_mtime_ns
