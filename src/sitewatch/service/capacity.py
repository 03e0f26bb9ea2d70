"""What one camera costs on this machine, measured with every core at work, as they are in a full service."""

import itertools
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from threading import Barrier
from time import perf_counter

import numpy as np
import psutil

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.config.camera import CameraEntry, configure_camera
from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.events.kinds import kinds_for
from sitewatch.evidence.filming import Film
from sitewatch.inference.pool import ModelChoice, ModelPool, use_threads
from sitewatch.system.machine import usable_cores, usable_memory
from sitewatch.system.stopwatch import Stopwatch
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import Source

SPARE = 0.1
"""The share of the cores and of the memory that is left for the review page, the store and the system."""


@dataclass(frozen=True)
class Cost:
    stages: dict[str, float]
    """The cores that each stage takes."""
    shedding: float
    """The cores that all the stages take when the detector is skipped on every second frame."""
    memory: float
    """In bytes."""

    @property
    def cores(self) -> float:
        return sum(self.stages.values())

    def cameras(self, shedding: bool) -> int:
        return int((1 - SPARE) * usable_cores() / (self.shedding if shedding else self.cores))

    @property
    def cameras_in_memory(self) -> int:
        return int((1 - SPARE) * usable_memory() / self.memory)


def measure(source: Source, models: ModelChoice, fps: float, seconds: float) -> Cost:
    """Each core plays `seconds` of the recording as a camera, without load shedding and then with it."""
    if source.kind != "file":
        raise InputError(f"{source.shown}: name one video file; record a minute of the camera first")
    context = multiprocessing.get_context("spawn")
    cores = usable_cores()
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        together = manager.Barrier(cores)
        runs = [pool.submit(_measured, source, models, fps, seconds, together) for _ in range(cores)]
        costs = [run.result() for run in runs]
    stages = {stage: float(np.mean([cost.stages[stage] for cost in costs])) for stage in costs[0].stages}
    return Cost(stages, float(np.mean([cost.shedding for cost in costs])), max(cost.memory for cost in costs))


def _measured(source: Source, choice: ModelChoice, fps: float, seconds: float, together: Barrier) -> Cost:
    use_threads(1)
    try:
        models = ModelPool(choice)
        _stages(source, models, fps, 1.0, shedding=False)  # Compiles the detector.
    finally:
        together.wait()
    stages, memory = _stages(source, models, fps, seconds, shedding=False)
    shedding, _ = _stages(source, models, fps, seconds, shedding=True)
    return Cost(stages, sum(shedding.values()), memory)


def _stages(
    source: Source, models: ModelPool, fps: float, seconds: float, shedding: bool
) -> tuple[dict[str, float], int]:
    """Gives each stage's seconds of work for a second of video, with the default rules, and the most memory in use."""
    camera = configure_camera(source.name, CameraEntry(fps=fps), kinds_for(models.behaviours.behaviours), live=True)
    pipeline = CameraPipeline(camera, models, source.name)
    pipeline.warm_up()
    film = Film(fps)
    stopwatch = pipeline.stopwatch
    process = psutil.Process()
    memory = 0
    began = perf_counter()
    with closing(Decoder(source)) as decoder:
        for result in pipeline.run(_as_a_camera(decoder, fps, seconds, shedding, stopwatch)):
            if result.new_frame:
                with stopwatch("evidence"):
                    film.add(result, result.earliest_unraised)
                memory = max(memory, process.memory_info().rss)
    taken = stopwatch.seconds | {"the rest": perf_counter() - began - sum(stopwatch.seconds.values())}
    return {stage: each / (result.scene.time + 1 / fps) for stage, each in taken.items()}, memory


def _as_a_camera(decoder: Decoder, fps: float, seconds: float, shedding: bool, stopwatch: Stopwatch) -> Iterator[Frame]:
    """Gives `fps` of the frames each second. When `shedding`, every second one is late."""
    slots = itertools.groupby(decoder.frames(), lambda frame: int(frame.time * fps + 1e-3))
    frames = (next(frames_in_slot) for _, frames_in_slot in slots)
    for count in itertools.count():
        with stopwatch("decoding"):
            frame = next(frames, None)
        if frame is None or (count and frame.time >= seconds):
            return
        frame = replace(frame, wall_clock=datetime.now(UTC), late=shedding and count % 2 == 1)
        with stopwatch("colour conversion"):
            _ = frame.image
        yield frame
