"""The commands and Python calls that `wide.py` times. They run in this process, so that imports are paid for once."""

import gc
import io
import re
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

from harness import scratch
from typer.main import get_command
from wide_inputs import Inputs, processor_seconds

import sitewatch
from sitewatch.cli import app
from sitewatch.cli.terminal import table

PARTS = {
    "labels": [
        "data check {0.yolo}",
        "data split {0.yolo} --out out",
        "data anchors {0.yolo}",
        "data convert {0.coco} --to yolo --out out",
        "data convert {0.voc} --to csv --out out",
        "data convert {0.csv} --to mot --out out",
        "data convert {0.nested} --to voc --out out",
    ],
    "pictures": [
        "detect {0.pictures} --no-second-look",
        "label {0.pictures}/images --labels {0.pictures} --out out",
        "eval boxes {0.pictures} --report report.html",
        "sitewatch.detect_image {0.few_pictures}",
    ],
    "video": [
        "watch {0.video} --no-second-look",
        "watch {0.videos} --no-second-look --no-render",
        "calibrate {0.video} --out normal.motion",
        "check {0.site}",
        "sitewatch.watch {0.video}",
        "sitewatch.calibrate {0.video}",
    ],
    "results": [
        "eval tracks {0.long_run}/results/street-0 --truth {0.long_run}/results/street-0/tracks.txt",
        "eval motion {0.long_run}/results --truth {0.long_run}/frames.csv",
        "eval motion {0.many_runs}/results --truth {0.many_runs}/frames.csv",
        "eval alerts {0.long_run}/results --truth {0.long_run}/episodes.csv",
        "eval alerts {0.long_run}/results --truth {0.long_run}/episodes.csv --threshold phone=0.6",
        "eval alerts {0.many_runs}/results --truth {0.many_runs}/episodes.csv",
        "search backpack {0.searched_runs} --json found.jsonl",
        "sitewatch.search {0.searched_runs}",
        "import {0.long_run}/results",
        "import {0.many_runs}/results",
    ],
    "store": [
        "backup --data {0.store} --out backup.zip",
        "verify {0.backup}",
        "restore {0.backup}",
        "account list --data {0.store}",
        "account password admin --data {0.store}",
        "account token admin --data {0.store}",
        "account add kim --data {0.store}; account role kim viewer --data {0.store}; "
        "account remove kim --data {0.store}",
    ],
    "training": [
        "train {0.recipe} --out out --device cpu --threads 1",
        "ablate {0.study} --out out --device cpu --threads 1",
    ],
}
"""`{0.name}` stands for one of the `Inputs`. Each case runs in an empty folder."""
LEFT_OUT = {
    "demo": "it is `watch` on one fixed clip",
    "bench": "it runs for as long as it is told to",
    "node": "it has no input, and runs until it is stopped",
    "export": "its input is one network, whatever that was trained on",
    "serve": "it runs until it is stopped; the parts `sqlite` and `postgres` time its start, its chores and its pages",
}
PYTHON_CALLS: dict[str, Callable[[Path], object]] = {
    "sitewatch.detect_image": lambda folder: [sitewatch.detect_image(path) for path in folder.rglob("*.jpg")],
    "sitewatch.watch": lambda video: sum(1 for _ in sitewatch.watch(video)),
    "sitewatch.search": lambda results: sitewatch.search("backpack", results),
    "sitewatch.calibrate": lambda video: sitewatch.calibrate(video, out="normal.motion"),
}
NOISE = 0.1
"""No ratio is given if the larger input costs less than the start-up, or the smaller less than this share of it."""


def measure(part: str, scale: float, only: str) -> None:
    rows = []
    with scratch() as folder:
        least, small, large = (Inputs(folder, size) for size in (0, scale, 10 * scale))
        for case in (case for case in PARTS[part] if re.search(only, case)):
            _seconds(case, least)  # This imports what it needs, and fills the caches.
            start_up = _seconds(case, least)
            first, second = (_seconds(case, inputs) - start_up for inputs in (small, large))
            times = (round(1000 * seconds) for seconds in (start_up, first, second))
            name = re.sub(r"{0\.(\w+)}\S*", lambda found: found[1].upper(), case)
            rows.append((name, *times, second / first if min(first / NOISE, second) > start_up else None))
    table((part, "start-up, ms", "small, ms", "ten times, ms", "ratio"), rows)


def without_a_case() -> list[str]:
    calls = (f"sitewatch.{name}" for name in sitewatch.__all__ if not isinstance(getattr(sitewatch, name), type))
    lines = [line for cases in PARTS.values() for case in cases for line in case.split("; ")]
    wanted = (name for name in (*_commands(get_command(app)), *calls) if name not in LEFT_OUT)
    return [name for name in wanted if not any(line.startswith(f"{name} ") for line in lines)]


def _commands(group: Any) -> Iterator[str]:
    for name, command in group.commands.items():
        yield from (f"{name} {each}" for each in _commands(command)) if hasattr(command, "commands") else [name]


def _seconds(case: str, inputs: Inputs) -> float:
    lines = [[word.format(inputs) for word in line.split()] for line in case.split("; ")]
    with scratch() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        gc.collect()
        before = processor_seconds()
        for first, *rest in lines:
            if first in PYTHON_CALLS:
                PYTHON_CALLS[first](Path(*rest))
            elif app([first, *rest], standalone_mode=False):
                raise SystemExit(f"{case} failed")
        return processor_seconds() - before
