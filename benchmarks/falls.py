"""Falls caught, in each clip as it is, mirrored, as at night, and at the five frames a second of a live camera."""

from harness import watched_with
from versions import FILTERS, folder_in

from sitewatch.cli.terminal import table

rows = []
for version, video_filter in (FILTERS | {"5 fps": "fps=5"}).items():
    clips = folder_in(version, "falls", video_filter)
    falls = {run.folder.name: len(run.events) for run in watched_with([{"kind": "fall"}], clips)}
    missed = [name for name, events in falls.items() if not events]
    rows.append((version, f"{len(falls) - len(missed)} of {len(falls)}", sum(falls.values()), ", ".join(missed)))
table(("version", "caught", "events", "missed"), rows)
