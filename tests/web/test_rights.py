"""Roles, accounts that are limited to cameras, and changes that must not pass unnoticed."""

import csv
import io
import json
import re
from datetime import timedelta
from html import unescape

import numpy as np
import pytest
from fastapi.testclient import TestClient
from footage import write_video
from programs import Waiting, Webhook, eventually
from records import NOON, add_event

from sitewatch import assets
from sitewatch.config.site import Site
from sitewatch.files.images import jpeg
from sitewatch.service.messages import Degradation, Status
from sitewatch.service.service import Service
from sitewatch.store import accounts, cameras, events, outbox
from sitewatch.store.database import Store
from sitewatch.store.schema import now
from sitewatch.web import create_app, login, pages
from sitewatch.web.api import ROUTERS

ROLES = "metrics", "viewer", "reviewer", "admin"
SQUARE = [[0.1, 0.1], [0.5, 0.1], [0.5, 0.5], [0.1, 0.5]]
LEAST_ROLE = {
    "metrics": "GET /metrics; GET /healthz; GET /login; POST /login",
    "viewer": """GET /; GET /review; GET /events/1; GET /live; GET /cameras/1; GET /cameras/1/recording; GET /trends;
        GET /report; GET /report.csv; GET /learning; GET /log; GET /docs; GET /account; POST /account; POST /logout;
        GET /api/events; GET /api/event-count; GET /api/events/1; GET /api/events/1/picture; GET /api/events/1/clip;
        GET /api/events/1/thumbnail; GET /api/events/1/frames; GET /api/cameras; GET /api/cameras/1/picture;
        GET /api/cameras/1/placement; GET /api/cameras/1/drawings; GET /api/cameras/1/recording; GET /api/pauses;
        GET /api/cameras/1/recording/spans; GET /api/kinds; GET /api/counts; GET /api/corrections; GET /api/log;
        GET /api/suggestions; GET /api/problems; GET /api/status""",
    "reviewer": """PATCH /api/events; PATCH /api/events/1; POST /api/cameras/1/recording/holds; PUT /api/pauses;
        DELETE /api/pauses; GET /search; GET /api/search; GET /api/people/1/picture""",
}
"""Every route that is not listed here must be for admins alone."""


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def service(tmp_path, hook):
    write_video(tmp_path / "still.mp4", [np.zeros((48, 64, 3), np.uint8)] * 2)
    yard = {"title": "The yard", "source": "still.mp4", "zones": {"bay": SQUARE}}
    site = {"cameras": {"yard": yard, "vault": {"source": "still.mp4"}}, "notify": hook.url, "timezone": "UTC"}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    store = Store.open(tmp_path / "sitewatch-data")
    with Service(Site.load(tmp_path / "site.yaml"), store, "http://127.0.0.1", cluster=Waiting).running() as service:
        service.app = create_app(service)
        yield service


def client(service, role, among=None):
    accounts.add(service.store, role, "correct horse", role, among)
    headers = {"Authorization": f"Bearer {accounts.issue(service.store, role, None)}"}
    return TestClient(service.app, headers=headers, follow_redirects=False)


def routes():
    every = (route for router in (*ROUTERS, login.router, *pages.ROUTERS) for route in router.routes)
    return [(method, re.sub(r"{\w+}", "1", route.path)) for route in every for method in route.methods]


def test_every_route_with_every_role(service):
    add_event(service.store)
    least = {tuple(call.split()): role for role, calls in LEAST_ROLE.items() for call in calls.split(";")}
    assert least.keys() <= set(routes())
    for role in ROLES:
        visitor = client(service, role)
        replies = {call: visitor.request(*call).status_code for call in routes()}
        refused = {call for call in routes() if ROLES.index(role) < ROLES.index(least.get(call, "admin"))}
        assert {call for call, status in replies.items() if status == 403} == refused, role
        assert not {500, 401} & {status for (_, path), status in replies.items() if path != "/login"}
    stranger = TestClient(service.app, follow_redirects=False)
    opened = {path for method, path in routes() if stranger.request(method, path).status_code not in (303, 401)}
    assert opened == {"/healthz", "/login"}


def test_a_limited_account_learns_nothing_of_another_camera(service):
    picture = jpeg(np.zeros((48, 64, 3), np.uint8))
    about = {"rule": "line", "rule_id": "line", "kind": "line", "score": 0.5, "threshold": 0.3, "vector": np.ones(768)}
    recent = {"start": (moment := now()), "end": moment}
    for name in ("vault", "yard"):
        add_event(service.store, camera=name, picture=picture, reason=f"In the {name}", **about, **recent)
    admin, guard = client(service, "admin"), client(service, "reviewer", ["yard"])
    admin.patch("/api/events/1", json={"verdict": "dismissed", "note": "vault"}).raise_for_status()
    admin.put("/api/pauses", json={"kind": "disarmed", "camera": "vault"}).raise_for_status()
    vault = next(each["id"] for each in admin.get("/api/cameras").json() if each["name"] == "vault")

    for method, path in routes():
        path = re.sub(r"(?<=cameras/)1|(?<=camera/)1", str(vault), path)
        reply = guard.request(method, path)
        assert "vault" not in reply.text, path
        assert reply.status_code in (403, 404) or not re.search(r"/\d", path), path
    assert guard.patch("/api/events", json=[{"id": 1, "verdict": "confirmed"}]).status_code == 404
    assert guard.get("/api/events", params={"camera": "vault"}).json()["events"] == []
    snoozes = [{"kind": "snoozed", "minutes": 5, "camera": name} for name in ("", "vault", "yard")]
    assert [guard.put("/api/pauses", json=each).status_code for each in snoozes] == [403, 404, 204]
    assert (guard.get("/metrics").status_code, guard.get("/api/events/2/picture").status_code) == (403, 200)
    assert all("vault" in admin.get(path).text for path in ("/", "/trends", "/report", "/log", "/learning", "/live"))


def test_a_reviewer_holds_and_only_an_admin_releases_or_disarms(service):
    add_event(service.store)
    admin, guard = client(service, "admin"), client(service, "reviewer")
    holds = [(guard, True), (guard, False), (admin, False)]
    assert [who.patch("/api/events/1", json={"held": held}).status_code for who, held in holds] == [200, 403, 200]
    pauses = [{"kind": "disarmed"}, {"kind": "snoozed"}, {"kind": "snoozed", "minutes": 721}]
    assert [guard.put("/api/pauses", json=each).status_code for each in pauses] == [403, 422, 422]


def test_accounts_are_managed_and_all_of_it_is_logged(service, cli):
    admin = client(service, "admin")
    password = admin.post("/api/accounts", json={"name": "Bo", "cameras": ["yard"]}).json()["secret"]
    token = admin.post("/api/accounts", json={"name": "prometheus", "role": "metrics"}).json()["secret"]
    stranger = TestClient(service.app, follow_redirects=False)
    assert "sitewatch_problems" in stranger.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    logins = [("bo", "wrong"), (password, ""), ("bo", password)]
    assert [stranger.post("/login", data={"name": a, "password": b}).status_code for a, b in logins] == [401, 401, 303]
    admin.put("/api/accounts", json={"name": "bo", "role": "viewer"}).raise_for_status()
    assert stranger.patch("/api/events", json=[]).status_code == 403
    assert admin.put("/api/accounts", json={"name": "Admin", "role": "viewer"}).status_code == 409
    assert admin.put("/api/accounts", json={"name": "bo", "role": "admin", "cameras": ["yard"]}).status_code == 422
    cli("account", "add", "cy")
    assert [(each["name"], each["role"]) for each in admin.get("/api/accounts").json()][1:3] == [
        ("bo", "viewer"),
        ("cy", "reviewer"),
    ]
    assert [(each["account"], each["action"], each["old"], each["new"]) for each in admin.get("/api/log").json()] == [
        ("Terminal", "account", "", "reviewer"),
        ("admin", "account", "reviewer, only of yard", "viewer"),
        ("bo", "login", "", ""),
        ("Unknown", "failed login", "", ""),
        ("bo", "failed login", "", ""),
        ("admin", "token", "", ""),
        ("admin", "account", "", "metrics"),
        ("admin", "account", "", "reviewer, only of yard"),
    ]


def test_a_mask_and_disarming_are_logged_with_both_values_and_receivers_hear_of_them(service, hook):
    admin = client(service, "admin")
    (yard,) = (each for each in service.supervisors.values() if each.config.camera.id == "yard")
    api = f"/api/cameras/{yard.id}/drawings"
    mask = admin.post(api, json=(drawing := {"kind": "mask", "name": "window", "points": SQUARE})).json()
    admin.put(f"{api}/{mask['id']}", json=drawing | {"points": [[0, 0], [1, 0], [1, 1]]}).raise_for_status()
    admin.post(api, json={"kind": "zone", "name": "bay", "points": SQUARE[:3], "rules": [{"kind": "loiter"}]})
    moved, grown, _ = admin.get("/api/log", params={"action": "draw", "camera": "yard"}).json()
    assert (json.loads(grown["old"])["points"], json.loads(grown["new"])["points"][2]) == (SQUARE, [1, 1])
    assert (moved["old"], json.loads(moved["new"])["rules"]) == (f"the site file's {SQUARE}", [{"kind": "loiter"}])

    armed = yard.config.camera.rules
    admin.put("/api/pauses", json={"kind": "disarmed", "minutes": 0.02}).raise_for_status()
    assert {rule.kind for rule in yard.config.camera.rules} == {"camera"}
    eventually(lambda: yard.config.camera.rules == armed)
    eventually(lambda: len(hook.taken) == 3)
    assert sorted(each["event"]["reason"].split(" until")[0] for each in hook.taken) == [
        "The whole site is disarmed",
        "admin changed the privacy mask window",
        "admin drew the privacy mask window",
    ]


def test_a_snooze_keeps_events_and_holds_back_all_but_faults(service):
    guard = client(service, "reviewer")
    guard.put("/api/pauses", json={"kind": "snoozed", "camera": "yard", "minutes": 5}).raise_for_status()
    for camera, kind in (("yard", "zone"), ("yard", "camera"), ("vault", "zone")):
        add_event(service.store, camera=camera, kind=kind, receivers=[f"{camera} {kind}"])
    assert outbox.waiting(service.store).keys() & {"yard zone", "yard camera", "vault zone"} == {
        "yard camera",
        "vault zone",
    }
    assert "The yard is snoozed until" in guard.get("/").text
    guard.delete("/api/pauses", params={"kind": "snoozed", "camera": "yard"}).raise_for_status()
    add_event(service.store, receivers=["later"])
    assert "later" in outbox.waiting(service.store)


@pytest.mark.parametrize("source", ["/etc/hostname", "file:///etc/hostname", "concat:a|b", "rtsp://a b", ""])
def test_the_page_cannot_name_a_file_as_a_camera(service, source):
    reply = client(service, "admin").post("/api/cameras", json={"title": "Gate", "source": source})
    assert (reply.status_code, reply.json()["detail"].startswith("source: ")) == (422, True)


def test_a_camera_from_the_page_keeps_its_password_and_reads_no_secret_of_the_machine(service, monkeypatch):
    monkeypatch.setenv("SECRET", "of-the-machine")
    admin = client(service, "admin")
    form = {"title": "Gate", "source": "rtsp://127.0.0.1:9/${SECRET}", "user": "viewer", "password": "p@ss/#1"}
    api = f"/api/cameras/{admin.post('/api/cameras', json=form).json()['id']}"
    admin.put(api, json={"title": "North gate", "fps": 2}).raise_for_status()
    config = list(service.supervisors.values())[-1].config
    assert (config.source.address, config.camera.title) == (
        "rtsp://viewer:p%40ss%2F%231@127.0.0.1:9/${SECRET}",
        "North gate",
    )
    assert {rule.kind for rule in config.camera.rules} == {
        "phone",
        "smoke",
        "drink",
        "motion",
        "fall",
        "fight",
        "camera",
    }
    assert admin.post("/api/cameras", json=form | {"title": "the YARD"}).status_code == 409
    assert admin.delete(f"/api/cameras/{next(iter(service.supervisors))}").status_code == 409
    assert not re.search(
        "p@ss|p%40ss|hunter2", "".join(admin.get(each).text for each in ("/api/log", "/api/site-file"))
    )


def test_the_weekly_report_adds_up_and_a_click_leads_to_just_its_events(service, hook):
    store, admin = service.store, client(service, "admin")
    smoking = {"kind": "smoke", "rule": "smoke", "rule_id": "smoke"}
    for minutes in (10, 30):
        add_event(store, **smoking, verdict="confirmed", verdict_at=NOON + timedelta(minutes=minutes))
    add_event(store, **smoking)
    add_event(store, 24 * 60, **smoking)  # Next week.
    add_event(store, kind="line", rule="line", rule_id="line", details={"line": "=gate", "direction": "left"})
    for start, end in ((0, 60), (30, 90), (11 * 60, 20 * 60)):  # The last runs eight hours into next week.
        add_event(store, start, kind="camera", end=NOON + timedelta(minutes=end))
    table = csv.reader(io.StringIO(admin.get("/report.csv", params={"week": "2026-03-01"}).content.decode("utf-8-sig")))
    figures = {(subject, figure): value for _, _, subject, figure, value in table}
    assert [figures["Smoking", name] for name in ("events", "confirmed", "minutes_to_review")] == ["3", "2", "20.0"]
    assert (figures["'=gate, left", "crossings"], figures["", "hours_not_watched"]) == ("1", "2.5")

    within = {"since": NOON + timedelta(minutes=40), "until": NOON + timedelta(minutes=50)}
    assert len(admin.get("/api/events", params=within).json()["events"]) == 2
    add_event(store, camera="vault")
    page = admin.get("/", params={"since": NOON, "until": NOON + timedelta(days=2), "utm_source": "mail"}).text
    bars = re.findall(r'class="bar" href="/([^"]+)" tabindex="-1" title="(\d+)', page)
    assert [admin.get(f"/api/event-count{unescape(link)}").text for link, _ in bars] == [count for _, count in bars]
    assert sum(int(count) for _, count in bars) == 9

    admin.post("/api/receivers", json={"name": "lead", "url": hook.url, "report": True}).raise_for_status()
    (sent,) = eventually(lambda: hook.unlinked)
    assert (sent["topic"], [each["filename"] for each in sent["attachments"]]) == ("reports", ["report.csv"])
    eventually(lambda: admin.get("/api/log", params={"action": "report"}).json())


def test_a_degraded_camera_and_its_recovery_are_told_and_a_short_outage_is_a_gap(service, hook):
    admin = client(service, "admin")
    lead = {"name": "lead", "url": hook.url, "kinds": ["camera"], "ends": True}
    admin.post("/api/receivers", json=lead).raise_for_status()
    script = eventually(lambda: next(iter(service.supervisors.values())).handle).script
    script.put(Status("watching", degraded=(Degradation("moved", "its view has moved", "Turn it back"),)))
    eventually(lambda: "The yard is degraded: its view has moved" in admin.get("/live").text)
    assert admin.get("/api/cameras").json()[0]["condition"] == "degraded"
    for status in (Status("watching"), Status("offline", "it sends nothing"), Status("watching")):
        script.put(status)
    eventually(lambda: len(hook.taken) == 3)
    assert sorted((each["topic"], each["title"][:-7]) for each in hook.taken) == [
        ("ends", "Recovered: Camera degraded at The yard"),
        *[("events", "Camera degraded at The yard")] * 2,
    ]
    assert hook.taken[0]["message"].startswith("Its view has moved. Turn it back")
    assert admin.get("/").text.count('class="gap"') == 1


def test_a_form_whose_login_has_run_out_leads_to_the_login_page(service):
    browser = TestClient(service.app, headers={"Accept": "text/html"}, follow_redirects=False)
    replies = browser.post("/account"), browser.get("/api/export?id=1")
    assert [reply.headers["location"] for reply in replies] == ["/login?next=%2F"] * 2


@pytest.mark.parametrize("had_site_file", [True, False])
def test_without_its_site_file_a_store_keeps_what_that_file_may_have_kept(tmp_path, had_site_file):
    store = Store.open(tmp_path / "data")
    cameras.known(store, adding=["Gate"])
    cameras.save_settings(store, "Gate", {"source": "rtsp://127.0.0.1:9/stream"})
    (tmp_path / "site.yaml").write_text("retention: {days: 365}")
    old = add_event(store, camera="Gate", stored=now() - timedelta(days=40))
    for site in [tmp_path / "site.yaml"] * had_site_file + [assets.DEMO_SITE]:
        with Service(Site.load(site), store, "http://127.0.0.1", cluster=Waiting).running() as service:
            assert list(service.sources) == ["Gate"]
            service._housekeeping.apply_retention()
    assert bool(events.by_id(store, old.id)) == had_site_file
