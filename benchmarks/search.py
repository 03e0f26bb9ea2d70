"""Search by words: how often the first five clips are right, and how long a query over 100,000 people takes.

The results of `watch` are kept in `runs/search`, with their vectors. Delete that folder after changing a model.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import yaml
from harness import DATA, EXTRA, scratch, sitewatch
from sqlalchemy import insert

from sitewatch import search
from sitewatch.inference.verifier import DIMENSIONS
from sitewatch.retrieval.ranking import direction_of, packed
from sitewatch.runs.people import PEOPLE_FILE
from sitewatch.runs.people_index import ROW, PeopleIndex, save_index
from sitewatch.store.database import Store
from sitewatch.store.people_search import PeopleSearch, Scope
from sitewatch.store.schema import IndexedPerson, now

RESULTS = Path(__file__).resolve().parents[1] / "runs/search"
CHOSEN_ON, REWORDED = yaml.safe_load_all(Path(__file__).with_name("search-labels.yaml").read_text())
FIRST = 5
PEOPLE = 100_000


def accuracy(labels: dict[str, str]) -> None:
    counts = []
    for words, right in labels.items():
        clips = list(dict.fromkeys(Path(match.source).stem.removeprefix("goods-") for match in search(words, RESULTS)))
        wrong = [clip for clip in clips[:FIRST] if clip not in right.split()]
        counts.append(FIRST - len(wrong))
        print(f"{counts[-1]} of {FIRST}: {words} (in {len(right.split())} clips) {' '.join(wrong)}")
    print(f"right among the first {FIRST} clips: {sum(counts)} of {FIRST * len(counts)}, {np.mean(counts) / FIRST:.1%}")


def timed(what: str, query: Callable[[str], object]) -> None:
    """Each query has new words, with a colour, so it includes encoding two sentences."""
    direction_of.cache_clear()
    taken = []
    for words in list(CHOSEN_ON)[3:6]:
        began = time.perf_counter(), time.process_time()
        query(words)
        taken.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    clock, processor = np.median(taken, axis=0)
    print(f"{PEOPLE:,} people {what}: {clock:.2f} s, of which {processor:.2f} s on the processor")


def speed() -> None:
    """The vectors are random, which costs a query no less."""
    rows = np.zeros(PEOPLE, ROW)
    rows["track_id"] = np.arange(PEOPLE)
    distinct = [packed(each) for each in np.random.default_rng(0).normal(0, DIMENSIONS**-0.5, (5000, DIMENSIONS))]
    rows["vector"] = np.resize(np.array(distinct), PEOPLE)
    for count in (1, 1000):
        with scratch() as out:
            for number, part in enumerate(np.split(rows, count)):
                (folder := out / str(number)).mkdir()
                for name in ("run.json", "events.jsonl", PEOPLE_FILE):
                    shutil.copy(RESULTS / "goods-n01" / name, folder)
                save_index(PeopleIndex(folder, folder.name, part, True, (folder / PEOPLE_FILE).stat().st_size))
            timed(f"in {count:,} result folders", lambda words, out=out: search(words, out))
    with scratch() as folder, closing(Store.open(folder)) as store:
        common = {"camera": "yard", "time": now(), "box": [0, 0, 1, 1]}
        people = [common | {"track_id": int(row["track_id"]), "vector": row["vector"].tobytes()} for row in rows]
        with store.session() as session:
            session.execute(insert(IndexedPerson), people)
        stored = PeopleSearch(store)
        began = time.process_time()
        stored.refresh()
        print(f"reading them from a store, once as the service starts: {time.process_time() - began:.2f} s")
        timed("in a store", lambda words: stored.best(direction_of(words), Scope(), 48))


if not RESULTS.exists():
    sitewatch("watch", *sorted(DATA.glob("everyday/goods-*")), "--out", RESULTS, "--no-render", *EXTRA)
accuracy(CHOSEN_ON)
accuracy(REWORDED)
speed()
