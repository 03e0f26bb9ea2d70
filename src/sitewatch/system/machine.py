"""What this machine offers."""

import ctypes
import math
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
CGROUP = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """A container's or a service's quota counts, rounded up."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min([cores, *_limits("cpu.max"), *_limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")]))


def usable_memory() -> float:
    """In bytes."""
    import psutil  # Only `bench` needs it, and every command imports this module.

    return min([psutil.virtual_memory().total, *_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")])


def _limits(*names: str) -> Iterator[float]:
    """Reads a limit of this process's cgroup and of each above it. Two numbers are a quota and its period."""
    own = Path()
    with suppress(OSError):
        own = Path(OWN_CGROUPS.read_text().rpartition("0::/")[2].partition("\n")[0])
    for group in (own, *own.parents):
        with suppress(OSError, ValueError):  # No limit is "max" in version 2 of cgroups, and -1 in version 1.
            amount, *period = (float(word) for name in names for word in (CGROUP / group / name).read_text().split())
            if amount > 0:
                yield amount / math.prod(period)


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


def state_home() -> Path:
    """Unlike the cache, it is not to be deleted at will."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
