"""A reviewer's whole round, in Chromium, on the demo camera."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright
from programs import Service, eventually, program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page():
    chromium = program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(60_000)
        yield page


def test_log_in_draw_a_zone_get_its_event_play_dismiss_and_export_it(page, cli, tmp_path):
    faults, hosts = [], set()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: hosts.update(re.findall(r"://([^/]+)", request.url)[:1]))
    with Service(tmp_path, changes_password=False) as service:
        page.goto(f"{service.url}/live")
        page.get_by_label("Name").fill("Admin")
        page.get_by_label("Password").fill(service.password)
        page.get_by_role("button", name="Log in").click()
        page.goto(f"{service.url}/live")
        expect(page.get_by_role("status")).to_contain_text("Choose your own password")
        page.get_by_label("Present password").fill(service.password)
        page.get_by_label("New password", exact=True).fill("correct horse")
        page.get_by_label("New password again").fill("correct horse")
        page.get_by_role("button", name="Change password").click()
        service.client.post("/login", data={"name": "admin", "password": "correct horse"})
        page.get_by_role("link", name="Live").click()
        expect(page.locator(".health")).to_contain_text("fps")

        page.get_by_role("link", name="Shapes and rules").click()
        expect(surface := page.locator("#surface")).to_be_visible()
        page.wait_for_function("() => document.querySelector('img').naturalWidth")
        size = surface.bounding_box()
        corners = [(0.3, 0.25), (0.9, 0.25), (0.9, 0.6), (0.3, 0.6)]
        for x, y in corners:
            surface.click(position={"x": x * size["width"], "y": y * size["height"]})
        page.get_by_role("textbox", name="Name").fill("road <b>")
        page.get_by_label("Hours").fill("evenings")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("hours: 'evenings' is not a range")
        page.get_by_label("Hours").clear()
        page.get_by_label("Cooldown").fill("600")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("button", name="Remove")).to_be_visible()
        (drawing,) = service.get("/api/cameras/1/drawings").json()
        assert drawing["points"] == [pytest.approx(corner, abs=0.01) for corner in corners]

        page.get_by_label("What it does").select_option(label="Raise an event: Line crossing")
        page.wait_for_function("() => document.querySelector('img').naturalWidth")
        for y in (0.2, 0.7):
            surface.click(position={"x": 0.7 * size["width"], "y": y * size["height"]})
        page.get_by_role("textbox", name="Name").fill("gate")
        page.get_by_label("Direction").select_option("up")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("nobody can cross the line 'gate' going up")
        page.get_by_label("Direction").select_option("left")
        page.get_by_label("Severity").select_option("high")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("line gate left")).to_be_visible()
        crossing, *_ = eventually(lambda: service.events(severity="high"))
        assert (crossing["line"], crossing["direction"]) == ("gate", "left")

        (event,) = eventually(lambda: [each for each in service.events() if each["zone"] == "road <b>"])
        page.get_by_role("link", name="Events").click()
        page.get_by_role("link", name="entered road <b>").click()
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
        for path in ("/", f"/events/{event['id']}", "/live", "/cameras/1", "/trends", "/log", "/docs", "/account"):
            page.goto(service.url + path)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert "in use by another" in cli("serve", "--port", 0).err
    assert (faults, hosts) == ([], {service.url.removeprefix("http://")})
    assert "Traceback" not in service.output
