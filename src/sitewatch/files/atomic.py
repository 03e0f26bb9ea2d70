"""Writing a file so that a kill, a power cut or a full disk never leaves half of it."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a hidden file to write, which takes the place of `path` only if all goes well."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def free_name(wanted: str, taken: set[str], skipping: int = 0) -> str:
    """Takes the first of `wanted`, `wanted-2` and so on that is free. Case is ignored, as many file systems do.

    A caller that has asked for this name many times can say how many with `skipping`, to save trying those again.
    """
    names = (f"{wanted}-{count}" if count > 1 else wanted for count in itertools.count(1 + skipping))
    name = next(each for each in names if each.casefold() not in taken)
    taken.add(name.casefold())
    return name


class FreeNames:
    """Gives out names of which no two are alike."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._asked: Counter[str] = Counter()

    def take(self, wanted: str) -> str:
        name = free_name(wanted, self._taken, self._asked[wanted])
        self._asked[wanted] += 1
        return name


class LineFile:
    """Grows by whole lines only, each handed to the system at once."""

    def __init__(self, path: Path, header: str = "") -> None:
        self._file = path.open("wb", buffering=0)
        self.append(header)

    def append(self, lines: str) -> None:
        left = lines.encode(errors="replace")
        start = self._file.tell()
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise

    def close(self) -> None:
        self._file.close()
