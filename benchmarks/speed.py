"""Sitewatch against the peer, in turn, and its other limits. Run it on a quiet machine.

Name parts to run only those: `race`, `still`, `start`, `memory` or `networks`; or, alone, `everyday [COUNT]` or
`size-x [DEVICE]`.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import av
import cv2
import numpy as np
from harness import DATA, EXTRA, PEER, evaluate, scratch, sitewatch

import sitewatch as api
from sitewatch import assets
from sitewatch.cli.terminal import table
from sitewatch.inference.model_file import ModelFile
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import find_sources

HERE = Path(__file__).resolve().parent
MOT16, PETS = (DATA / "tracking" / name / f"{name}.mp4" for name in ("MOT16-09", "PETS09-S2L1"))
ROUNDS = 5
"""A figure from a short run is the median of this many runs."""


def peer(*arguments: object) -> str:
    python = HERE.parent / ".venv-peer/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", HERE / "peer-requirements.txt"], check=True)
    return subprocess.check_output([python, HERE / "peer.py", *map(str, arguments)], text=True)


def watched(video: Path, out: Path, *flags: object) -> dict[str, Any]:
    memory = sitewatch("watch", video, "--out", out, *flags)
    return json.loads((out / video.stem / "run.json").read_text()) | {"memory": memory}


def decoded(video: Path) -> dict[str, Any]:
    with closing(Decoder(find_sources(video)[0])) as decoder:
        began, count = time.perf_counter(), sum(1 for _ in decoder.frames())
    return {"frames": count, "elapsed_seconds": time.perf_counter() - began}


def rate(runs: list[dict[str, Any]]) -> float:
    """Source frames a second, from the first frame to the last."""
    return median(run["frames"] / run["elapsed_seconds"] for run in runs)


def hota(tracks: Path, video: Path) -> float:
    return evaluate("tracks", tracks, "--truth", video.with_name("gt.txt"))[str(tracks)]["hota"]


def race() -> None:
    for video, skips, rounds in ((MOT16, (1, 3), ROUNDS), (PETS, (1,), 1)):
        with scratch() as out:
            watched(video, out, "--no-render", "--seconds", 2)  # Fills the cache of compiled networks.
            ours, theirs = [], {every: [] for every in skips}
            for _ in range(rounds):
                ours.append(watched(video, out, "--no-render"))
                for every, runs in theirs.items():
                    runs.append(json.loads(peer("track", video, PEER, every, out / f"peer-{every}.txt")))

            rows: list[Any] = [("Sitewatch", rate(ours), None, hota(out / video.stem, video))]
            for every, runs in theirs.items():
                ratio = f"{rate(ours) / rate(runs):.2f}"
                rows.append(
                    (f"the peer, on 1 frame in {every}", rate(runs), ratio, hota(out / f"peer-{every}.txt", video))
                )
            if video == MOT16:
                rows.append(("Sitewatch with the annotated video", rate([watched(video, out)])))
            rows.append(("decoding alone", rate([decoded(video)])))
        table((video.stem, "frames a second", "Sitewatch's ratio to it", "HOTA"), rows)
        stages = [(stage, 1000 * taken / ours[-1]["frames"]) for stage, taken in ours[-1]["stage_seconds"].items()]
        table(("stage; they run side by side", "ms a source frame"), stages)


def everyday(count: str | None = None) -> None:
    """Each side's rate is all the frames over all the time. With `count`, that many clips are taken, evenly spread."""
    videos = sorted((DATA / "everyday").glob("*.mp4"))
    if count:
        videos = [videos[index] for index in np.unique(np.linspace(0, len(videos) - 1, int(count)).astype(int))]
    with scratch() as out:
        sitewatch("watch", *videos, "--out", out, "--no-render", "--seconds", 2)  # Compiles for each of their sizes.
        sitewatch("watch", *videos, "--out", out, "--no-render")
        ours = [json.loads((out / video.stem / "run.json").read_text()) for video in videos]
        theirs = [json.loads(peer("track", video, PEER, 1, out / "peer.txt")) for video in videos]
    our_rate, their_rate = (
        sum(run["frames"] for run in runs) / sum(run["elapsed_seconds"] for run in runs) for runs in (ours, theirs)
    )
    rows = [("Sitewatch", our_rate), ("the peer, on every frame", their_rate, f"{our_rate / their_rate:.2f}")]
    table((f"{len(videos)} everyday clips", "frames a second", "Sitewatch's ratio to it"), rows)


def room(first: int, last: int) -> list[np.ndarray]:
    """Frames of a clip in which a room is empty until about frame 60, at 1080p."""
    with av.open(DATA / "clips/normal-one-by-one.mp4") as video:
        frames = islice(video.decode(video=0), first, last)
        return [cv2.resize(frame.to_ndarray(format="rgb24"), (1920, 1080)) for frame in frames]


def filmed(path: Path, frames: Iterable[np.ndarray]) -> Path:
    """As a camera encodes: 4 Mbit/s, and a keyframe every two seconds."""
    with av.open(path, "w") as video:
        options = {"preset": "superfast", "tune": "zerolatency", "g": "60"}
        stream = video.add_stream("libx264", 30, options, width=1920, height=1080, bit_rate=4_000_000)
        stream.codec_context.thread_count = 1
        for image in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
    return path


def looped(video: Path, path: Path, times: int) -> Path:
    with av.open(video) as source, av.open(path, "w") as target:
        stream = source.streams.video[0]
        copy = target.add_stream_from_template(stream)
        for lap in range(times):
            source.seek(0)
            for packet in (packet for packet in source.demux(stream) if packet.size):
                packet.pts, packet.dts = packet.pts + lap * stream.duration, packet.dts + lap * stream.duration
                packet.stream = copy
                target.mux(packet)
    return path


def still() -> None:
    def processor_seconds(*arguments: object) -> float:
        before = sum(os.times()[2:4])
        sitewatch("watch", *arguments, "--no-render")
        return sum(os.times()[2:4]) - before

    with scratch() as out:
        rng, (empty,) = np.random.default_rng(0), room(0, 1)
        noisy = [(empty + rng.normal(0, 2, (1080, 1920, 1))).clip(0, 255).astype(np.uint8) for _ in range(10)]
        video, ratios = looped(filmed(out / "lap.mp4", 12 * noisy), out / "room.mp4", 10), []
        for _ in range(ROUNDS):
            start_up = processor_seconds(video, "--out", out, "--seconds", 0.1)
            ours, began = processor_seconds(video, "--out", out) - start_up, time.process_time()
            alone, run = decoded(video), json.loads((out / "room/run.json").read_text())
            ratios.append((rate([alone]) / rate([run]), ours / (time.process_time() - began)))
        frames, delays = room(50, 76), []
        entry = 3 * next(index for index, image in enumerate(frames) if api.detect_image(image).people)
        for phase in range(6):
            clip = filmed(out / "entry.mp4", [image for image in frames for _ in range(3)][phase:])
            tracked = min((each.frame.index for each in api.watch(clip) if each.people), default=np.inf)
            delays.append((phase + tracked - entry) / 30)
    by_clock, by_processor = np.median(ratios, axis=0)
    rows = [("time, against decoding alone", by_clock), ("processor time, against decoding alone", by_processor)]
    rows.append(("seconds from when detect sees a newcomer until watch tracks them, at worst", max(delays)))
    table(("a still, empty 1080p scene", ""), [(name, f"{value:.2f}") for name, value in rows])


def timed(work: Callable[[], object], count: int) -> float:
    """After one run to warm up."""
    times = []
    for _ in range(1 + count):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times[1:])


def start() -> None:
    def first_result() -> None:
        with scratch() as out:
            command = [sys.executable, "-m", "sitewatch", "watch", MOT16, "--out", out, "--no-render"]
            rows = out / MOT16.stem / "motion.csv"
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
                while run.poll() is None and not (rows.exists() and rows.read_text().count("\n") > 1):
                    time.sleep(0.01)
                run.kill()

    rows = [("first result of watch", timed(first_result, 5)), ("--help", timed(lambda: sitewatch("--help"), 9))]
    table(("from a warm start", "seconds"), [(name, f"{seconds:.2f}") for name, seconds in rows])


def memory() -> None:
    with scratch() as out, patch.dict(os.environ, XDG_CACHE_HOME=str(out / "cache")):
        runs = {
            "a first run, which compiles the networks": (MOT16, out, "--no-render"),
            "once": (MOT16, out, "--no-render"),
            "ten times over": (looped(MOT16, out / "long.mp4", 10), out, "--no-render"),
            "with the annotated video": (MOT16, out),
        }
        rows = [(name, round(watched(*arguments)["memory"])) for name, arguments in runs.items()]
    table(("MOT16-09", "peak MB"), rows)


def networks() -> None:
    with scratch() as out:
        peer("yolo26n", out)
        rows, pixels = [], np.zeros((1, 384, 640, 3), np.uint8)
        for path in (assets.PEOPLE_INT8, assets.PEOPLE, PEER, out / "yolo26n.onnx"):
            rows.append((path.name, 1000 * timed(partial(ModelFile(path).compile(pixels.shape[:3]), pixels), 50)))
    table(("on OpenVINO, at 640x384", "ms"), rows)


def size_x(name: str = "auto") -> None:
    import torch
    from pydantic import TypeAdapter

    from sitewatch.networks.devices import autocast, device_called
    from sitewatch.networks.presets import NetworkSpec

    device = device_called(name)
    network = TypeAdapter(NetworkSpec).validate_python("tacr-x").build(4).eval()
    network, images = network.to(device, memory_format=torch.channels_last), torch.rand(1, 3, 640, 640, device=device)
    with torch.no_grad(), autocast(device, "float16" if device.type == "cuda" else "auto"):
        seconds = timed(lambda: network.detect(images).cpu(), 50 if device.type == "cuda" else 3)
    table(
        ("TACR-YOLO at size X, 640x640", "frames a second"), [(device, f"{1 / seconds:.2f}"), ("paper 1's V100", 24.9)]
    )


if __name__ == "__main__":
    with_arguments = {"everyday": everyday, "size-x": size_x}
    parts = {"race": race, "still": still, "start": start, "memory": memory, "networks": networks} | with_arguments
    if EXTRA and EXTRA[0] in with_arguments:
        with_arguments[EXTRA[0]](*EXTRA[1:])
    else:
        for part in EXTRA or parts:
            parts[part]()
