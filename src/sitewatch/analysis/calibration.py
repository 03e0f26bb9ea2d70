"""Learning one camera's normal motion from footage in which nothing is wrong."""

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.settings import PipelineSettings
from sitewatch.config.camera import CameraConfig
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.core.timecode import timecode
from sitewatch.inference.pool import ModelPool
from sitewatch.motion.features import FeatureMapper
from sitewatch.motion.model import MotionModel, TrainingBuffer
from sitewatch.motion.settings import METHODS, MethodName
from sitewatch.motion.view import same_view
from sitewatch.video.reader import Reader
from sitewatch.video.source import Source

LEAST_SECONDS = 2.0
MOST_SECONDS = 3600.0
"""Shared evenly between the sources. More would add memory and time, and little knowledge."""
LIVE_SECONDS = 300.0


class Calibration:
    def __init__(self, method: MethodName, models: ModelPool, source_count: int, seconds: float | None = None) -> None:
        """It learns from at most `seconds` of each of that many sources."""
        self._settings = PipelineSettings(motion=METHODS[method])
        self._models = models
        self._buffer = TrainingBuffer(self._settings.motion, calibrated=True)
        self._seconds = seconds
        self._share = MOST_SECONDS / max(source_count, 1)

    def add(self, source: Source, camera: CameraConfig, report: Report = unreported) -> None:
        """Only the frames that show the first source's view are learned from."""
        buffer = self._buffer
        mapper = FeatureMapper(self._settings.motion)
        camera = camera.model_copy(update={"rules": (), "motion": None})
        pipeline = CameraPipeline(camera, self._models, source.shown, self._settings)
        matching = strange = 0
        with Reader(source) as reader:
            limit = min(self._seconds or (LIVE_SECONDS if reader.live else MOST_SECONDS), self._share)
            for result in pipeline.run(reader, recording=not reader.live, all_pictures=False):
                if result.scene.time >= limit:
                    report(Progress(source.name, 1, 1, f"{source.shown}: its first {timecode(limit)} are used"))
                    break
                if result.analysed and result.flow:
                    sample = mapper.sample(result.flow, result.people_boxes, result.scene.size, camera.ignore.values())
                    if buffer.view is None or same_view(sample.view, buffer.view):
                        buffer.add(sample)
                        matching += 1
                    else:
                        strange += 1
                    report(Progress(source.name, sample.time, min(limit, reader.duration or limit)))
        report(Progress(source.name, 1, 1))
        if strange > matching:
            raise InputError(f"{source.shown}: most of it shows another view than the footage began with")

    def model(self) -> MotionModel:
        if self._buffer.seconds < LEAST_SECONDS:
            raise InputError(
                f"calibration needs {LEAST_SECONDS:.0f} s or more from a steady camera, at 1 frame a second or more"
            )
        return self._buffer.model("calibration")
