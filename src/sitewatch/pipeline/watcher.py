"""The analysis of one source, from its first frame to its last."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from sitewatch.core.errors import InputError
from sitewatch.pipeline.analysis import Analysis, Job, Result
from sitewatch.pipeline.pace import Pace
from sitewatch.rules.camera import Camera
from sitewatch.video.masks import masked
from sitewatch.video.reader import Reader


class Watcher:
    def __init__(self, reader: Reader, job: Job, camera: Camera) -> None:
        self.reader, self.job, self.camera = reader, job, camera
        self._analysis = Analysis(job, camera, reader.source.shown, Pace(), reader.duration)
        self.rules = self._analysis.rules
        self.recorded = reader.recorded if reader.live else job.recorded or reader.recorded
        if self.recorded is None and any(rule.hours for rule in self.rules):
            self._analysis.notes.append(
                "the recording does not say when it was made, so rules apply at all hours; see --recorded"
            )

    def __iter__(self) -> Iterator[Result]:
        """A result for each frame. The last also ends the open events, even when damage then raises an error."""
        analysis, latest, damage = self._analysis, None, None
        try:
            for frame in self.reader:
                if self.job.seconds is not None and frame.time >= self.job.seconds:
                    break
                if latest and not self.reader.live:
                    yield latest
                wall_clock = self.recorded and self.recorded + timedelta(seconds=frame.time)
                latest = analysis.step(masked(frame, self.camera.masks.values()), wall_clock)
                if self.reader.live:  # Holding a result back would hold an alert back.
                    yield latest
        except InputError as error:
            damage = error
        if latest:
            if self.reader.live:
                latest = Result(latest.frame, latest.people, latest.objects, latest.motion, ())
            notes = list(latest.notes)
            if analysis.monitor.learning:
                notes.append("it ended before normal motion was learned, so motion was not scored")
            yield replace(latest, ongoing=(), events=[*latest.events, *analysis.engine.finish()], notes=notes)
        if damage:
            raise damage
