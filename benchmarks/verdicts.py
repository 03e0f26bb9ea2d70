"""How many false events go once those of other clips from the same room have been dismissed."""

import json
from contextlib import closing
from pathlib import Path

from harness import DATA, EXTRA, scratch, sitewatch

from sitewatch.cli.terminal import table
from sitewatch.runs.importing import Import
from sitewatch.runs.reading import StoredRun, find_runs
from sitewatch.store import reviews, search
from sitewatch.store.database import Store

CLIPS = sorted((DATA / "everyday").glob("goods-*.mp4"))
TRUE_CLIP = DATA / "clips/phone-background.mp4"
THRESHOLDS = (0.04, 0.02, 0.01)
ENOUGH_FALSE_EVENTS = 20


def watched_at(threshold: float, out: Path) -> list[StoredRun]:
    rules = [{"kind": kind, "threshold": threshold} for kind in ("drink", "phone", "smoke")]
    (out / "site.yaml").write_text(json.dumps({"cameras": {"shop": {"rules": rules}}}))
    sitewatch("watch", *CLIPS, TRUE_CLIP, "--site", out / "site.yaml", "--out", out, "--no-render", *EXTRA)
    return find_runs([out / clip.stem for clip in (*CLIPS, TRUE_CLIP)])


def after_dismissing(dismissed: list[StoredRun], later: list[StoredRun], true: StoredRun) -> list[object]:
    with scratch() as folder, closing(Store.open(folder)) as store:

        def raised(runs: list[StoredRun]) -> int:
            """Imports them, and counts their events that are not silenced."""
            unsilenced = search.Filter(silenced=False)
            before = len(search.find(store, unsilenced, 1000))
            for run in runs:
                Import(run, "shop").into(store)
            return len(search.find(store, unsilenced, 1000)) - before

        count = raised(dismissed)
        for event in search.find(store, search.Filter(), count):
            reviews.review(store, event.id, "benchmark", reviews.Changes(verdict="dismissed"))
        after = raised(later)
        # At so low a threshold the clip has false events too. The call is its strongest.
        true.events = [max((event for event in true.events if event.kind == "phone"), key=lambda event: event.score)]
        return [count, sum(len(run.events) for run in later), after, bool(raised([true]))]


with scratch() as results:
    for threshold in THRESHOLDS:
        *false_runs, true_run = watched_at(threshold, results)
        if sum(len(run.events) for run in false_runs) >= ENOUGH_FALSE_EVENTS:
            break
    halves = {"odd": false_runs[::2], "even": false_runs[1::2]}
    rows = [
        [first, *after_dismissing(halves[first], halves[second], true_run)]
        for first, second in (("odd", "even"), ("even", "odd"))
    ]
table((f"at {threshold}, clips dismissed", "their events", "the others', before", "after", "the call is caught"), rows)
