"""The API and the pages, over results that `watch` made."""

import io
import json
import re
import shutil
import zipfile
from datetime import timedelta
from html import unescape
from zoneinfo import ZoneInfo

import av
import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient
from footage import demo_frames, events_in, played, write_video
from markupsafe import escape
from PIL import Image
from records import add_event

from sitewatch.cli import app
from sitewatch.config.site import Site
from sitewatch.files.images import jpeg
from sitewatch.inference.torch_weights import start_from
from sitewatch.service.service import Service
from sitewatch.store import accounts
from sitewatch.store.database import Store
from sitewatch.store.schema import now
from sitewatch.training.corpus import read_corpus
from sitewatch.training.recipe import read_recipe
from sitewatch.web import create_app

HOSTILE = '<img src=x onerror="alert(1)">'
SITE = {"timezone": "Asia/Tokyo", "cameras": {"yard": {"zones": {HOSTILE: [[0, 0], [1, 0], [1, 1], [0, 1]]}}}}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    (folder / "site.yaml").write_text(json.dumps(SITE))
    clip = write_video(folder / "yard.mp4", demo_frames(30)[::2], fps=5)
    arguments = ["watch", clip, "--site", folder / "site.yaml", "--out", folder, "--recorded", "2026-03-01 21:00:00"]
    assert app([*map(str, arguments)], standalone_mode=False) == 0
    return folder


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "sitewatch-data")


@pytest.fixture
def stranger(store, results):
    service = Service(Site.load(results / "site.yaml"), store, "http://testserver")
    accounts.add(store, "ann", "correct horse", "admin")
    return TestClient(create_app(service), follow_redirects=False)


@pytest.fixture
def ann(stranger, cli, results):
    assert cli("import", results).status == 0
    return TestClient(stranger.app, headers={"Authorization": f"Bearer {cli('account', 'token', 'Ann').out.strip()}"})


def test_nothing_but_health_and_the_login_form_is_open(stranger, ann):
    api = [(method, path) for path, methods in stranger.app.openapi()["paths"].items() for method in methods]
    pages = ["/", "/events/1", "/live", "/cameras/1", "/trends", "/learning", "/log", "/docs", "/account", "/login"]
    calls = [*api, *(("get", path) for path in [*pages, "/openapi.json", "/static/api.js"]), ("post", "/account")]
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        replies = {call: stranger.request(call[0], re.sub(r"{\w+}", "1", call[1]), headers=headers) for call in calls}
        assert {path for (_, path), reply in replies.items() if reply.status_code not in (303, 401)} == {
            "/healthz",
            "/login",
        }
    assert len(api) > 12
    assert [path for path in pages if ann.get(path).status_code != 200] == ["/cameras/1"]


def test_logging_in_and_out_and_too_many_guesses(stranger):
    def log_in(password, page="/trends", name="Ann "):
        return stranger.post("/login", params={"next": page}, data={"name": name, "password": password})

    assert stranger.get("/events/1?kind=zone").headers["location"] == "/login?next=%2Fevents%2F1%3Fkind%3Dzone"
    reply = log_in("correct horse")
    assert (reply.headers["location"], "httponly" in reply.headers["set-cookie"].lower()) == ("/trends", True)
    assert log_in("correct horse", "//elsewhere.example").headers["location"] == "/"
    cookies = dict(stranger.cookies)
    assert stranger.get("/api/events").status_code == 200
    stranger.post("/logout")
    assert TestClient(stranger.app, cookies=cookies).get("/api/events").status_code == 401
    assert [log_in("guess").status_code for _ in range(5)] == [401] * 5
    assert "Wait a minute" in log_in("correct horse").text
    assert HOSTILE not in log_in("guess", name=HOSTILE).text


def test_a_printed_first_password_opens_no_page_until_it_is_changed(stranger, store):
    accounts.add(store, "admin", "from the journal", must_change=True)
    stranger.post("/login", data={"name": "admin", "password": "from the journal"})
    assert {stranger.get(page).headers.get("location") for page in ("/", "/live", "/log")} == {"/account"}
    form = dict.fromkeys(("old", "new", "again"), "from the journal")
    assert "the same as the present one" in stranger.post("/account", data=form).text
    stranger.post("/account", data=form | dict.fromkeys(("new", "again"), "battery staple"))
    assert stranger.get("/").status_code == 200


def test_changing_a_password_needs_the_old_one(ann, store):
    form = {"old": "wrong", "new": "battery staple", "again": "battery staple"}
    assert "Wrong name or password" in ann.post("/account", data=form).text
    ann.post("/account", data=form | {"old": "correct horse"})
    assert (accounts.password_fits(store, "ann", "battery staple"), ann.get("/api/events").status_code) == (True, 401)


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("patch", "/api/events/1", {"Origin": "http://testserver"}, 200),
        ("patch", "/api/events/1", {"Origin": "http://elsewhere.example"}, 403),
        ("patch", "/api/events/1", {"Origin": "http://testserver:81"}, 403),
        ("post", "/login", {"Origin": "null"}, 403),
        ("get", "/api/events/1/picture", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
        ("get", "/api/export?id=1", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ("get", "/events/1", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_another_site_may_link_to_a_page_and_do_nothing_else(ann, method, path, headers, status):
    assert ann.request(method, path, headers=headers, json={}).status_code == status


def test_bad_requests_get_a_cause_and_change_nothing(ann):
    queries = ["limit=0", "after=x", "verdict=maybe", "since=0001-01-01T00:00:00%2B09:00", "camera=%00", "kinds=zone"]
    paths = [f"/api/events?{query}" for query in queries] + ["/api/events/99999999999999999999", "/api/events/a.jpg"]
    assert {path: ann.get(path).status_code for path in paths} == dict.fromkeys(paths, 422)
    assert [ann.get(path).status_code for path in ("/api/events/999/clip", "/api/export?id=1&id=999")] == [404, 404]
    reviews = {"verdict": "maybe"}, {"note": "\0"}, {"note": "\ud800"}, {"reason": "x"}, {"note": "x" * 300_000}
    replies = [
        ann.patch("/api/events/1", content=json.dumps(each), headers={"Content-Type": "application/json"})
        for each in reviews
    ]
    assert [reply.status_code for reply in replies] == [422, 422, 422, 422, 413]
    assert ann.get("/api/events/1").json()["note"] == ""


def test_imported_results_can_be_filtered_paged_played_and_imported_again(ann, cli, results):
    count = len(events_in(results / "yard"))
    ann.patch("/api/events/1", json={"verdict": "confirmed"})
    assert cli("import", results).out == f"yard: 0 of {count} events were new\n"
    first = ann.get("/api/events?limit=1&camera=yard&kind=&since=2026-03-01T21:00&until=2026-03-01T12:01Z").json()
    rest = ann.get("/api/events", params={"after": first["next"]}).json()
    assert (sorted(event["id"] for event in first["events"] + rest["events"]), rest["next"]) == (
        list(range(1, count + 1)),
        None,
    )
    (event,) = ann.get("/api/events?verdict=confirmed").json()["events"]
    assert (event["id"], event["start"][:18], event["verdict_by"]) == (1, "2026-03-01T12:00:0", "ann")
    assert len(played(io.BytesIO(ann.get("/api/events/1/clip").content))) == 15
    assert ann.get("/api/events/1/clip", headers={"Range": "bytes=4-7"}).content == b"ftyp"
    assert Image.open(io.BytesIO(ann.get("/api/events/1/thumbnail").content)).size == (400, 300)


def test_users_text_stays_text_and_views_verdicts_and_exports_are_logged(ann, store):
    add_event(
        store, camera=HOSTILE, rule=HOSTILE, rule_id="zone", start=now() - timedelta(minutes=1), verdict="dismissed"
    )
    ann.get("/api/events/1/picture")
    ann.get("/api/events/1/clip")
    ann.patch("/api/events/1", json={"verdict": "dismissed", "note": f"</textarea>{HOSTILE}", "held": True})
    ann.get("/api/export?id=1")
    entries = ann.get("/api/log?event_id=1").json()
    assert [(entry["account"], entry["action"]) for entry in reversed(entries)] == [
        ("ann", action) for action in ("view", "verdict", "note", "hold", "export")
    ]
    for path in ("/", "/events/1", "/trends", "/log", f"/?camera={HOSTILE}"):
        page = ann.get(path).text
        assert ("<img src=x" in page, "&lt;img src=x" in page) == (False, True), path
    assert ">100%</td>" in ann.get("/trends").text


def test_crossings_are_totalled_by_local_hour_and_direction_without_the_dismissed(stranger, ann, store):
    stranger.app.state.service.timezone = ZoneInfo("Asia/Kolkata")
    for minutes, direction, verdict in [
        (0, "left", "confirmed"),
        (29, "left", "unreviewed"),
        (31, "left", "unreviewed"),
    ]:
        add_event(store, minutes, kind="line", details={"line": "door", "direction": direction}, verdict=verdict)
    for verdict in ("unreviewed", "dismissed"):
        add_event(store, 5, kind="line", details={"line": "door", "direction": "right"}, verdict=verdict)
    rows = ann.get("/api/counts?since=2026-03-01T00:00Z").json()
    assert [(row["hour"][11:], row["line"], row["direction"], row["count"]) for row in rows] == [
        ("17:00:00+05:30", "door", "left", 2),
        ("17:00:00+05:30", "door", "right", 1),
        ("18:00:00+05:30", "door", "left", 1),
    ]
    add_event(store, kind="line", details={"line": HOSTILE, "direction": "up"}, start=now())
    assert f'{escape(HOSTILE)}, up</td><td data-label="All"><strong>1</strong>' in ann.get("/trends").text


def test_trends_keep_an_edited_rules_history_together(ann, store):
    for rule in ("smoke", "smoke, cooldown 60 s"):
        add_event(store, kind="smoke", rule=rule, rule_id="smoke", start=now(), verdict="dismissed")
    ((rule, link, count),) = re.findall(
        r'>(smoke[^<]*)</a></td>\s*<td[^>]*><a href="/(.*?)">(\d+)', ann.get("/trends").text
    )
    assert (rule, count, ann.get(f"/api/event-count{unescape(link)}").text) == ("smoke, cooldown 60 s", "2", "2")


def test_importing_again_with_a_corrected_time_moves_the_events_and_keeps_their_verdicts(ann, cli, results, tmp_path):
    ann.patch("/api/events/1", json={"verdict": "confirmed"})
    before = ann.get("/api/events").json()["events"]
    shutil.copytree(results / "yard", tmp_path / "again")
    facts = tmp_path / "again/run.json"
    facts.write_text(facts.read_text().replace("2026-03-01T21", "2026-03-01T19"))
    assert cli("import", "again").out.startswith("yard: 0 of")
    after = ann.get("/api/events").json()["events"]
    times = {"start", "end", "peak", "clip_start", "clip_end"}
    assert after == [
        {
            name: value.replace("T12:", "T10:").replace("T11:", "T09:") if name in times else value
            for name, value in each.items()
        }
        for each in before
    ]
    assert (after != before, ann.get("/api/events/1/clip").status_code) == (True, 200)


def test_the_api_describes_each_kinds_parameters(ann):
    kinds = {kind["name"]: kind for kind in ann.get("/api/kinds").json()}
    assert (kinds["smoke"]["title"], kinds["line"]["drawn_as"]) == ("Smoking", "line")
    assert kinds["crowd"]["parameters"]["required"] == ["kind", "people"]


def test_an_export_verifies_until_it_is_tampered_with(ann, cli, tmp_path):
    (tmp_path / "a.zip").write_bytes(ann.get("/api/export?id=1&id=2").content)
    digest = cli("verify", "a.zip").out.split()[-1]
    assert ann.get("/api/log").json()[0]["detail"] == f"manifest {digest}"
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert files["event-2/clip.mp4"] == ann.get("/api/events/2/clip").content
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for name, content in (files | {"event-1/plain.jpg": b"other", "extra.txt": b""}).items():
            if name != "event-2/clip.mp4":
                archive.writestr(name, content)
    ran = cli("verify", "b.zip")
    faults = "event-2/clip.mp4 is missing; extra.txt was added; event-1/plain.jpg was changed"
    assert (ran.status, ran.err) == (1, f"error: b.zip: {faults}\n")
    (tmp_path / "c.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:5000])
    assert cli("verify", "c.zip").err == "error: c.zip: not a zip file, or a damaged one\n"


def test_a_blurred_export_blurs_the_top_of_every_box_on_every_frame(ann):
    def frames(content):
        with av.open(io.BytesIO(content)) as video:
            return [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]

    def detail(image, box):
        x1, y1, x2, y2 = (np.array(box) * (768, 576, 768, 576)).astype(int)
        return np.abs(cv2.Laplacian(image, cv2.CV_32F)[y1 : y1 + (y2 - y1) // 4, x1:x2]).mean()

    clear, blurred = (zipfile.ZipFile(io.BytesIO(ann.get(f"/api/export?id=1&blur={on}").content)) for on in (0, 1))
    people = ann.get("/api/events/1/frames").json()["people"]
    assert "missed is not blurred" in json.loads(blurred.read("export.json"))["blurred"]
    shares = []
    for before, after, boxes in zip(
        *(frames(each.read("event-1/clip.mp4")) for each in (clear, blurred)), people, strict=True
    ):
        shares += [detail(after, box[1:]) / detail(before, box[1:]) for box in boxes]
        assert detail(after, (0, 0, 0.2, 0.4)) > 0.6 * detail(before, (0, 0, 0.2, 0.4))
    box = np.divide(ann.get("/api/events/1").json()["box"], (768, 576, 768, 576))
    for name in ("picture", "plain"):
        before, after = (
            np.asarray(Image.open(each.open(f"event-1/{name}.jpg")).convert("L")) for each in (clear, blurred)
        )
        shares.append(detail(after, box) / detail(before, box))
    assert (len(shares) > 30, max(shares) < 0.4) == (True, True), max(shares)


def test_verdicts_become_a_data_set_with_dismissals_as_hard_negatives(ann, store, street, tmp_path):
    add_event(store, kind="drink", verdict="confirmed", picture=jpeg(street[0]), box=[100, 100, 200, 400])
    refusal = ann.get("/api/dataset").json()["detail"]
    assert "too few verdicts to validate a model" in refusal
    assert "drink has 1 and 0" in refusal
    for kind, verdict in [
        ("phone", "confirmed"),
        ("phone", "dismissed"),
        ("smoke", "dismissed"),
        ("drink", "unreviewed"),
    ] * 25:
        add_event(store, kind=kind, verdict=verdict, picture=jpeg(street[0]), box=[100, 100, 200, 400])
    (tmp_path / "verdicts.zip").write_bytes(ann.get("/api/dataset").content)
    shutil.unpack_archive(tmp_path / "verdicts.zip", tmp_path / "verdicts")
    recipe = read_recipe(tmp_path / "verdicts/recipe.yaml")
    corpus = read_corpus(recipe)
    said = sorted(str(example.truth.presence.tolist()) for example in corpus.train + corpus.val)
    assert recipe.classes == ("drink", "face", "phone", "smoke")
    assert said == [
        "[1.0, nan, nan, nan]",
        *["[nan, nan, 0.0, nan]"] * 25,
        *["[nan, nan, 1.0, nan]"] * 25,
        *["[nan, nan, nan, 0.0]"] * 25,
    ]
    assert corpus.train[0].size == (164, 181)
    start_from(recipe.start_from, recipe.network.build(4), recipe.classes)


def test_what_is_learned_from_a_dismissal_is_shown_and_can_be_undone(ann, store):
    alike = {"kind": "phone", "score": 0.5, "threshold": 0.4, "vector": np.eye(768)[0], "camera": "yard"}
    dismissed = add_event(store, **alike)
    ann.patch(f"/api/events/{dismissed.id}", json={"verdict": "dismissed"})
    silenced = add_event(store, **alike)
    listed = (ann.get(f"/api/events?kind=phone{more}").json()["events"] for more in ("", "&silenced=true"))
    assert [[event["id"] for event in events] for events in listed] == [[dismissed.id], [silenced.id]]
    assert "1 dismissed, 0 confirmed" in ann.get("/learning").text
    (correction,) = ann.get("/api/corrections").json()
    assert ann.delete(f"/api/corrections/{correction['id']}").json()["state"] == "undone"
    assert not add_event(store, **alike).silenced

    ann.patch(f"/api/events/{silenced.id}", json={"verdict": "confirmed"})
    replies = [
        ann.post("/api/corrections", json={"camera": camera, "kind": "phone", "threshold": threshold})
        for camera, threshold in (("yard", 0.6), ("yard", 0.45), ("nowhere", 0.45))
    ]
    assert [reply.status_code for reply in replies] == [409, 201, 404]


def test_commands_that_need_a_store_do_not_invent_one(cli):
    ran = cli("account", "add", "bo", "--data", "elsewhere")
    assert (ran.status, "holds no database" in ran.err) == (2, True)
