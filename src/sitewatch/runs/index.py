"""`index.html`: a page that lists all the results in a folder, by camera and time."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.events.kinds import kind_called
from sitewatch.files.atomic import write_whole
from sitewatch.runs.reading import StoredRun, run_folders
from sitewatch.runs.report import REPORT_FILE, template

INDEX_FILE = "index.html"
_OURS = b'<meta name="generator" content="Sitewatch">'


def write_index(out: Path) -> Path | None:
    """Writes it if there are several results, and never over a page of someone else's."""
    path = out / INDEX_FILE
    if path.exists() and not (path.is_file() and _OURS in path.read_bytes()):
        return None
    cameras: dict[str, list[tuple[Path, object, datetime | None, Counter[str]]]] = defaultdict(list)
    with suppress(InputError):
        for folder in run_folders([out]):
            with suppress(InputError):
                run = StoredRun(folder)
                kinds = Counter(kind_called(event.kind).title for event in run.events)
                cameras[run.camera].append((folder, run.facts, run.facts.recorded, kinds))
    if sum(map(len, cameras.values())) < 2:
        return None
    for rows in cameras.values():
        rows.sort(key=lambda row: row[2].timestamp() if row[2] else 0)
    write_whole(path, template("index.html.jinja").render(cameras=sorted(cameras.items()), report=REPORT_FILE))
    return path
