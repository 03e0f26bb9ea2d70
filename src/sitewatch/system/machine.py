"""What this machine offers."""

import ctypes
import os
import platform
import sys
from pathlib import Path

_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release_memory() -> None:
    """Returns freed memory to the system. glibc keeps what lies amid memory in use, until it is asked."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def share_heap() -> None:
    """Makes threads share one heap. With a heap each, the room that one has freed is of no use to the others."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
