"""`serve` under strain: `soak [MINUTES [CAMERAS]]`, `restart` or `list`. Run it on a quiet machine."""

import random
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path

import av
import numpy as np
from harness import DATA, EXTRA, scratch
from sqlalchemy import insert

from sitewatch.cli.terminal import table
from sitewatch.store.database import Store
from sitewatch.store.schema import StoredEvent, now

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from footage import write_video
from programs import Postgres, Service, Webhook, eventually, mediamtx, rtsp_camera

LAWN = [[0, 0.5], [0.25, 0.53], [0.55, 0.65], [0.97, 0.92], [0.97, 1], [0, 1]]
ROAD = [[0.6, 0.25], [1, 0.25], [1, 0.6], [0.6, 0.6]]
SETTLING_MINUTES = 5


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


def soak(minutes: str = "30", cameras: str = "8") -> None:
    with pets_and_a_server() as (folder, video, server), ExitStack() as running:
        names = [f"camera-{number}" for number in range(int(cameras))]
        for name in names:
            running.enter_context(rtsp_camera(video, f"{server}/{name}"))
        hook = running.enter_context(Webhook())
        site = {"cameras": {name: camera(f"{server}/{name}") for name in names}, "notify": hook.url}
        service = running.enter_context(Service(folder, site))
        eventually(lambda: all(service.camera(name)["state"] == "watching" for name in names))

        began, first, memory = time.monotonic(), service.metric("sitewatch_lag_seconds_count"), []
        used = -sum(sum(process.cpu_times()[:2]) for process in service.processes)
        for minute in range(1, int(minutes) + 1):
            time.sleep(began + 60 * minute - time.monotonic())
            memory.append(sum(process.memory_info().rss for process in service.processes) / 1e6)
            frames = service.metric("sitewatch_lag_seconds_count")
            rate = (frames - first) / len(names) / (time.monotonic() - began)
            print(f"minute {minute}: {rate:.2f} frames a second for each camera, {memory[-1]:.0f} MB", flush=True)
        used += sum(sum(process.cpu_times()[:2]) for process in service.processes)
        settled = memory[min(SETTLING_MINUTES, len(memory)) - 1 :]
        final = service.metrics()
        frames = final("sitewatch_lag_seconds_count")
        under = {limit: final("sitewatch_lag_seconds_bucket", le=limit) / frames for limit in ("0.5", "1.0")}
        rows = [
            ("analysed frames a second, each camera", f"{rate:.2f}"),
            ("% of those on which the detector ran", 100 - 100 * final("sitewatch_frames_hurried_total") / frames),
            ("frames dropped", round(final("sitewatch_frames_dropped_total"))),
            *((f"% of frames under {limit} s of lag", f"{100 * share:.2f}") for limit, share in under.items()),
            ("cores used", f"{used / (time.monotonic() - began):.2f}"),
            (f"MB after {SETTLING_MINUTES} minutes", round(settled[0])),
            ("% growth to the end", 100 * (settled[-1] / settled[0] - 1)),
            ("% growth to the peak", 100 * (max(settled) / settled[0] - 1)),
            ("events notified", len(hook.taken)),
            ("MB of evidence", round(service.metric("sitewatch_evidence_bytes") / 1e6)),
            ("worker crashes", round(service.metric("sitewatch_worker_crashes_total"))),
        ]
    table((f"{cameras} RTSP cameras", ""), rows)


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
    table(("seconds stopped", "seconds until it is analysed again"), rows)


def list_pages() -> None:
    """All of the events lie within the timeline's day, which is the worst case."""
    rng, ended, rows = random.Random(0), now(), []
    events = [
        {
            "key": str(number),
            "camera": f"camera-{rng.randrange(8)}",
            "reason": "Person 1 entered lawn",
            **dict.fromkeys(("start", "end"), ended - timedelta(seconds=0.85 * (100_000 - number))),
            **dict.fromkeys(("kind", "rule"), rng.choice(["zone", "loiter", "phone", "motion"])),
            "verdict": rng.choice(["unreviewed", "confirmed", "dismissed"]),
            "models": dict.fromkeys(("people", "behaviours", "appearance"), 64 * "0"),
        }
        for number in range(100_000)
    ]
    paths = [
        "/",
        "/?camera=camera-3&kind=phone&verdict=unreviewed",
        "/?kind=smoke",
        "/api/events",
        "/api/events?held=1",
    ]
    paths.append(f"/api/events?after={round(events[100]['start'].timestamp() * 1000)}_101")
    with closing(Postgres()) as postgres:
        for name, url in (("SQLite", None), ("PostgreSQL", postgres.new_database())):
            with scratch() as folder:
                with closing(Store.open(folder / "sitewatch-data", url)) as store, store.session() as session:
                    session.execute(insert(StoredEvent), events)
                with Service(folder, {"cameras": {"yard": {}}, "database": url}) as service:
                    for path in paths:
                        times = [1000 * service.get(path).elapsed.total_seconds() for _ in range(20)]
                        rows.append((name, path, float(np.median(times)), max(times)))
    table(("100,000 events", "page", "median, ms", "slowest of 20, ms"), rows)


{"soak": soak, "restart": restart, "list": list_pages}[EXTRA[0]](*EXTRA[1:])
