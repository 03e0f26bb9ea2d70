"""Search on the page and in the API, and trying a phrase, on a street where one person wears red."""

import io
import json
import os
import threading
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
import uvicorn
from fastapi.testclient import TestClient
from footage import write_video
from PIL import Image
from playwright.sync_api import expect
from programs import Waiting, eventually, free_port
from records import add_event
from sqlalchemy import func, select

from sitewatch.analysis.result import FrameResult
from sitewatch.config.site import Site
from sitewatch.core.footage import Snapshot, people_in
from sitewatch.core.frame import Frame
from sitewatch.core.progress import Progress
from sitewatch.core.scene import Scene, Track
from sitewatch.evidence.backup import back_up, restore
from sitewatch.files.images import jpeg
from sitewatch.inference.text_encoder_files import FETCHING, FOLDER_VARIABLE
from sitewatch.retrieval.ranking import packed
from sitewatch.service import indexer, text_encoder_loader
from sitewatch.service.housekeeping import Housekeeping, Policy
from sitewatch.service.messages import Status
from sitewatch.service.recorder import Recorder
from sitewatch.service.service import Service
from sitewatch.service.verifier_process import VerifierProcess
from sitewatch.store import accounts, cameras, events, people, retention, segments
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.people_search import PeopleSearch, Scope
from sitewatch.store.schema import IndexedPerson, PersonPicture, now
from sitewatch.web import create_app

RED = "a person in a red jacket"
SIZE = 768, 576
BOXES = {1: (305, 186, 333, 266), 2: (613, 273, 642, 375)}
"""On the street's eleventh frame, person 1 wears red and person 2 black."""


def running(folder):
    site = Site.load(folder / "site.yaml", store_folder=folder / "data")
    return Service(site, Store.open(folder / "data"), "http://127.0.0.1", cluster=Waiting).running()


def client(service, name, role="reviewer", among=None):
    if name not in accounts.names(service.store):
        accounts.add(service.store, name, "correct horse", role, among)
    token = accounts.issue(service.store, name, None)
    return TestClient(create_app(service), headers={"Authorization": f"Bearer {token}"})


def record(service, image, began):
    (config,) = (each.config for each in service.supervisors.values() if each.config.camera.record)
    recorder = Recorder(config, service.store, {})
    tracks = tuple(Track(track_id, box, 0.9) for track_id, box in BOXES.items())
    for time in range(14):
        scene = Scene(time, SIZE, tracks, wall_clock=began + timedelta(seconds=time))
        recorder.add(FrameResult(Frame(time, time, SIZE, image.view), scene), config)
    recorder.close()
    for segment in segments.all_of(service.store, "yard"):
        os.utime(segment.index, (0, 0))


@pytest.fixture(scope="module")
def service(tmp_path_factory, street, text_encoder):
    """The yard has recorded both people, and the vault has an event of each."""
    folder = tmp_path_factory.mktemp("site")
    write_video(folder / "still.mp4", [np.zeros((48, 64, 3), np.uint8)] * 2)
    site = {"yard": {"source": "still.mp4", "record": {"hours": 1}}, "vault": {"source": "still.mp4"}}
    (folder / "site.yaml").write_text(json.dumps({"cameras": site, "timezone": "UTC"}))
    with pytest.MonkeyPatch.context() as patch:  # The other tests leave no time to spare.
        patch.setattr(indexer, "VerifierProcess", lambda in_spare_time: VerifierProcess(in_spare_time=False))
        patch.setattr(indexer, "POLL_SECONDS", 0.2)
        with running(folder) as service:
            record(service, street[10], now().replace(microsecond=0) - timedelta(minutes=5))
            everyone = people_in(list(BOXES), list(BOXES.values()), SIZE)
            for track_id in BOXES:
                event = add_event(service.store, camera="vault", track_ids=[track_id])
                picture = jpeg(street[10])
                EvidenceFiles(service.store, event).add_snapshot(
                    Snapshot(now(), picture, picture, SIZE, None, everyone)
                )
            eventually(
                lambda: not (people.unindexed_events(service.store, None) or service.indexer.waiting_since(None))
            )
            yield service


def found(visitor, **query):
    hits = visitor.get("/api/search", params=query).raise_for_status().json()["hits"]
    return [(hit["camera"], hit["track_id"]) for hit in hits], hits


def test_words_and_examples_find_people_in_events_and_recordings(service):
    ann = client(service, "ann")
    assert [track_id for _, track_id in found(ann, words=RED)[0]] == [1, 1, 2, 2]
    who, (first, second) = found(ann, words=RED, within="recordings")
    assert who == [("yard", 1), ("yard", 2)]
    assert "<video" in ann.get(first["page"]).text
    red, _, blue = np.array(Image.open(io.BytesIO(ann.get(f"/api/people/{first['id']}/picture").content)), int).T
    assert (red - blue > 100).mean() > 0.05
    assert found(ann, like=second["id"], camera="vault")[0] == [("vault", 2), ("vault", 1)]
    assert found(ann, like_event=1, within="recordings")[0] == [("yard", 1), ("yard", 2)]
    assert found(ann, words=RED, since=(now() + timedelta(minutes=1)).isoformat())[0] == []
    assert "/search?like_event=1" in ann.get("/events/1").text
    wrong = [{}, {"words": " "}, {"words": "x" * 301}, {"words": RED, "like": 1}, {"like": 999}]
    assert [ann.get("/api/search", params=each).status_code for each in wrong] == [422, 422, 422, 422, 404]


def test_searches_are_logged_and_keep_to_an_accounts_cameras(service):
    guard = client(service, "guard", among=["yard"])
    _, (of_vault, _) = found(client(service, "ann"), words=RED, camera="vault")
    assert {camera for camera, _ in found(guard, words=RED)[0]} == {"yard"}
    assert found(guard, words=RED, camera="vault")[0] == []
    hidden = f"/api/search?like={of_vault['id']}", "/api/search?like_event=1", f"/api/people/{of_vault['id']}/picture"
    assert [guard.get(path).status_code for path in hidden] == [404] * 3
    page = guard.get("/search", params={"words": "<b>red"}).text
    assert ("vault" in page, "<b>red" in page, page.count("More like this one")) == (False, False, 2)
    logged = client(service, "ann").get("/api/log", params={"account": "guard", "action": "search"}).json()
    assert [each["detail"] for each in logged] == ['"<b>red"', f'"{RED}", on vault', f'"{RED}"']


def test_a_download_is_reported_and_holds_up_no_request(service, monkeypatch):
    def fetching(report):
        report(Progress(FETCHING, 2, 5))
        arrived.wait()

    arrived = threading.Event()
    monkeypatch.setattr(text_encoder_loader, "load_text_encoder", fetching)
    monkeypatch.setattr(text_encoder_loader, "local_folder", lambda: None)
    monkeypatch.setattr(text_encoder_loader, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(service, "text_encoder", text_encoder_loader.TextEncoderLoader())
    admin = client(service, "admin", "admin")
    rules = [{"kind": "phrase", "name": "ladder", "text": "a person on a ladder"}]
    replies = [
        admin.get("/search", params={"words": RED}),
        admin.post("/api/phrase-trials", json={"text": RED}),
        admin.post("/api/cameras/1/drawings", json={"kind": "picture", "name": "all", "points": [], "rules": rules}),
    ]
    assert [(each.status_code, "(813 MB): 40%" in each.text) for each in replies] == [(503, True)] * 3
    assert found(admin, like_event=1)[0]
    arrived.set()
    eventually(lambda: admin.get("/search", params={"words": RED}).status_code == 200)


@pytest.fixture
def page(service, new_page):
    """An admin's browser."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    server = uvicorn.Server(uvicorn.Config(create_app(service), port=port, log_level="error"))
    threading.Thread(target=server.run, daemon=True).start()
    eventually(lambda: server.started)
    yield new_page(
        base_url=url, extra_http_headers={"Authorization": client(service, "admin", "admin").headers["Authorization"]}
    )
    server.should_exit = True


def test_a_phrase_is_tried_saved_and_edited_and_then_needs_no_text_encoder(service, page, tmp_path, monkeypatch):
    page.goto("/cameras/1")
    page.get_by_role("button", name="Edit Whole picture").click()
    page.get_by_label("Kind of rule").select_option("phrase")
    page.get_by_role("button", name="Add the rule").click()
    rule = page.locator(".rule")
    rule.get_by_text("More", exact=True).click()
    for label, value in {"Name": "coat", "Threshold": "0.3", "What to look for": RED}.items():
        rule.get_by_label(label).fill(value)
    rule.get_by_label("What to look for").blur()
    expect(rule.get_by_role("status")).to_contain_text("Of the 2 closest people in stored events, 1 would pass")
    expect(rule.locator(".passes")).to_have_attribute("href", "/events/1")
    expect(rule.locator(".cost")).to_contain_text("% of a core for each person")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Edit Whole picture").click()
    rule.get_by_label("Name").fill("red coat")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#shapes")).to_contain_text(f'red coat, "{RED}", threshold 0.3')

    page.get_by_role("link", name="Search").click()
    page.get_by_label("Describe someone").fill(RED)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="More like this one").last.click()
    expect(page.get_by_alt_text("The example")).to_be_visible()

    back_up(service.store, tmp_path / "all.zip")
    restore(tmp_path / "all.zip", tmp_path / "data", None)
    for name in ("site.yaml", "still.mp4"):
        (tmp_path / name).write_bytes((service.store.folder.parent / name).read_bytes())
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "nothing"))
    with running(tmp_path) as restored:
        admin = client(restored, "admin")
        assert any(RED in each.config.camera.sentence_vectors for each in restored.supervisors.values())
        add_event(restored.store, kind="red coat", reason="It is red")
        page = admin.get("/", params={"kind": "red coat"}).text
        assert ('<option value="red coat" selected>' in page, "It is red" in page) == (True, True)
        assert len(found(admin, like_event=1)[0]) == 4
        assert "fetch model.safetensors" in admin.get("/search", params={"words": "a hat"}).text


def test_indexing_waits_while_a_camera_is_behind_and_has_the_lowest_priority(service):
    (supervisor, _) = service.supervisors.values()
    supervisor.handle.script.put(Status("watching", shed=True))
    eventually(lambda: not service.indexer.has_time)
    supervisor.handle.script.put(Status("watching"))
    eventually(lambda: service.indexer.has_time)
    with closing(VerifierProcess(in_spare_time=True)) as process:
        assert process.run(os.nice, 0) == 19


def test_the_index_goes_with_its_picture_or_its_recording(store):
    def left():
        with store.session() as session:
            pictures = session.scalar(select(func.count()).select_from(PersonPicture))
            rows = set(session.scalars(select(IndexedPerson.track_id)))
        hits, searched = search.best(np.ones(768), Scope(), 99)
        assert pictures == searched == len(rows) and {hit.person.track_id for hit in hits} == rows
        return rows

    def someone(track_id):
        return [people.NewPerson(now(), track_id, [0, 0, 1, 1], packed(np.ones(768)).tobytes(), b"jpeg")]

    search = PeopleSearch(store)
    cameras.known(store, adding=["yard"])
    stored = [add_event(store, picture=b"jpeg") for _ in range(2)]
    for event in stored:
        people.add_of_event(store, event, someone(event.id))
    recorded = {hours: segments.Segment.at(store, "yard", now().timestamp() - 3600 * hours) for hours in (3, 4, 9)}
    for hours, segment in recorded.items():
        segment.index.parent.mkdir(parents=True)
        segment.index.touch()
        segment.video.touch()
        people.add_of_segment(store, "yard", segment, someone(hours))
    assert left() == {1, 2, 3, 4, 9}

    recorded[4].remove()
    Housekeeping(store, Policy(rolling={"yard": timedelta(hours=5)})).apply_retention()
    assert left() == {1, 2, 3}
    Housekeeping(store, Policy()).apply_retention()
    EvidenceFiles(store, stored[0]).remove()
    people.add_of_event(store, stored[0], someone(1))
    assert left() == {2}
    retention.forget_old_events(store, -timedelta(days=1))
    assert (left(), events.by_id(store, 2)) == (set(), None)
