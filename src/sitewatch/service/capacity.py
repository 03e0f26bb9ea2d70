"""How many cameras this machine holds, found by running the real service on copies of one recording."""

import json
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from sitewatch.config.site import Site
from sitewatch.core.errors import InputError, SitewatchError
from sitewatch.inference.pool import ModelChoice
from sitewatch.service.service import Service
from sitewatch.store.database import Store
from sitewatch.system.machine import usable_cores, usable_memory
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import Source

MIN_ANALYSED = 0.9
MIN_TIMELY = 0.95
"""Cameras are held while this share of their frames is analysed, and this share of those within a second."""
SPARE_MEMORY = 0.1
MAX_TRIALS = 4
SHEDDING_GAIN = 1.3
"""Cameras that are short of time skip the detector, so about this many more fit than their cost suggests."""
SETTLING_SECONDS = 4.0
"""The networks are compiled on the first frames."""


@dataclass(frozen=True)
class Load:
    """What was measured with one number of cameras."""

    cameras: int
    analysed: float
    timely: float
    """The share of the frames that was analysed, and the share of those within a second."""
    shed: float
    """The share of those on which the detector was skipped."""
    cores: float
    memory: float
    worker_memory: float
    """In bytes: all of the service, and the mean of a camera's worker."""
    stages: dict[str, float]
    """The share of a core that each stage takes for one camera, with any wait for the model server."""

    @property
    def held(self) -> bool:
        return self.analysed >= MIN_ANALYSED and self.timely >= MIN_TIMELY

    @property
    def cameras_in_memory(self) -> int:
        return self.cameras + int(((1 - SPARE_MEMORY) * usable_memory() - self.memory) / self.worker_memory)


def measure(
    source: Source, models: ModelChoice, fps: float, seconds: float, tell: Callable[[Load], None]
) -> list[Load]:
    """Runs one camera, and from what it costs, searches for the most that are held."""
    if source.kind != "file":
        raise InputError(f"{source.shown}: name one video file; record a minute of the camera first")
    Decoder(source).close()
    loads: list[Load] = []
    count = 1
    while len(loads) <= MAX_TRIALS:
        loads.append(load := _run(source, models, fps, seconds, count))
        tell(load)
        most_held = max((each.cameras for each in loads if each.held), default=0)
        least_lost = min((each.cameras for each in loads if not each.held), default=math.inf)
        if least_lost < math.inf:
            count = math.ceil((most_held + least_lost) / 2)
        else:
            count = max(math.ceil(1.2 * count), int(SHEDDING_GAIN * count * usable_cores() / load.cores))
        count = min(count, loads[0].cameras_in_memory)
        if not most_held < count < least_lost:
            break
    return loads


def _run(source: Source, models: ModelChoice, fps: float, seconds: float, count: int) -> Load:
    paths = {name: str(path.absolute()) for name in ("people", "behaviours") if (path := getattr(models, name))}
    cameras = {str(number): {"source": source.address, "fps": fps} for number in range(count)}
    with tempfile.TemporaryDirectory() as folder, closing(Store.open(Path(folder, "data"))) as store:
        (site := Path(folder, "site.yaml")).write_text(json.dumps({"cameras": cameras, "models": paths}))
        with Service(Site.load(site), store, "", models.backend).running() as service:
            while not all(each.running for each in service.supervisors.values()):
                if crashed := [each.status for each in service.supervisors.values() if each.status.state == "crashed"]:
                    raise SitewatchError(crashed[0].detail)
                time.sleep(0.1)
            time.sleep(SETTLING_SECONDS)
            before = _counters(service)
            time.sleep(seconds)
            spent = {name: value - before[name] for name, value in _counters(service).items()}
            memory = {process.pid: _memory(process) for process in _processes()}
            workers = [
                memory[each.handle.pid] for each in service.supervisors.values() if each.handle and each.handle.pid
            ]
    analysed = max(spent["lag_seconds_count"], 1)
    stages = {name[6:]: value / spent["time"] / count for name, value in spent.items() if name.startswith("stage ")}
    return Load(
        count,
        analysed / (analysed + spent["frames_dropped_total"]),
        spent["lag_seconds_bucket"] / analysed,
        spent["frames_hurried_total"] / analysed,
        spent["processor"] / spent["time"],
        sum(memory.values()),
        sum(workers) / len(workers),
        stages,
    )


def _counters(service: Service) -> dict[str, float]:
    counters: dict[str, float] = defaultdict(float, time=time.monotonic())
    for family in text_string_to_metric_families(service.metrics().decode()):
        for sample in (each for each in family.samples if each.labels.get("le", "1.0") == "1.0"):
            counters[sample.name.removeprefix("sitewatch_")] += sample.value
    for supervisor in service.supervisors.values():
        for stage, seconds in supervisor.status.stage_seconds.items():
            counters[f"stage {stage}"] += seconds
    for process in _processes():
        with suppress(psutil.NoSuchProcess):
            if process.nice() == psutil.Process().nice():  # Indexing for search takes only the time that is spare.
                counters["processor"] += sum(process.cpu_times()[:2])
    return counters


def _processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _memory(process: psutil.Process) -> int:
    """Memory that processes share is split between them, where the system can tell."""
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.uss)
