"""What one camera costs on this machine, measured with every core at work, as they are in a full service."""

import itertools
import multiprocessing
import os
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Barrier
from time import perf_counter

import numpy as np

from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.core.images import size_of
from sitewatch.core.machine import usable_cores
from sitewatch.draw.overlay import shown_size
from sitewatch.pipeline.analysis import Analysis
from sitewatch.pipeline.job import Job, JobSettings, use_threads
from sitewatch.pipeline.pace import ANALYSIS_SECONDS
from sitewatch.rules.camera import Camera
from sitewatch.video.condition import Condition
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import Source
from sitewatch.video.tape import Tape

SPARE = 0.1
"""The share of the cores and of the memory that is left for the review page, the store and the system."""


@dataclass(frozen=True)
class Cost:
    stages: dict[str, float]
    """In cores, with the detector on every analysed frame."""
    hurried: float
    """All stages, in cores, with the detector on every second frame."""
    memory: float
    """In bytes."""

    @property
    def cores(self) -> float:
        return sum(self.stages.values())

    def cameras(self, hurried: bool) -> int:
        return int((1 - SPARE) * usable_cores() / (self.hurried if hurried else self.cores))

    @property
    def cameras_in_memory(self) -> int:
        return int((1 - SPARE) * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / self.memory)


def measure(source: Source, settings: JobSettings, fps: float, seconds: float) -> Cost:
    """Each core plays `seconds` of the recording as a camera, once at ease and once in a hurry."""
    if source.kind != "file":
        raise InputError(f"{source.shown}: name one video file; record a minute of the camera first")
    context, cores = multiprocessing.get_context("spawn"), usable_cores()
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        together = manager.Barrier(cores)
        runs = [pool.submit(_measured, source, settings, fps, seconds, together) for _ in range(cores)]
        costs = [run.result() for run in runs]
    stages = {stage: float(np.mean([cost.stages[stage] for cost in costs])) for stage in costs[0].stages}
    return Cost(stages, float(np.mean([cost.hurried for cost in costs])), max(cost.memory for cost in costs))


def _measured(source: Source, settings: JobSettings, fps: float, seconds: float, together: Barrier) -> Cost:
    use_threads(1)
    try:
        job = Job.load(settings)
        job.warm_up()
        _stages(source, job, fps, 1.0, hurry=False)  # Compiles the detector.
    finally:
        together.wait()
    stages, hurried = (_stages(source, job, fps, seconds, hurry) for hurry in (False, True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(stages, sum(hurried.values()), peak)


def _stages(source: Source, job: Job, fps: float, seconds: float, hurry: bool) -> dict[str, float]:
    """Seconds of work for each second of video."""
    analysis, condition, tape = Analysis(job, Camera(), source.name, every=ANALYSIS_SECONDS), Condition(), None
    timing, perception, began = analysis.stopwatch, analysis.perception, perf_counter()
    with closing(Decoder(source)) as decoder:
        frames = _thinned(decoder, fps)
        for count in itertools.count():
            with timing("decoding"):
                frame = next(frames, None)
            if frame is None or (count and frame.time >= seconds):
                break
            with timing("colour conversion"):
                image = shown_size(frame.image)
            with timing("evidence"):
                tape = tape or Tape(size_of(image), fps)
                tape.add(image, frame.time, datetime.now(UTC), [], keep=0)
                fault = condition.fault(frame, ())
            analysis.step(perception.search(perception.sense(frame), hurry and count % 2 == 1), None, fault)
            watched = frame.time + 1 / fps
    taken = timing.seconds | {"the rest": perf_counter() - began - sum(timing.seconds.values())}
    return {stage: each / watched for stage, each in taken.items()}


def _thinned(decoder: Decoder, fps: float) -> Iterator[Frame]:
    for _, frames in itertools.groupby(decoder.frames(), lambda frame: int(frame.time * fps + 1e-3)):
        yield next(frames)
