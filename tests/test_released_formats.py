"""Everything that version 0.1.0 stored must open whole.

`released/0.1.0.zip` was written by that version, from the demo clip and the toy shapes. Its `expected.json` holds what
that version itself read back. Never make it again with a later version; add another file beside it.
"""

import io
import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from footage import demo_frames, played, write_video
from PIL import Image
from programs import Service, Webhook, eventually
from shapes import picture, write_shapes
from sqlalchemy import MetaData, text

import sitewatch
from sitewatch.evaluation.replay import replay
from sitewatch.evidence.indexing import people_in_picture, subjects_of
from sitewatch.runs.reading import StoredRun
from sitewatch.store import events, people
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.migrations import migrate


@pytest.fixture
def expected(tmp_path):
    """Unpacks the files into the test's folder."""
    shutil.unpack_archive(Path(__file__).parent / "released/0.1.0.zip", tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


def copy_into_postgres(sqlite_file, url):
    """Makes the tables of version 1 there, and fills them with the SQLite file's rows."""
    source, target = Store(sqlite_file.parent), Store(sqlite_file.parent, url)
    with closing(source), closing(target), target.session() as session, source.session() as original:
        migrate(session.connection(), "1")
        ours, theirs = MetaData(), MetaData()
        ours.reflect(session.connection())
        theirs.reflect(original.connection())
        for table in (table for table in ours.sorted_tables if table.name != "alembic_version"):
            if rows := original.execute(theirs.tables[table.name].select()).mappings().all():
                session.execute(table.insert(), [dict(row) for row in rows])
                if "id" in table.c:
                    session.execute(text(f"SELECT setval('{table.name}_id_seq', max(id)) FROM {table.name}"))
    sqlite_file.unlink()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_store_and_its_site_file(expected, tmp_path, request, cli, street_clip, database):
    site = yaml.safe_load((tmp_path / "site.yaml").read_text())
    if database == "postgres":
        site["database"] = request.getfixturevalue("postgres").new_database()
        copy_into_postgres(tmp_path / "sitewatch-data/sitewatch.db", site["database"])
    shutil.copy(street_clip, tmp_path / "yard.mp4")
    with (
        Webhook() as hook,
        closing(service := Service(tmp_path, site | {"notify": [site["notify"][0] | {"url": hook.url}]})),
    ):
        assert cli("import", "results/yard", "--camera", "archive", "--site", "site.yaml").out.startswith(
            "archive: 0 of 1"
        )
        service.start()
        assert service.client.post("/login", data={"name": "ann", "password": "correct horse"}).status_code == 303
        service.client.cookies.clear()
        service.client.headers["Authorization"] = f"Bearer {expected['token']}"
        logged = [{name: entry[name] for name in expected["log"][0]} for entry in service.get("/api/log").json()]
        assert [entry for entry in expected["log"] if entry not in logged] == []
        assert {account["role"] for account in service.get("/api/accounts").json()} == {"admin"}

        for before in expected["events"]:
            api = f"/api/events/{before['id']}"
            now = service.get(api).json()
            assert ({name: now[name] for name in before}, now["rule_id"]) == (before, f"{now['kind']}:{now['zone']}")
            assert len(played(io.BytesIO(service.get(f"{api}/clip").content))) == expected["frames"][str(now["id"])]
            assert Image.open(io.BytesIO(service.get(f"{api}/picture", plain=True).content)).size == (384, 224)
            assert service.get(f"/events/{now['id']}").text.count(now["reason"]) > 0
        assert sorted(event["verdict"] for event in expected["events"])[:2] == ["confirmed", "dismissed"]

        drawings = service.get("/api/cameras/1/drawings").json()
        assert [(each["name"], [rule["kind"] for rule in each["rules"]]) for each in drawings] == [
            ("road", ["zone", "smoke"]),
            ("door", []),
        ]
        blocks = service.get("/cameras/1").text.split('class="shape"')[1:]
        shapes = {re.search("<strong>(.*?)<", each)[1]: re.sub("<.*?>", "", each) for each in blocks}
        assert ("Smoking, 8-18" in shapes["road"], "Loitering, for 4 s, 0-24 Asia/Tokyo" in shapes["path"]) == (
            True,
            True,
        )
        eventually(lambda: {event["id"] for event in expected["events"]} <= {each["id"] for each in hook.taken})


def test_the_people_of_its_events_are_indexed(expected, tmp_path):
    with closing(Store.open(tmp_path / "sitewatch-data")) as store:
        assert people.unindexed_events(store, None) == len(list(tmp_path.glob("sitewatch-data/evidence/*/*/plain-*")))
        event = people.next_unindexed_event(store)
        people.add_of_event(
            store, event, people_in_picture(EvidenceFiles(store, event).plain, event.peak, subjects_of(event))
        )
        assert [each.track_id for each in people.of_event(store, event.id)] == event.track_ids != []
        assert people.next_unindexed_event(store).id < event.id


def test_a_motion_file(expected, tmp_path):
    clip = write_video(tmp_path / "yard.mp4", [cv2.resize(f[100:436, 150:726], (384, 224)) for f in demo_frames(20)])
    results = list(sitewatch.watch(clip, motion=tmp_path / "yard.motion"))
    assert {result.motion.threshold for result in results} == {expected["motion threshold"]}
    assert 0 < max(result.motion.score for result in results) < expected["motion threshold"]
    assert [note for result in results for note in result.notes] == []


@pytest.mark.parametrize("name", ["yard", "close"])
def test_results_are_replayed_as_they_were(expected, tmp_path, name):
    then = expected["replayed"][name]
    (events,) = replay(StoredRun(tmp_path / "results" / name), then["thresholds"])
    assert [event.kind for event in events] == [kind for kind, _, _ in then["events"]]
    assert [[event.start, event.end] for event in events] == [
        pytest.approx(each[1:], abs=0.5) for each in then["events"]
    ]


def test_results_are_imported_with_their_evidence(expected, cli, tmp_path):
    assert cli("import", "results/yard", "--data", "new").out == "yard: 1 of 1 events were new\n"
    with closing(Store.open(tmp_path / "new")) as store:
        event = events.by_id(store, 1)
        assert (event.rule_id, f"{event.start:%F %R}", event.size) == ("zone:path", "2026-01-31 22:00", [384, 224])
        assert len(played(EvidenceFiles(store, event).clip)) == 35


def test_an_export(expected, cli):
    manifest = next(entry["detail"] for entry in expected["log"] if entry["action"] == "export")
    assert cli("verify", "export.zip").out.split()[-1] == manifest.split()[-1]


@pytest.mark.parametrize(("looks", "flags"), [("second look", []), ("alone", ["--no-second-look"])])
def test_a_model_with_its_own_second_look(expected, cli, looks, flags):
    (line,) = cli("detect", "shape.png", "--behaviours", "model.onnx", *flags).lines()
    assert line["behaviours"] == pytest.approx(expected["model"][looks], abs=0.03)


def test_a_checkpoint_resumes_where_it_stood(expected, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := tmp_path / "training")
    write_shapes(folder)
    rng = np.random.default_rng(1)
    for number in range(130):
        image, index, _ = picture(rng)
        (of_class := folder / "folders" / ("phone", "smoke")[index]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(of_class / f"{number}.png")
    before = (folder / "run/history.jsonl").read_text()
    ran = cli("train", "recipe.yaml", "--out", "run", "--epochs", 7)
    assert (ran.status, "78 steps done" in ran.out) == (0, True), ran.err
    history = (folder / "run/history.jsonl").read_text()
    last, resumed = map(json.loads, history.splitlines()[-2:])
    assert (history.startswith(before), resumed["epoch"]) == (True, 7)
    assert resumed["loss box"] < 1.3 * last["loss box"]
