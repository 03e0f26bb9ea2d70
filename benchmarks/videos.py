"""The events that `watch` raises on whole videos, uncalibrated."""

import json
from collections import Counter

from harness import DATA, EXTRA, json_lines, scratch, sitewatch

from sitewatch.cli.terminal import table

rows = []
with scratch() as out:
    singles = sorted([*DATA.glob("clips/*.mp4"), *DATA.glob("tracking/*/*.mp4")])
    for index, source in enumerate([*singles, *sorted(DATA.glob("motion/umn-*"))]):
        sitewatch("watch", source, "--out", out / str(index), "--no-render", *EXTRA)
        runs = [json.loads(path.read_text()) for path in out.glob(f"{index}/*/run.json")]
        kinds = Counter(event["kind"] for path in out.glob(f"{index}/*/events.jsonl") for event in json_lines(path))
        rows.append(
            [
                source.stem if len(runs) == 1 else f"{source.name} ({len(runs)} clips)",
                sum(run["seconds"] for run in runs),
                sum(run["motion_seconds"] for run in runs),
                ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items())) or "none",
            ]
        )
table(("video", "seconds", "motion scored, s", "events"), rows)
