"""The page in Chromium: a reviewer's round, setting up, and what can go wrong."""

import re
from contextlib import closing

import cv2
import pytest
from footage import demo_frames, write_video
from playwright.sync_api import expect
from programs import Service, Webhook, eventually, https_proxy, mediamtx, rtsp_camera
from records import add_event

from sitewatch.store.database import Store


def log_in(page, url, name="admin", password="correct horse"):
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    return page


def click_on_picture(page, *points):
    expect(surface := page.locator("#surface")).to_be_visible()
    size = surface.bounding_box()
    for x, y in points:
        surface.click(position={"x": x * size["width"], "y": y * size["height"]})


def test_log_in_draw_a_zone_get_its_event_play_dismiss_and_export_it(new_page, cli, tmp_path):
    page, hosts = new_page(), set()
    page.on("request", lambda request: hosts.update(re.findall(r"://([^/]+)", request.url)[:1]))
    with Service(tmp_path, changes_password=False) as service:
        log_in(page, f"{service.url}/live", "Admin", service.password)
        page.goto(f"{service.url}/live")
        expect(page.get_by_role("status")).to_contain_text("Choose your own password")
        page.get_by_label("Present password").fill(service.password)
        page.get_by_label("New password", exact=True).fill("correct horse")
        page.get_by_label("New password again").fill("correct horse")
        page.get_by_role("button", name="Change password").click()
        service.client.post("/login", data={"name": "admin", "password": "correct horse"})
        page.get_by_role("link", name="Live", exact=True).click()
        expect(page.locator(".health")).to_contain_text("fps")

        page.get_by_role("link", name="Shapes and rules").click()
        page.get_by_role("button", name="New zone").click()
        click_on_picture(page, *(corners := [(0.3, 0.25), (0.9, 0.25), (0.9, 0.6), (0.3, 0.6)]))
        page.get_by_role("textbox", name="Name").fill("road <b>")
        page.get_by_role("textbox", name="Hours").fill("evenings")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("Not saved: Hours: 'evenings' is not a range")
        page.get_by_role("textbox", name="Hours").clear()
        page.get_by_text("More", exact=True).click()
        page.get_by_label("Cooldown").fill("600")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("button", name="Edit road <b>")).to_be_visible()
        (drawing,) = service.get("/api/cameras/1/drawings").json()
        assert drawing["points"] == [pytest.approx(corner, abs=0.01) for corner in corners]

        page.get_by_role("button", name="New line").click()
        click_on_picture(page, (0.7, 0.2), (0.7, 0.7))
        page.get_by_role("textbox", name="Name").fill("gate")
        page.get_by_label("Direction").select_option("up")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("nobody can cross the line 'gate' going up")
        page.get_by_label("Direction").select_option("left")
        page.get_by_label("Severity").select_option("high")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("direction left, high severity")).to_be_visible()
        crossing, *_ = eventually(lambda: service.events(severity="high"))
        assert (crossing["line"], crossing["direction"]) == ("gate", "left")

        (event,) = eventually(lambda: [each for each in service.events() if each["zone"] == "road <b>"])
        page.get_by_role("link", name="Events", exact=True).click()
        page.goto(f"{service.url}/?zone=road <b>")
        page.locator(".member", has_text="entered road <b>").click()
        page.wait_for_function("() => document.querySelector('video')?.currentTime > 0.5")
        expect(page.locator("#boxes .subject")).to_have_count(1)

        page.keyboard.press("d")
        expect(page.get_by_role("status")).to_contain_text(re.compile("dismissed by admin", re.IGNORECASE))
        page.keyboard.press("n")
        page.keyboard.type("contractor, checked")
        page.keyboard.press("Escape")
        reviewed = eventually(lambda: [each for each in service.events() if each["note"]])
        assert [(each["id"], each["verdict"], each["note"], each["held"]) for each in reviewed] == [
            (event["id"], "dismissed", "contractor, checked", False)
        ]
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        assert cli("verify", download.value.path()).out.startswith("All 5 files match")

        page.set_viewport_size({"width": 360, "height": 740})
        screens = "live cameras/1 trends report learning log docs account accounts settings settings/camera"
        for path in ("/", f"/events/{event['id']}", *(f"/{each}" for each in screens.split())):
            page.goto(service.url + path)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert "in use by another" in cli("serve", "--port", 0).err
    assert hosts == {service.url.removeprefix("http://")}
    assert "Traceback" not in service.output


def test_a_newcomer_sets_up_a_site_behind_https_and_seeks_in_its_recording(new_page, cli, tmp_path):
    frames = [cv2.resize(image[100:436, 150:726], (384, 224)) for image in demo_frames(120)[::2]]
    video = write_video(tmp_path / "yard.mp4", frames, fps=5)
    page = new_page(ignore_https_errors=True)
    with (
        mediamtx(tmp_path) as server,
        rtsp_camera(video, f"{server}/yard"),
        Webhook() as hook,
        Service(tmp_path) as service,
        https_proxy(tmp_path, service.url) as url,
    ):
        log_in(page, url)
        page.get_by_role("link", name="Add a camera").click()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        page.get_by_label("Name", exact=True).fill("North gate")
        page.get_by_label("Stream's address", exact=True).fill(f"rtsp://{server.partition('@')[2]}/yard")
        page.get_by_label("User name").fill("viewer")
        page.get_by_label("Password").fill("wrong")
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("status")).to_contain_text("it refuses the user name or password")
        page.get_by_label("Password").fill("hunter2")
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("status")).to_contain_text("works: 384x224, h264")
        expect(page.get_by_alt_text("The camera's picture")).to_be_visible()
        page.get_by_text("Picture and recording").click()
        page.get_by_label("Hours of rolling recording").fill("1")
        page.get_by_role("button", name="Save").click()

        page.get_by_role("button", name="New zone").click()
        expect(page.locator("#surface")).to_be_visible()
        for _ in range(4):  # By keyboard alone.
            page.get_by_role("button", name="Add a corner").press("Enter")
        page.keyboard.press("ArrowLeft")
        page.get_by_role("textbox", name="Name").fill("Fuel store")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Edit Fuel store").click()
        expect(surface := page.locator("#surface")).to_be_visible()
        top_middle = {"x": surface.bounding_box()["width"] / 2, "y": 4}
        page.get_by_label("Corner 2").drag_to(surface, target_position=top_middle)
        page.get_by_label("Kind of rule").select_option(label="Loitering")
        page.get_by_role("button", name="Add the rule").click()
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#shapes").get_by_text("Loitering")).to_be_visible()
        (camera,) = service.get("/api/cameras").json()
        _, zone = service.get(f"/api/cameras/{camera['id']}/drawings").json()
        assert [rule["kind"] for rule in zone["rules"]] == ["zone", "loiter"]
        assert zone["points"] == [[0.3, 0.3], [pytest.approx(0.5, abs=0.01), 0], [0.7, 0.7], [0.28, 0.7]]

        page.get_by_role("link", name="Settings").click()
        page.get_by_label("Name").fill("Guards")
        page.get_by_label("Address").fill(hook.url)
        page.get_by_role("button", name="Add the receiver").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_role("button", name="It took the test")).to_be_visible()
        assert hook.unlinked[0]["title"] == "Test alert from Sitewatch"
        assert eventually(lambda: hook.taken)[0]["title"].startswith("Zone entry at Fuel store, North gate, ")

        page.goto(f"{url}/cameras/{camera['id']}/recording")
        page.wait_for_function("() => document.querySelector('video')?.duration > 2")
        sought = """(video) => new Promise((done) => {
            video.pause();
            video.onseeked = () => done([video.currentTime, video.videoWidth]);
            video.currentTime = 1.5;
        })"""
        assert page.locator("video").evaluate(sought) == [1.5, 384]
        with page.expect_download() as download:
            page.get_by_role("button", name="Hold and export").click()
        assert cli("verify", download.value.path()).out.startswith("All 3 files match")

        (tmp_path / "again.yaml").write_text(site_file := service.get("/api/site-file").text)
        shown = [service.get(path).text for path in ("/settings", f"/settings/camera/{camera['id']}", "/api/log")]
        assert "hunter2" not in "".join([site_file, *shown, service.output])
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("NORTH_GATE_SOURCE", f"{server}/yard")
            patch.setenv("GUARDS_URL", hook.url)
            assert "North gate: 384x224, h264" in (checked := cli("check", "again.yaml", "--notify")).out
            assert (checked.status, "Guards: it took the test alert" in checked.out) == (0, True)
            patch.setenv("NORTH_GATE_SOURCE", f"{server}/nothing")
            assert ((checked := cli("check", "again.yaml")).status, "no stream at that path" in checked.err) == (
                1,
                True,
            )

        page.goto(f"{url}/live")
        expect(page.locator(".badge")).to_have_text(re.compile("watching|degraded"))
        service.processes[0].suspend()
        expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
        expect(page.locator(".badge")).to_have_text("unknown")
        expect(page.get_by_text("No picture")).to_be_visible()
        service.processes[0].resume()
        expect(page.get_by_role("alert")).to_have_count(0)

        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{url}/settings/camera/{camera['id']}")
        page.get_by_role("button", name="Remove").click()
        expect(page.get_by_role("link", name="Add a camera")).to_be_visible()
        assert "North gate" not in service.get("/api/cameras").text
        page.goto(f"{url}/events/1")
        service.stop()
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#failure")).to_have_text("Not saved: the service cannot be reached (502).")
    assert "Traceback" not in service.output


def test_two_reviewers_work_through_the_queue_and_lose_nothing(new_page, cli, tmp_path):
    with Service(tmp_path, {"cameras": {"yard": {}}}) as service, closing(Store(tmp_path / "sitewatch-data")) as store:
        for minutes in (0, 0, 10, 20, 30, 40):  # The first two are one incident.
            add_event(store, minutes)

        def verdicts():
            return "".join(each["verdict"][0] for each in reversed(service.events()))

        ann = log_in(new_page(), f"{service.url}/review", "ann", cli("account", "add", "ann").out.strip())
        phone = new_page(viewport={"width": 360, "height": 740}, has_touch=True)
        bob = log_in(phone, f"{service.url}/events/6", "bob", cli("account", "add", "bob").out.strip())
        expect(bob.get_by_role("status")).to_contain_text("not proof")
        expect(ann.locator("#remaining")).to_have_text("6 to review")
        ann.wait_for_load_state()
        ann.keyboard.press("n")
        ann.keyboard.type("a contractor")
        ann.keyboard.press("Escape")
        ann.keyboard.press("d")
        expect(ann.locator("#remaining")).to_have_text("5 to review")

        bob.get_by_label("Note").fill("not one of ours")
        bob.get_by_role("button", name="Confirm").tap()
        expect(bob.get_by_role("status")).to_contain_text("ann dismissed event 6 meanwhile")
        expect(bob.get_by_label("Note")).to_have_value("a contractor\n\nnot one of ours")
        bob.get_by_role("button", name="Confirm").dblclick()
        expect(bob.get_by_role("status")).to_contain_text("confirmed by bob")
        ann.keyboard.press("k")
        expect(ann.get_by_text("Reviewers disagree: ann dismissed it, bob confirmed it.")).to_be_visible()

        ann.get_by_role("link", name=re.compile("^Review")).click()
        ann.wait_for_url("**/events/5?*")
        ann.route("**/api/events**", lambda route: route.abort())
        ann.get_by_label("Note").fill("must not be lost")
        ann.get_by_role("button", name="Dismiss").click()
        expect(ann.get_by_role("status")).to_have_text("Not saved.")
        expect(ann.get_by_role("alert")).to_contain_text("the service does not answer")
        assert (verdicts(), "/events/5?" in ann.url) == ("uuuuuc", True)
        ann.once("dialog", lambda dialog: dialog.accept())
        ann.goto(f"{service.url}/live")
        ann.unroute("**/api/events**")
        ann.get_by_role("link", name=re.compile("^Review")).click()
        expect(ann.get_by_role("status")).to_have_text("Saved.")
        assert [each["id"] for each in service.events(note="BE LOST")] == [5]

        ann.keyboard.press("c")
        ann.wait_for_url("**/events/4?*")
        ann.keyboard.press("u")
        ann.wait_for_url("**/events/5?*")
        assert verdicts() == "uuuuuc"

        ann.goto(f"{service.url}/events/2?queue=1")
        ann.keyboard.press("t")
        ann.keyboard.press("d")
        ann.wait_for_url("**/events/5?*")
        assert verdicts() == "dduuuc"
        ann.keyboard.press("l")
        ann.wait_for_url("**#event-5")
        expect(ann.locator(".incident")).to_have_count(3)
        expect(ann.locator("#event-5 .cover")).to_be_focused()
        for key in "xjjxc":
            ann.keyboard.press(key)
        expect(ann.locator(".incident")).to_have_count(1)
        assert verdicts() == "ddcucc"

        bob.context.clear_cookies()
        expect(bob.get_by_role("button", name="Log in")).to_be_visible()
