"""Keeps a few small pictures of everyone who was tracked, so that they can be searched for later."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from sitewatch.analysis.result import FrameResult
from sitewatch.files.atomic import LineFile
from sitewatch.files.images import jpeg
from sitewatch.retrieval.views import Moment, View, ViewChooser, crop_of

PEOPLE_FILE = "people.jsonl"
PEOPLE_FOLDER = "people"


def picture_of(folder: Path, track_id: int, time: float) -> Path:
    return folder / PEOPLE_FOLDER / f"{track_id}-{round(1000 * time)}.jpg"


class PeopleWriter:
    """A view is listed only after its pictures are written. Nothing is embedded here, since that is slow."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._list = LineFile(folder / PEOPLE_FILE)
        self._chooser = ViewChooser()
        self._crops: dict[Moment, np.ndarray] = {}

    def add(self, result: FrameResult) -> None:
        time = round(result.scene.time, 3)
        if self._chooser.is_due(time):
            self._write(self._chooser.settle())
        seen = [track for track in result.scene.tracks if track.measured]
        if seen and result.analysed and result.new_frame and (frame := result.frame):
            for moment in self._chooser.add(time, [each.id for each in seen], [each.box for each in seen], frame.size):
                self._crops[moment] = crop_of(frame.image, moment.box)

    def close(self) -> None:
        try:
            self._write(self._chooser.settle())
        finally:
            self._list.close()

    def _write(self, views: list[View]) -> None:
        crops, self._crops = self._crops, {}
        for view in views:
            for moment in view.moments:
                path = picture_of(self._folder, moment.track_id, moment.time)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(jpeg(crops[moment]))
            self._list.append(json.dumps(asdict(view)) + "\n")
