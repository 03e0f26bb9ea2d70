"""Cuts the people out of the video again, for results that hold tracks but no pictures of them."""

import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import numpy as np

from sitewatch.core.errors import InputError
from sitewatch.datasets.formats.mot import read_mot
from sitewatch.retrieval.views import View, ViewChooser, crop_of, crops_of_views
from sitewatch.runs.reading import StoredRun
from sitewatch.runs.tables import TRACKS_FILE
from sitewatch.video.reader import Reader
from sitewatch.video.source import Source, find_sources


class PeopleInVideo:
    """The results do not say where the privacy masks were, so these crops must never be stored or shown."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._frame_at: dict[float, int] = {}
        self.views: list[View] = []
        tracks = read_mot(run.folder / TRACKS_FILE)
        chooser = ViewChooser()
        order = np.argsort(tracks.frames, kind="stable").tolist()
        for number, group in itertools.groupby(order, tracks.frames.tolist().__getitem__):
            if number - 1 not in run.motion:
                continue
            time = run.motion[number - 1][0]
            if chooser.is_due(time):
                self.views += chooser.settle()
            rows = list(group)
            if chooser.add(time, tracks.ids[rows].tolist(), tracks.boxes[rows], run.facts.size):
                self._frame_at[time] = number - 1
        self.views += chooser.settle()

    def crops(self, views: Sequence[View]) -> Iterator[list[np.ndarray]]:
        if not views:
            return
        with Reader(self._source()) as reader:
            frames = reader.recording()

            @lru_cache(maxsize=1)
            def picture(index: int) -> np.ndarray:
                frame = next((each for each in frames if each.index >= index), None)
                if not frame or frame.size != self._run.facts.size:
                    raise self._unsearchable("is not as it was when it was watched")
                return frame.image

            yield from crops_of_views(views, lambda moment: crop_of(picture(self._frame_at[moment.time]), moment.box))

    def _source(self) -> Source:
        """A relative path was relative to where `watch` ran, which is most likely a folder above its results."""
        written = self._run.facts.source
        relative = not (Path(written).is_absolute() or PureWindowsPath(written).is_absolute())
        for base in [*self._run.folder.resolve().parents, Path.cwd()] if relative else [Path()]:
            try:
                first, *others = find_sources(base / written)
            except (InputError, ValueError):
                continue
            if not others and not first.live:
                return first
        raise self._unsearchable("is not there")

    def _unsearchable(self, why: str) -> InputError:
        return InputError(
            f"{self._run.folder}: these results hold no pictures of people, and their video {self._run.facts.source} "
            f"{why}; put it back, or watch it again"
        )
