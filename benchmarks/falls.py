"""Falls caught, in each clip as it is, mirrored, and as at night."""

from harness import watched_with
from versions import FILTERS, folder_in

from sitewatch.cli.terminal import table

rows = []
for version in FILTERS:
    falls = {run.folder.name: len(run.events) for run in watched_with([{"kind": "fall"}], folder_in(version, "falls"))}
    missed = [name for name, events in falls.items() if not events]
    rows.append((version, f"{len(falls) - len(missed)} of {len(falls)}", sum(falls.values()), ", ".join(missed)))
table(("version", "caught", "events", "missed"), rows)
