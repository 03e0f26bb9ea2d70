"""Zip files that carry the SHA-256 of everything in them."""

import hashlib
import io
import re
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from sitewatch.core.errors import InputError

MANIFEST = "SHA256SUMS"
"""In the form that `sha256sum --check` reads."""
MOST_SPARE_BYTES = 50_000_000
"""A manifest may be this much longer than its zip's own files call for. A backup's can list millions."""
_LINE_BYTES = 67
"""What a line of the manifest holds beside a name."""


def write_zip(out: IO[bytes], files: Iterable[tuple[str, bytes | Path]]) -> str:
    """Writes the files and their manifest, and returns the SHA-256 of the manifest itself."""
    lines = []
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files:
            digest = hashlib.sha256()
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            with (
                content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source,
                archive.open(entry, "w", force_zip64=True) as target,
            ):
                while block := source.read(2**20):
                    digest.update(block)
                    target.write(block)
            lines.append(f"{digest.hexdigest()}  {name}\n")
        archive.writestr(MANIFEST, manifest := "".join(lines).encode())
    return hashlib.sha256(manifest).hexdigest()


def verify_zip(path: Path) -> tuple[int, str]:
    """Gives a zip's count of files and the SHA-256 of its manifest. Any changed, missing or added file is an error."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = Counter(entry.filename for entry in archive.infolist() if not entry.is_dir())
            most_bytes = MOST_SPARE_BYTES + sum(_LINE_BYTES + len(name.encode()) for name in names)
            if MANIFEST not in names or archive.getinfo(MANIFEST).file_size > most_bytes:
                raise InputError(
                    f"{path}: it has no {MANIFEST} at its top, so it is not an export as Sitewatch made it"
                )
            manifest = archive.read(MANIFEST)
            listed = {name: digest for digest, name in re.findall(r"(\w{64})  (.+)", manifest.decode(errors="replace"))}
            faults = [f"{name} is missing" for name in listed if name not in names]
            faults += [f"{name} was added" for name in names - Counter([*listed, MANIFEST])]
            faults += [
                f"{name} was changed" for name in listed if name in names and _digest(archive, name) != listed[name]
            ]
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(f"{path}: not a zip file, or a damaged one") from None
    if faults or not listed:
        raise InputError(f"{path}: {'; '.join(faults[:10]) or 'its manifest is empty'}")
    return len(listed), hashlib.sha256(manifest).hexdigest()


def _digest(archive: zipfile.ZipFile, name: str) -> str | None:
    try:
        with archive.open(name) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    except zipfile.BadZipFile:
        return None
