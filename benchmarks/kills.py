"""Kills `serve` at random moments, and compares its store with a record kept outside it: `[KILLS [sqlite|postgres]]`.

The record holds each notification that a webhook took, each note that the API acknowledged, and each event that had
been raised at the moment of a kill, as the names of the journal's files show.
"""

import io
import random
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import cv2
import httpx
import psutil
from harness import EXTRA, scratch

from sitewatch.cli.terminal import table
from sitewatch.evidence.clips import clip_of
from sitewatch.store import events, search
from sitewatch.store.database import Store

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from footage import demo_frames, played, write_video
from programs import Postgres, Service, Webhook, eventually

LONGEST_WAIT = 8.0
"""Seconds until a kill. Every fourth counts from the start, so that it may hit a worker that is still loading."""


@contextmanager
def database_away(folder: Path, postgres: Postgres | None) -> Iterator[None]:
    if postgres:
        postgres.stop()
        yield
        postgres.start()
    else:
        with closing(sqlite3.connect(folder / "sitewatch-data/sitewatch.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


def kill_something(service: Service, rng: random.Random) -> None:
    """It is the service, its worker or both."""
    victim = rng.choice(["service", "worker", "both"])
    if victim == "worker":
        for process in service.processes[1:]:
            with suppress(psutil.Error):
                if "spawn_main" in " ".join(process.cmdline()):
                    process.kill()
    else:
        service.kill(workers_too=victim == "both")


def run(kills: int, postgres: Postgres | None) -> list[int]:
    rng = random.Random(0)
    raised: set[str] = set()
    notes: dict[int, str] = {}
    with scratch() as folder, Webhook() as hook:
        frames = [cv2.resize(image[100:436, 150:726], (384, 224)) for image in demo_frames(120)[::2]]
        yard = {"source": str(write_video(folder / "yard.mp4", frames, fps=5)), "fps": 3, "rules": [{"kind": "zone"}]}
        yard["zones"] = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}
        database = postgres and postgres.new_database()
        with Service(folder, {"cameras": {"yard": yard}, "notify": hook.url, "database": database}) as service:
            for number in range(kills):
                if number % 4:
                    eventually(lambda: service.camera("yard")["state"] == "watching", 300)
                wait = rng.uniform(0, LONGEST_WAIT)
                time.sleep(wait / 2)
                with suppress(httpx.HTTPError, IndexError):
                    event_id = rng.choice(hook.taken)["id"]
                    service.client.patch(f"/api/events/{event_id}", json={"note": str(number)}).raise_for_status()
                    notes[event_id] = str(number)
                with database_away(folder, postgres) if number % 3 == 2 else ExitStack():
                    time.sleep(wait / 2 + 2 * (number % 3 == 2))
                    raised |= {path.stem for path in folder.glob("sitewatch-data/spool/*.event")}
                    kill_something(service, rng)
                if not service.is_running:
                    service.start()
            service.stop()
            (folder / "site.yaml").write_text(
                (folder / "site.yaml").read_text().replace('"source"', '"title"')  # So that no more events come.
            )
            service.start()
            eventually(lambda: not list(folder.glob("sitewatch-data/spool/*.event")), 300)
            eventually(lambda: not service.metric("sitewatch_notifications_waiting"), 300)

        with closing(Store(folder / "sitewatch-data", database)) as store:
            stored = {event.id: event for event in search.find(store, search.Filter(), 100_000)}
            notified = [message["id"] for message in hook.taken]
            told_directly = {message["message"].partition(", at ")[0] for message in hook.unlinked}
            entries = [event for event in stored.values() if event.kind == "zone"]
            clips = [stretch.clip() for event in entries if (stretch := clip_of(store, event))]
            return [
                len(raised),
                sum(not events.by_key(store, key) for key in raised),
                len(set(notified)),
                len(set(notified) - stored.keys()),
                len(notes),
                sum(stored[event_id].note != note for event_id, note in notes.items()),
                len(entries),
                sum(event.id not in notified and event.reason not in told_directly for event in entries),
                len(entries) - sum(bool(played(io.BytesIO(clip.read_bytes()))) for clip in clips),
                len(notified) - len(set(notified)),
            ]


FIGURES = (
    *("events raised at a kill", "  of those, lost", "events notified", "  of those, lost"),
    *("notes acknowledged", "  of those, lost", "zone events stored", "  of those, never notified"),
    *("  of those, with no clip that plays", "notifications that came twice"),
)
count = int(EXTRA[0]) if EXTRA else 100
columns = {}
for name in EXTRA[1:] or ("sqlite", "postgres"):
    with closing(Postgres()) if name == "postgres" else ExitStack() as server:
        columns[name] = run(count, server if isinstance(server, Postgres) else None)
table((f"after {count} kills", *columns), list(zip(FIGURES, *columns.values(), strict=True)))
