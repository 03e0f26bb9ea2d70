"""Keeps each open event on disk, so that it outlives a stop while the database is away."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from sitewatch.store import events
from sitewatch.store.database import Store

_SUFFIX = ".event"
_TIMES = "start", "end", "clip_start", "clip_end"


def spool_folder(store: Store) -> Path:
    return store.folder / "spool"


def write(store: Store, key: str, columns: Mapping[str, Any], receivers: Sequence[str]) -> None:
    """It does not wait for the disk, since it runs in the frame loop. With a full disk, it does nothing."""
    path = spool_folder(store) / f"{key}{_SUFFIX}"
    text = json.dumps({"columns": columns, "receivers": receivers}, default=_as_json)
    with suppress(OSError):
        (partial := path.with_suffix(".partial")).write_text(text)
        partial.replace(path)


def remove(store: Store, key: str) -> None:
    (spool_folder(store) / f"{key}{_SUFFIX}").unlink(missing_ok=True)


def left_by(store: Store, camera: str | None = None) -> dict[str, Any]:
    """Reads a camera's entries, or all that are there."""
    entries = {path.stem: _read(path) for path in spool_folder(store).glob(f"*{_SUFFIX}")}
    return {key: entry for key, entry in entries.items() if entry and camera in (None, entry["columns"]["camera"])}


def recover(store: Store, entries: Mapping[str, Any]) -> None:
    """Stores those events, ended where they were last seen. Call it only for the entries of a worker that has ended."""
    for key, entry in sorted(entries.items(), key=lambda item: item[1]["columns"]["start"]):
        events.record(store, key, entry["columns"] | {"open": False}, entry["receivers"])
        remove(store, key)


def _as_json(value: datetime | np.ndarray) -> object:
    return value.isoformat() if isinstance(value, datetime) else value.tolist()


def _read(path: Path) -> Any:
    try:
        entry = json.loads(path.read_bytes())
    except FileNotFoundError:  # Another camera's event has just ended.
        return None
    except ValueError:  # A power cut can leave it empty.
        path.unlink(missing_ok=True)
        return None
    columns = entry["columns"]
    columns |= {name: datetime.fromisoformat(columns[name]) for name in _TIMES if columns.get(name)}
    columns["vector"] = columns["vector"] and np.array(columns["vector"])
    return entry
