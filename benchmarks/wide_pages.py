"""The pages and API calls that `wide.py` times, on a running service with 10,000 events and then with 100,000.

The larger store has a 48-hour recording, 100 accounts, a log entry for each event, and the verdicts of two thirds of
them. Times are those of the web server and the database; `serving.py` has those of the cameras' workers.
"""

import gc
import json
import os
import queue
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from harness import scratch
from sqlalchemy import insert, text, update
from wide_inputs import CAMERAS, FPS, WHOLE, add_events, add_pictures, event_rows, street, street_video

from sitewatch.cli.terminal import say, table
from sitewatch.config.site import Site
from sitewatch.core.boxes import size_of
from sitewatch.evidence.clips import clear_cache
from sitewatch.evidence.video_buffer import SEGMENT_SECONDS
from sitewatch.files.images import jpeg
from sitewatch.inference.text_encoder import load_text_encoder
from sitewatch.inference.verifier import DIMENSIONS
from sitewatch.retrieval.ranking import packed
from sitewatch.service.housekeeping import Housekeeping, Policy
from sitewatch.service.messages import Command, Status, WorkerConfig
from sitewatch.service.service import Service
from sitewatch.store import accounts, cameras
from sitewatch.store.corrections import MAX_DISMISSALS
from sitewatch.store.database import Store
from sitewatch.store.schema import (
    Account,
    IndexedPerson,
    PersonPicture,
    StoredCorrection,
    StoredEvent,
    StoredVerdict,
    now,
)
from sitewatch.store.segments import Segment
from sitewatch.video.writer import Encoder
from sitewatch.web import create_app

from programs import Postgres, Webhook, eventually, mediamtx, rtsp_camera  # isort: skip  # `wide_inputs` finds it.

PARTS = ("sqlite", "postgres")
EVENTS = 10_000
RECORDED_HOURS = 4.8
ACCOUNTS = 10
ROUNDS = 3
PASSWORDS = "correct horse", "battery staple"
PAGES = [
    "/",
    "/?camera=camera-3&kind=phone&verdict=unreviewed",
    "/?kind=smoke",
    "/?note=contractor",
    "/?zone=lawn&severity=high",
    "/review",
    "/events/{event_id}?verdict=unreviewed&queue=1",
    "/events/{event_id}?kind=smoke",
    "/search?like={person_id}",
    "/api/search?words=a+red+jacket",
    "/api/people/{person_id}/picture",
    "/live",
    "/cameras/{camera_id}",
    "/cameras/{camera_id}/recording?at={since}",
    "/trends",
    "/report",
    "/report.csv",
    "/learning",
    "/log",
    "/log?action=erase&account=nobody",
    "/settings",
    "/settings/camera",
    "/accounts",
    "/account",
    "/login",
    "/docs",
    "/openapi.json",
    "/healthz",
    "/metrics",
    "/api/status",
    "/api/problems",
    "/api/log",
    "/api/events",
    "/api/events?held=1",
    "/api/events?after={oldest}",
    "/api/event-count",
    "/api/events/{event_id}",
    "/api/events/{event_id}/picture",
    "/api/events/{event_id}/thumbnail",
    "/api/events/{event_id}/clip",
    "/api/events/{event_id}/frames",
    "/api/export?id={event_id}",
    "/api/dataset",
    "/api/cameras",
    "/api/cameras/{camera_id}/picture",
    "/api/cameras/{camera_id}/placement",
    "/api/cameras/{camera_id}/drawings",
    "/api/cameras/{camera_id}/recording?since={since}&until={until}",
    "/api/cameras/{camera_id}/recording/spans?since=2000-01-01T00:00&until=2999-01-01T00:00",
    "/api/pauses",
    "/api/kinds",
    "/api/counts",
    "/api/corrections",
    "/api/suggestions",
    "/api/receivers",
    "/api/accounts",
    "/api/site-file",
]
"""All that is read with GET. A name in braces stands for one of a `Visitor`'s values."""


class IdleWorker:
    """Stands in for a camera's worker. It analyses nothing, and shows one picture when it is asked to."""

    pid = node = None

    def __init__(self, config: WorkerConfig) -> None:
        self._statuses: queue.SimpleQueue[Status | None] = queue.SimpleQueue()
        self._showing = Status("watching", picture=jpeg(street()[0]))
        self._statuses.put(self._showing)

    def send(self, command: Command) -> None:
        self._statuses.put(None if command == "stop" else self._showing)

    def statuses(self) -> Iterator[Status]:
        return iter(self._statuses.get, None)

    def end(self) -> str:
        return "it was stopped"


class Visitor:
    """Calls the service as an admin, and keeps the processor time of each call."""

    def __init__(self, app: FastAPI, values: dict[str, object], database: psutil.Process | None) -> None:
        self.values = values
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.client = TestClient(app, follow_redirects=False)
        self._database = database

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        database = _seconds_of_children(self._database)
        before = time.process_time()
        yield
        used = time.process_time() - before
        after = _seconds_of_children(self._database)
        self.seconds[name].append(used + sum(seconds - database.get(pid, 0) for pid, seconds in after.items()))

    def call(self, request: str, **options: Any) -> Any:
        method, path = request.format_map(self.values).split()
        with self.timing(request):
            reply = self.client.request(method, path, **options)
        assert reply.status_code < 400, f"{request}: {reply.text[:500]}"
        return reply


def measure(part: str, scale: float, only: str) -> None:
    with ExitStack() as running:
        folder = running.enter_context(scratch())
        postgres = running.enter_context(closing(Postgres())) if part == "postgres" else None
        stream = f"{running.enter_context(mediamtx(folder))}/gate"
        running.enter_context(rtsp_camera(street_video(folder / "street.mp4", 4), stream))
        hook = running.enter_context(Webhook())
        small, large = (_visited(folder, size, postgres, stream, hook.url, only) for size in (scale, 10 * scale))
    times = {name: (1000 * median(small.seconds[name]), 1000 * median(large.seconds[name])) for name in small.seconds}
    rows = [(name, first, second, second / first) for name, (first, second) in times.items() if re.search(only, name)]
    table((part, *(f"{size * scale * EVENTS:,.0f} events, ms" for size in (1, 10)), "ratio"), rows)
    called = {name.partition("?")[0] for name in times}
    for route in iter_route_contexts(large.client.app.routes) if not only else ():
        for method in sorted((route.methods or set()) - {"HEAD"}):
            if f"{method} {route.path}" not in called:
                say(f"NO CASE: {method} {route.path}")


def _visited(root: Path, size: float, postgres: Postgres | None, stream: str, receiver: str, only: str) -> Visitor:
    (folder := root / f"size-{size:g}").mkdir()
    camera = {"source": str(root / "street.mp4"), "record": {"hours": 1 + size * RECORDED_HOURS}}
    (folder / "site.yaml").write_text(json.dumps({"cameras": {CAMERAS[0]: camera}, "timezone": "UTC"}))
    site = Site.load(folder / "site.yaml")
    with closing(Store.open(folder / "data", postgres and postgres.new_database())) as store, ExitStack() as running:
        values = _fill(store, size)
        service = Service(site, store, "http://testserver", cluster=IdleWorker)
        visitor = Visitor(create_app(service), values, postgres and postgres.process)
        with visitor.timing("starting the service, with its first retention"):
            running.enter_context(service.running())
            eventually(lambda: b"\nsitewatch_evidence_bytes 0.0" not in service.metrics(), 600)
        with visitor.timing("a round of retention"):
            Housekeeping(store, Policy.of(site, store, cameras.known(store))).apply_retention()
        load_text_encoder()
        gc.freeze()  # As `serve` does.
        for _ in range(ROUNDS):
            visitor.call("POST /login", data={"name": "admin", "password": PASSWORDS[0]})
            clear_cache(store, 0)
            for page in (page for page in PAGES if re.search(only, f"GET {page}")):
                visitor.call(f"GET {page}")
            _review(visitor)
            if not only:
                _set_up(visitor, stream, receiver)
                _manage_accounts(visitor)
    return visitor


def _review(visitor: Visitor) -> None:
    call = visitor.call
    values = visitor.values
    call("PATCH /api/events/{event_id}", json={"verdict": "dismissed", "note": "A radio"})
    call("PATCH /api/events", json=[{"id": values["event_id"], "verdict": "confirmed"}])
    threshold = {"camera": CAMERAS[0], "kind": "phone", "threshold": 0.01}
    values["correction_id"] = call("POST /api/corrections", json=threshold).json()["id"]
    call("DELETE /api/corrections/{correction_id}")
    call("POST /api/cameras/{camera_id}/recording/holds", json={name: values[name] for name in ("since", "until")})
    call("POST /api/phrase-trials", json={"text": "a person on a ladder"})
    call("PUT /api/pauses", json={"kind": "snoozed", "minutes": 5})
    call("DELETE /api/pauses?kind=snoozed")


def _set_up(visitor: Visitor, stream: str, receiver: str) -> None:
    call = visitor.call
    values = visitor.values
    zone = {"kind": "zone", "name": "bay", "points": WHOLE}
    values["drawing_id"] = call("POST /api/cameras/{camera_id}/drawings", json=zone).json()["id"]
    call("PUT /api/cameras/{camera_id}/drawings/{drawing_id}", json=zone | {"name": "dock"})
    call("DELETE /api/cameras/{camera_id}/drawings/{drawing_id}")
    call("POST /api/cameras/{camera_id}/view")

    recorded = values["camera_id"]
    gate = {"title": "Gate", "source": stream, "fps": 1}
    call("POST /api/camera-trials", json=gate)
    values["camera_id"] = call("POST /api/cameras", json=gate).json()["id"]
    call("GET /settings/camera/{camera_id}")
    call("PUT /api/cameras/{camera_id}", json=gate | {"title": "North gate"})
    call("POST /api/cameras/{camera_id}/trial", json=gate)
    call("DELETE /api/cameras/{camera_id}")
    values["camera_id"] = recorded

    call("POST /api/receivers", json={"name": "desk", "url": receiver})
    call("PUT /api/receivers", json={"name": "desk", "ends": True})
    call("POST /api/receivers/trial?name=desk")
    call("DELETE /api/receivers?name=desk")


def _manage_accounts(visitor: Visitor) -> None:
    call = visitor.call
    call("POST /api/accounts", json={"name": "kim"})
    call("PUT /api/accounts", json={"name": "kim", "role": "viewer"})
    call("POST /api/accounts/password?name=kim")
    call("POST /api/accounts/token?name=kim")
    call("DELETE /api/accounts?name=kim")
    for old, new in (PASSWORDS, PASSWORDS[::-1]):
        call("POST /account", data={"old": old, "new": new, "again": new})
    call("POST /logout")


def _fill(store: Store, size: float) -> dict[str, object]:
    """Fills a new store, and gives the values that the calls name."""
    since = _record(store, size * RECORDED_HOURS)
    until = since + timedelta(minutes=1)
    bare = {"shot": None, "box": None, "vector": None, "clip_start": None, "clip_end": None, "segmented": False}
    rows = [row | bare for row in event_rows(round(size * EVENTS))]
    phones = [row for row in rows if row["kind"] == "phone" and row["verdict"] != "unreviewed"]
    for row, vector in zip(phones, _vectors(len(phones)), strict=True):
        row["vector"] = vector
    pictured = phones[:: min(10, max(1, len(phones) // 100))]
    for row in pictured:
        row |= {"shot": 1, "box": [100, 20, 140, 140]}
    chosen = next(row for row in pictured[len(pictured) // 2 :] if row["camera"] == CAMERAS[0])
    chosen |= {"clip_start": since, "clip_end": until, "segmented": True}
    add_events(store, rows)
    add_pictures(store, pictured)
    _add_verdicts(store, rows)
    _add_people(store, rows)
    accounts.add(store, "admin", PASSWORDS[0], "admin")
    with store.session() as session:
        others = [{"name": f"guard-{number}", "password_hash": ""} for number in range(round(size * ACCOUNTS))]
        session.execute(insert(Account), others)
        if store.url:  # PostgreSQL does this by itself as a store grows.
            session.execute(text("ANALYZE"))
    return {
        "person_id": 1,
        "event_id": int(chosen["key"]) + 1,
        "camera_id": cameras.known(store, adding=CAMERAS)[CAMERAS[0]].id,
        "since": f"{since:%Y-%m-%dT%H:%M:%S}",
        "until": f"{until:%Y-%m-%dT%H:%M:%S}",
        "oldest": f"{round(rows[100]['start'].timestamp() * 1000)}_101",
    }


def _vectors(count: int) -> np.ndarray:
    """They are about as like each other as the verifier's vectors of one room."""
    vectors = 1 + np.random.default_rng(0).normal(0, 0.4, (count, DIMENSIONS)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _add_verdicts(store: Store, rows: Sequence[dict[str, Any]]) -> None:
    """Stores what the reviewing of these events would have left behind."""
    kept = defaultdict(list)
    for number, row in enumerate(rows, start=1):
        about = {name: row[name] for name in ("camera", "kind", "verdict", "score", "vector")}
        kept[row["verdict"], row["camera"], row["kind"]].append(about | {"event_id": number})
    confirmed = [row for key, group in kept.items() if key[0] == "confirmed" for row in group]
    dismissed = [row for key, group in kept.items() if key[0] == "dismissed" for row in group[-MAX_DISMISSALS:]]
    corrections = [row | {"account": "admin"} for row in dismissed if row["vector"] is not None]
    with store.session() as session:
        session.execute(insert(StoredVerdict.__table__), [*confirmed, *dismissed])
        session.execute(insert(StoredCorrection), corrections)


def _add_people(store: Store, rows: Sequence[dict[str, Any]]) -> None:
    """Indexes one person for each event."""
    vectors = cycle(packed(each).tobytes() for each in _vectors(1000))
    about = {"track_id": 1, "box": [0.3, 0.1, 0.5, 0.8]}
    people = [
        about | {"event_id": number, "camera": row["camera"], "time": row["start"], "vector": next(vectors)}
        for number, row in enumerate(rows, start=1)
    ]
    with store.session() as session:
        session.execute(insert(IndexedPerson), people)
        session.execute(update(StoredEvent).values(indexed_shot=1))
        session.add(PersonPicture(person_id=1, jpeg=jpeg(street()[0])))


def _record(store: Store, hours: float) -> datetime:
    """Gives the first camera a recording until now, and returns the start of a segment in the middle of it."""
    image = np.ascontiguousarray(street()[0][:48, :64])
    encoder = Encoder(size_of(image), FPS, SEGMENT_SECONDS, threads=1)
    packets = [encoder.encode(image, number / FPS) for number in range(round(FPS * SEGMENT_SECONDS))]
    model = Segment(0, store.folder / "model.jsonl")
    model.append(packets, packets[0].format)
    ended = int(now().timestamp()) - 60
    starts = range(ended - round(3600 * hours), ended, round(SEGMENT_SECONDS))
    contents = {path.suffix: path.read_bytes() for path in (model.index, model.video)}
    for start in starts:
        segment = Segment.at(store, CAMERAS[0], start)
        segment.index.parent.mkdir(parents=True, exist_ok=True)
        for path in (segment.index, segment.video):
            path.write_bytes(contents[path.suffix])
            os.utime(path, (start, start))
    return datetime.fromtimestamp(starts[len(starts) // 2], UTC)


def _seconds_of_children(server: psutil.Process | None) -> dict[int, float]:
    """Gives the processor time of each of a server's processes. Only Linux tells it finely enough."""
    seconds = {}
    for child in server.children() if server else ():
        with suppress(OSError):
            seconds[child.pid] = int(Path(f"/proc/{child.pid}/schedstat").read_text().split()[0]) / 1e9
    return seconds
