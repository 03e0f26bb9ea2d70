"""The analysis of one source, from its first frame to its last."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta

from sitewatch.core.ahead import Ahead
from sitewatch.core.errors import InputError
from sitewatch.pipeline.analysis import Analysis, Result
from sitewatch.pipeline.job import Job
from sitewatch.pipeline.pace import Pace
from sitewatch.pipeline.perception import Percept
from sitewatch.rules.camera import Camera
from sitewatch.video.masks import masked
from sitewatch.video.reader import Reader

SENSED_PICTURES, SEARCHED_PICTURES = 2, 8
"""How far each stage may run ahead. The second keeps the cores busy while a second look holds up the last stage."""


class Watcher:
    def __init__(self, reader: Reader, job: Job, camera: Camera, every_picture: bool = True) -> None:
        """Without `every_picture`, frames that are not analysed lose theirs at once, which makes room for more."""
        self.reader, self.job, self.camera, self._every_picture = reader, job, camera, every_picture
        self._analysis = Analysis(job, camera, reader.source.shown, reader.duration)
        self.rules, self.stopwatch = self._analysis.rules, self._analysis.stopwatch
        self.recorded = reader.recorded if reader.live else job.settings.recorded or reader.recorded
        if self.recorded is None and any(rule.hours for rule in self.rules):
            self._analysis.notes.append(
                "the recording does not say when it was made, so rules apply at all hours; see --recorded"
            )

    def __iter__(self) -> Iterator[Result]:
        """A result for each frame. The last also ends the open events, even when damage then raises an error."""
        analysis, live, latest, damage = self._analysis, self.reader.live, None, None
        try:
            with ExitStack() as threads:
                for percept in self._percepts(threads):
                    if latest and not live:
                        yield latest
                    wall_clock = self.recorded and self.recorded + timedelta(seconds=percept.frame.time)
                    latest = analysis.step(percept, wall_clock)
                    if live:  # Holding a result back would hold an alert back.
                        yield latest
        except InputError as error:
            damage = error
        if latest:
            if live:
                latest = Result(latest.frame, latest.people, latest.objects, latest.motion, ())
            notes = list(latest.notes)
            if analysis.monitor.learning:
                notes.append("it ended before normal motion was learned, so motion was not scored")
            yield replace(latest, ongoing=(), events=[*latest.events, *analysis.engine.finish()], notes=notes)
        if damage:
            raise damage

    def _percepts(self, threads: ExitStack) -> Iterable[Percept]:
        """On a recording, each stage works on other frames at the same time."""
        search = self._analysis.perception.search
        if self.reader.live:
            return map(search, self._sensed())
        behaviours = self.job.models.behaviours
        if behaviours.cold:  # Before frames and other networks take their share of the memory.
            behaviours.warm_up()

        def ahead(percepts: Iterable[Percept], depth: int) -> Ahead[Percept]:
            stage = Ahead(percepts, depth, heavy=lambda percept: self._every_picture or percept.reading)
            return threads.enter_context(closing(stage))

        searched = ahead(map(search, ahead(self._sensed(), SENSED_PICTURES)), SEARCHED_PICTURES)
        behaviours.warm_up(second_look=False)  # While the detector loads.
        return searched

    def _sensed(self) -> Iterator[Percept]:
        seconds, pace, size = self.job.settings.seconds, Pace(), None
        for frame in self.reader:
            if seconds is not None and frame.time >= seconds:
                return
            shown, due = masked(frame, self.camera.masks.values()), pace.due(frame.time) or frame.size != size
            if due:
                yield self._analysis.perception.sense(shown)
            else:
                yield Percept(shown if self._every_picture else frame.blank())
            size = frame.size
