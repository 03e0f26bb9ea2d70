"""Things that are slow to work out from a model file, kept between runs. Losing them costs only time."""

import hashlib
import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from sitewatch.system.machine import cache_home

MOST_BYTES = 1_000_000_000


def read(key: object) -> bytes | None:
    with suppress(OSError), (path := _path(key)).open("rb", buffering=0) as file:
        checksum = file.read(4)
        content = file.read()
        if _checksum(content) == checksum:
            with suppress(OSError):
                os.utime(path)
            return content
    return None


def write(key: object, content: bytes) -> None:
    """Several processes may write one entry at once. Those that were used longest ago make room."""
    with suppress(OSError):
        (folder := _path(key).parent).mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            with (partial := Path(scratch, "entry")).open("wb") as file:
                file.writelines([_checksum(content), content])
            partial.replace(_path(key))
        room = MOST_BYTES
        for entry in sorted(folder.iterdir(), key=lambda entry: -entry.stat().st_mtime):
            if (room := room - entry.stat().st_size) < 0:
                entry.unlink()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _path(key: object) -> Path:
    return cache_home() / "sitewatch/models" / hashlib.sha256(repr(key).encode()).hexdigest()
