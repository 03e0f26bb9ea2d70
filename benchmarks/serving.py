"""`serve` under strain. Run it on a quiet machine.

    soak [MINUTES [CAMERAS [DROPS]]]   with DROPS, a camera goes away for ten seconds that many times a minute
    quiet                              a still 1080p camera with a small stream
    restart                            how soon a camera, and the model server, are back

To measure another version, put its `src` folder in SITEWATCH_COMPARED.
"""

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from harness import DATA, EXTRA, scratch

from sitewatch.cli.terminal import table
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import find_sources

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from footage import write_video
from programs import Service, Webhook, eventually, mediamtx, rtsp_camera
from speed import filmed, room

LAWN = [[0, 0.5], [0.25, 0.53], [0.55, 0.65], [0.97, 0.92], [0.97, 1], [0, 1]]
ROAD = [[0.6, 0.25], [1, 0.25], [1, 0.6], [0.6, 0.6]]
SETTLING_SECONDS = 20
PETS_SECONDS = 795 / 7
if compared := os.environ.get("SITEWATCH_COMPARED"):
    os.environ["PYTHONPATH"] = compared


def camera(source: object) -> dict[str, object]:
    """With no rules, so that every behaviour, all unusual motion and both zones are watched."""
    return {"source": str(source), "fps": 5, "zones": {"lawn": LAWN, "road": ROAD}}


@contextmanager
def pets_and_a_server() -> Iterator[tuple[Path, Path, str]]:
    """A folder, PETS09-S2L1 encoded as a camera would, and an RTSP server's URL."""
    with scratch() as folder, mediamtx(folder) as server:
        with av.open(next(DATA.glob("tracking/PETS09-S2L1/*.mp4"))) as source:
            frames = (frame.to_ndarray(format="rgb24") for frame in source.decode(video=0))
            video = write_video(folder / "pets.mp4", frames, fps=7)
        yield folder, video, server


def processor_seconds(service: Service) -> float:
    """Leaves out the indexer for search, which has the lowest priority and takes whatever time is spare."""
    return sum(sum(process.cpu_times()[:2]) for process in service.processes if process.nice() < 19)


def megabytes_in(folder: Path, pattern: str) -> int:
    return round(sum(path.stat().st_size for path in folder.rglob(pattern)) / 1e6)


def soak(minutes: str = "120", cameras: str = "16", drops: str = "0") -> None:
    rng = random.Random(0)
    with pets_and_a_server() as (folder, video, server), ExitStack() as running:
        publishers = {f"camera-{number}": running.enter_context(ExitStack()) for number in range(int(cameras))}
        for name, publisher in publishers.items():
            publisher.enter_context(rtsp_camera(video, f"{server}/{name}"))
            time.sleep(0.4)  # So that the cameras do not all show the same moment.
        sending_since = time.monotonic()
        hook = running.enter_context(Webhook())
        site = {"cameras": {name: camera(f"{server}/{name}") for name in publishers}, "notify": hook.url}
        service = running.enter_context(Service(folder, site))
        eventually(lambda: all(each["state"] == "watching" for each in service.get("/api/cameras").json()))
        time.sleep(SETTLING_SECONDS)

        def counters() -> np.ndarray:
            read = service.metrics()
            names = "lag_seconds_count", "frames_hurried_total", "frames_dropped_total"
            timely = read("sitewatch_lag_seconds_bucket", le="1.0")
            return np.array(
                [time.monotonic(), processor_seconds(service), timely, *(read(f"sitewatch_{n}") for n in names)]
            )

        rows, before = [], counters()
        for minute in range(1, int(minutes) + 1):
            for name in rng.sample(list(publishers), int(drops)):
                publishers[name].close()
                time.sleep(10)
                publishers[name].enter_context(rtsp_camera(video, f"{server}/{name}"))
            time.sleep(max(before[0] + 60 - time.monotonic(), 0))
            seconds, used, timely, frames, shed, _ = (after := counters()) - before
            before = after
            workers = [
                psutil.Process(each["pid"]).memory_full_info().pss for each in service.get("/api/cameras").json()
            ]
            memory = sum(process.memory_full_info().pss for process in service.processes)
            shares = 100 * timely / frames, 100 - 100 * shed / frames, 100 * used / seconds / len(publishers)
            files = sum(process.num_fds() for process in service.processes)
            rows.append(
                (minute, frames / seconds / len(publishers), *shares, memory / 1e6, np.mean(workers) / 1e6, files)
            )
        sent = len(publishers) * (time.monotonic() - sending_since) / PETS_SECONDS * video.stat().st_size
        data = folder / "sitewatch-data"
        totals = [
            ("events notified", len(hook.taken)),
            ("MB that the cameras sent", round(sent / 1e6)),
            ("MB of stored video", sum(megabytes_in(data, each) for each in ("*.video", "*.jsonl", "*.mp4", "*.h264"))),
            ("MB of pictures", megabytes_in(data, "*.jpg")),
            ("worker crashes", round(service.metric("sitewatch_worker_crashes_total"))),
        ]
    shares = "% under 1 s", "% with the detector", "% of a core each"
    table(("minute", "fps each", *shares, "MB (PSS)", "MB a worker", "open files"), rows)
    table((f"{cameras} RTSP cameras", ""), totals)


def quiet() -> None:
    with scratch() as folder, mediamtx(folder) as server:
        rng, (empty,) = np.random.default_rng(0), room(0, 1)
        noisy = [(empty + rng.normal(0, 2, (1080, 1920, 1))).clip(0, 255).astype(np.uint8) for _ in range(10)]
        large = filmed(folder / "large.mp4", 12 * noisy)
        shrunk = (cv2.resize(each, (640, 360), interpolation=cv2.INTER_AREA) for each in 4 * noisy)
        small = write_video(folder / "small.mp4", shrunk, fps=10)
        began = time.process_time()
        with closing(Decoder(find_sources(large)[0])) as decoder:
            decoding = 30 / sum(1 for _ in decoder.frames()) * (time.process_time() - began)
        yard = camera(f"{server}/large") | {"detect_source": f"{server}/small", "record": {"hours": 1}}
        with (
            rtsp_camera(large, f"{server}/large"),
            rtsp_camera(small, f"{server}/small"),
            Service(folder, {"cameras": {"yard": yard}}) as service,
        ):
            time.sleep(SETTLING_SECONDS)
            before = processor_seconds(service)
            time.sleep(30)
            used = (processor_seconds(service) - before) / 30
            recorded = megabytes_in(folder / "sitewatch-data", "*.video")
    rows = [("% of a core: the whole service", 100 * used), ("% of a core: decoding the large stream", 100 * decoding)]
    table(("a quiet 1080p camera", ""), [*rows, ("MB recorded", recorded)])


def restart() -> None:
    rows = []
    with (
        pets_and_a_server() as (folder, video, server),
        Service(folder, {"cameras": {"yard": camera(f"{server}/yard")}}) as service,
    ):
        eventually(lambda: service.camera("yard")["state"] == "offline")
        for pause in (1, 4, 9, 17, 30):
            time.sleep(pause)
            before, began = service.metric("sitewatch_lag_seconds_count"), time.monotonic()
            with rtsp_camera(video, f"{server}/yard"):
                eventually(lambda before=before: service.metric("sitewatch_lag_seconds_count") > before)
                rows.append((pause, time.monotonic() - began))
                time.sleep(2)
        with rtsp_camera(video, f"{server}/yard"):
            eventually(lambda: service.camera("yard")["state"] == "watching")
            worker = psutil.Process(service.camera("yard")["pid"])
            (models,) = (each for each in worker.parent().children() if each != worker)
            models.kill()
            before, began = service.metric("sitewatch_lag_seconds_count"), time.monotonic()
            eventually(lambda: service.metric("sitewatch_lag_seconds_count") > before + 3)
            rows.append(("the model server is killed", time.monotonic() - began))
    table(("seconds stopped", "seconds until it is analysed again"), rows)


{"soak": soak, "quiet": quiet, "restart": restart}[EXTRA[0]](*EXTRA[1:])
