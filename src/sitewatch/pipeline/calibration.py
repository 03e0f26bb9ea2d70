"""Learning one camera's normal motion from footage in which nothing is wrong."""

from collections.abc import Collection

from sitewatch.core.errors import InputError
from sitewatch.core.event import clock
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.motion.methods import MethodName
from sitewatch.motion.model import Lesson, MotionModel
from sitewatch.motion.sensor import MotionSensor
from sitewatch.motion.view import same_view
from sitewatch.pipeline.pace import Pace
from sitewatch.rules.camera import Polygon
from sitewatch.video.masks import masked
from sitewatch.video.reader import Reader
from sitewatch.video.source import Source

LEAST_SECONDS = 2.0
MOST_SECONDS = 3600.0
"""Shared evenly between the sources. More would add memory and time, and little knowledge."""
LIVE_SECONDS = 300.0


class Calibration:
    def __init__(self, method: MethodName, source_count: int, seconds: float | None = None) -> None:
        """To learn from at most `seconds` of each of that many sources."""
        self._method, self._lesson = method, Lesson(method)
        self._seconds, self._share = seconds, MOST_SECONDS / max(source_count, 1)

    def add(self, source: Source, masks: Collection[Polygon] = (), report: Report = unreported) -> None:
        """Only the frames that show the first source's view are learned from."""
        lesson, sensor, pace, matching, strange = self._lesson, MotionSensor(self._method), Pace(), 0, 0
        with Reader(source) as reader:
            limit = min(self._seconds or (LIVE_SECONDS if reader.live else MOST_SECONDS), self._share)
            for frame in reader:
                if frame.time >= limit:
                    report(Progress(source.name, 1, 1, f"{source.shown}: its first {clock(limit)} are used"))
                    break
                if pace.due(frame.time):
                    reading = sensor.read(masked(frame, masks))
                    if lesson.view is None or same_view(reading.view, lesson.view):
                        lesson.add(reading)
                        matching += 1
                    else:
                        strange += 1
                    report(Progress(source.name, frame.time, min(limit, reader.duration or limit)))
        report(Progress(source.name, 1, 1))
        if strange > matching:
            raise InputError(f"{source.shown}: most of it shows another view than the footage began with")

    def model(self) -> MotionModel:
        if self._lesson.seconds < LEAST_SECONDS:
            raise InputError(
                f"calibration needs {LEAST_SECONDS:.0f} s or more from a steady camera, at 1 frame a second or more"
            )
        return self._lesson.model("calibration")
