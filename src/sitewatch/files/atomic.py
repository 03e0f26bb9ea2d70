"""Writing a file so that a kill, a power cut or a full disk never leaves half of it."""

import itertools
import os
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


def free_name(wanted: str, taken: set[str]) -> str:
    """Takes the first of `wanted`, `wanted-2` and so on that is free. Case is ignored, as many file systems do."""
    names = itertools.chain([wanted], (f"{wanted}-{count}" for count in itertools.count(2)))
    name = next(each for each in names if each.casefold() not in taken)
    taken.add(name.casefold())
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
