"""File names that come from inside a label file."""

import os
from pathlib import Path

from sitewatch.core.errors import InputError


def named_file(folder: Path, name: str, origin: Path) -> Path:
    """The file that `origin` calls `name`, which must lie in the data set's `folder`."""
    path = Path(os.path.normpath(folder.absolute() / name.replace("\\", "/")))
    if not path.is_relative_to(os.path.normpath(folder.absolute())):
        raise InputError(f"{origin}: the file name {name} leaves the data set's folder")
    return path
