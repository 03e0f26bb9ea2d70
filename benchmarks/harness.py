"""What the benchmarks share. They use the product as its users do."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sitewatch.runs.reading import StoredRun, find_runs

DATA = Path(os.environ.get("SITEWATCH_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
PEER = DATA.parent / "peers/yolov5n.onnx"
EXTRA = sys.argv[1:]
"""Arguments of a benchmark are passed on to `detect` or `watch`."""

if not DATA.is_dir():
    sys.exit(f"{DATA} is missing. Set SITEWATCH_DATA to the data folder.")


def sitewatch(*arguments: object) -> float:
    """Run a command quietly, and return its peak memory in MB."""
    with subprocess.Popen([sys.executable, "-m", "sitewatch", *map(str, arguments)], stdout=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"sitewatch {arguments[0]} failed")
    return usage.ru_maxrss * 1024 / 1e6


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def detect(folder: Path, *arguments: object) -> dict[Path, Any]:
    """The full list of detections in each picture."""
    with scratch() as out:
        sitewatch("detect", folder, "--json", out / "found.jsonl", "--min-score", 0.001, *EXTRA, *arguments)
        return {Path(line["image"]): line for line in json_lines(out / "found.jsonl")}


def watched(folder: Path, *arguments: object) -> Iterator[StoredRun]:
    """Gives the results for each video in a folder."""
    with scratch() as out:
        sitewatch("watch", folder, "--out", out, "--no-render", *EXTRA, *arguments)
        yield from find_runs([out])


def watched_with(rules: list[dict[str, str]], folder: Path) -> Iterator[StoredRun]:
    with scratch() as out:
        (out / "site.yaml").write_text(json.dumps({"cameras": {"camera": {"rules": rules}}}))
        yield from watched(folder, "--site", out / "site.yaml")


def evaluate(*arguments: object) -> Any:
    with scratch() as out:
        sitewatch("eval", *arguments, "--json", out / "scores.json")
        return json.loads((out / "scores.json").read_text())
