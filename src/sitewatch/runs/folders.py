"""Which folder a source's results go into, so that nothing is ever overwritten."""

import itertools
import re
import threading
from collections.abc import Callable
from pathlib import Path

from sitewatch.files.atomic import free_name
from sitewatch.runs.summary import SUMMARY_FILE


def holds_results(folder: Path) -> bool:
    return (folder / SUMMARY_FILE).is_file() and (folder / "events.jsonl").is_file()


def is_superseded(folder: Path) -> bool:
    return re.search(r"\.earlier-\d+$", folder.name) is not None


class ResultFolders:
    def __init__(self, root: Path, note: Callable[[str], None]) -> None:
        self._root = root
        self._note = note
        self._taken: set[str] = set()
        self._lock = threading.Lock()

    def claim(self, name: str, keeping: Callable[[Path], bool] = lambda _: False) -> Path:
        """Gives an empty `root/name`. An earlier run in it is moved aside, and anything else in it leads to `name-2`.

        A folder that `keeping` picks is returned as it is.
        """
        name = re.sub(r"[/\\]", "-", name).strip(" .") or "video"
        with self._lock:
            while True:
                folder = self._root / (candidate := free_name(name, self._taken))
                if keeping(folder):
                    break
                if holds_results(folder):
                    spare = (folder.with_name(f"{candidate}.earlier-{number}") for number in itertools.count(1))
                    aside = folder.rename(next(path for path in spare if not path.exists()))
                    self._note(f"the earlier results in {folder} were moved to {aside}")
                if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
                    break
            folder.mkdir(parents=True, exist_ok=True)
        return folder
