"""The service as a real process, with a real camera server, database, broker and webhook."""

import io
import json
import os
import signal
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np
import psutil
import pytest
from footage import Crowd, demo_frames, played, write_video
from jinja2 import Template
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from PIL import Image
from programs import Service, Webhook, eventually, free_port, mediamtx, mosquitto, rtsp_camera

import sitewatch
from sitewatch.service.notify.presence import slug
from sitewatch.store import events
from sitewatch.store.database import Store

EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]
TOP = [[0, 0], [1, 0], [1, 0.1], [0, 0.1]]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [cv2.resize(image[100:436, 150:726], (384, 224)) for image in demo_frames(120)[::2]]
    return write_video(tmp_path_factory.mktemp("camera") / "yard.mp4", frames, fps=5)


def camera(source, **settings):
    return {"source": str(source), "fps": 3, "zones": {"all": EVERYWHERE}, "rules": [{"kind": "zone"}]} | settings


def frames_of(service, event):
    return played(io.BytesIO(service.get(f"/api/events/{event['id']}/clip").content))


def time_of(event, name):
    return datetime.fromisoformat(event[name])


def test_an_rtsp_camera_is_watched_lost_reported_and_found_again(tmp_path, clip, monkeypatch):
    monkeypatch.setenv("YARD_PASSWORD", "hunter2")
    with mediamtx(tmp_path) as server, Webhook() as hook:
        rules = [{"kind": "zone"}, {"kind": "camera", "seconds": 2}]
        yard = camera(f"{server}/yard".replace("hunter2", "${YARD_PASSWORD}"), masks={"windows": TOP}, rules=rules)
        with Service(tmp_path, {"cameras": {"yard": yard}, "notify": hook.url}) as service:
            eventually(lambda: service.events(kind="camera"))  # It is not there at the start.
            with rtsp_camera(clip, f"{server}/yard"):
                eventually(lambda: service.metric("sitewatch_lag_seconds_count") > 30)
                live = Image.open(io.BytesIO(service.get("/api/cameras/1/picture").content))
            eventually(lambda: len(service.events(kind="camera")) == 2)
            assert (service.camera("yard")["state"], service.metric("sitewatch_camera_up")) == ("offline", 0)
            eventually(lambda: service.client.get("/api/cameras/1/picture").status_code == 503)
            page = service.get("/").text
            assert (page.count('class="gap"'), "is offline" in page) == (2, True)
            with rtsp_camera(clip, f"{server}/yard"):
                eventually(lambda: service.camera("yard")["state"] == "watching")
                eventually(lambda: not any(event["open"] for event in service.events(kind="camera")))

            event = service.events(kind="zone")[-1]
            message = eventually(lambda: next((each for each in hook.taken if each["id"] == event["id"]), None))
            plain = Image.open(io.BytesIO(service.get(f"/api/events/{event['id']}/picture", plain=True).content))
            said = page + service.get("/api/cameras").text + json.dumps(service.events())
            assert service.stop() == 0

    assert (event["rule"], len(event["models"]["people"]), event["start"][-1]) == ("zone in all", 64, "Z")
    assert message["title"] == f"Zone entry at all, yard, {time_of(event, 'start').astimezone():%H:%M}"
    assert message["message"].split()[-1] == message["link"] == f"{service.url}/events/{event['id']}"
    assert (message["event"]["rule_id"], message["event"]["severity"]) == ("zone:all", "medium")
    for picture in (live, plain, Image.open(io.BytesIO(*message["pictures"]))):
        assert np.median(np.asarray(picture)[4:16]) < 50 < np.median(np.asarray(picture)[30:])
    assert np.asarray(plain)[:16].max() < 5
    assert "hunter2" not in said + service.output
    assert "Traceback" not in service.output
    assert not any(b"hunter2" in file.read_bytes() for file in (tmp_path / "sitewatch-data").rglob("*.*"))


def test_no_output_shows_what_is_under_a_mask_once_it_is_saved(tmp_path):
    """The mark is magenta, which nothing else in the picture or its overlay is."""

    def pictures_in(content):
        with av.open(io.BytesIO(content)) as file:
            return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]

    def shows_the_mark(content):
        return any((np.abs(image - np.array([255, 0, 255])).max(2) < 40).sum() > 20 for image in pictures_in(content))

    frames = [cv2.resize(image[100:436, 150:726], (384, 224)) for image in demo_frames(60)[::2]]
    for image in frames:
        image[190:, :60] = 255, 0, 255
    yard = camera(write_video(tmp_path / "yard.mp4", frames, fps=5))
    with Webhook() as hook, Service(tmp_path, {"cameras": {"yard": yard}, "notify": hook.url}) as service:
        assert shows_the_mark(eventually(lambda: [one for each in hook.taken for one in each["pictures"]])[0])
        mask = {"kind": "mask", "name": "window", "points": [[0, 0.8], [0.2, 0.8], [0.2, 1], [0, 1]]}
        service.client.post("/api/cameras/1/drawings", json=mask).raise_for_status()
        before = max(event["id"] for event in service.events())
        event = eventually(lambda: [each for each in service.events() if each["id"] > before and each["clip_start"]])[0]
        api = f"/api/events/{event['id']}"
        paths = [f"{api}/{name}" for name in ("picture", "picture?plain=true", "thumbnail", "clip")]
        outputs = [service.get(path).content for path in paths]
        outputs.append(
            eventually(lambda: (got := service.client.get("/api/cameras/1/picture")).is_success and got.content)
        )
        outputs += eventually(lambda: [one for each in hook.taken if each["id"] > before for one in each["pictures"]])[
            :1
        ]
        service.stop()
        (tmp_path / "site.yaml").write_text("cameras: {yard: {}}")  # So that its evidence now stays as it is.
        service.start()
        for blur in (False, True):
            export = zipfile.ZipFile(io.BytesIO(service.get("/api/export", id=event["id"], blur=blur).content))
            outputs += [export.read(name) for name in export.namelist() if name.endswith((".jpg", ".mp4"))]
    assert [shows_the_mark(content) for content in outputs] == [False] * 12


def test_a_recording_gives_the_same_events_through_watch_and_serve(tmp_path):
    """It ends with an empty picture, so that its events are over before `serve` plays it again."""
    scene = [cv2.resize(image, (512, 384), interpolation=cv2.INTER_AREA) for image in demo_frames(130)[::5]]
    empty = np.median(scene, axis=0).astype(np.uint8)
    recording = write_video(tmp_path / "yard.mp4", [empty] * 6 + scene + [empty] * 24, fps=2)
    yard = {
        "source": str(recording),
        "zones": {"lawn": [[0, 0.55], [0.55, 0.7], [0.9, 1], [0, 1]]},
        "lines": {"road": [[0.3, 0.25], [0.3, 0.5]]},
        "rules": [{"kind": "zone"}, {"kind": "line"}, {"kind": "crowd", "zone": "lawn", "people": 2}],
    }
    with Service(tmp_path, {"cameras": {"yard": yard}}) as service:
        watched = [
            event for result in sitewatch.watch(recording, site=tmp_path / "site.yaml") for event in result.events
        ]
        watched.sort(key=lambda event: event.id)
        eventually(lambda: sum(not event["open"] for event in service.events()) >= len(watched))
        served = sorted(service.events(), key=lambda event: event["id"])[: len(watched)]
        counts = service.get("/api/counts", until=max(event["end"] for event in served)).json()

    def offset(event, name):
        return (time_of(event, name) - time_of(served[0], "start")).total_seconds() + watched[0].start

    assert {event.kind for event in watched} == {"zone", "line", "crowd"}
    assert [(each["rule_id"], each["direction"]) for each in served] == [(e.rule_id, e.direction) for e in watched]
    assert [(offset(each, "start"), offset(each, "end")) for each in served] == [
        pytest.approx((event.start, event.end), abs=1.1) for event in watched
    ]
    assert sum(row["count"] for row in counts) == sum(event.kind == "line" for event in watched)


def test_kills_lose_nothing_that_was_notified_and_disturb_no_other_camera(tmp_path, clip):
    cameras = {"yard": camera(clip), "gate": camera(clip, fps=1, rules=[{"kind": "smoke"}])}
    with Webhook() as hook, Service(tmp_path, {"cameras": cameras, "notify": [hook.url]}) as service:
        eventually(lambda: hook.taken and service.camera("gate")["state"] == "watching")
        yard, gate = service.camera("yard"), service.camera("gate")
        os.kill(yard["pid"], signal.SIGKILL)
        eventually(lambda: service.camera("yard")["pid"] not in (yard["pid"], None))
        eventually(lambda: service.camera("yard")["state"] == "watching")
        (gap,) = eventually(lambda: [event for event in service.events(kind="camera") if not event["open"]])
        assert (gap["camera"], gap["reason"]) == ("yard", "The camera was not watched: its worker ended with status -9")
        assert (service.camera("gate")["pid"], service.metric("sitewatch_worker_crashes_total")) == (gate["pid"], 1)

        eventually(lambda: any(each["id"] > gap["id"] for each in hook.taken))
        service.kill(workers_too=False)
        notified = {message["id"] for message in hook.taken} - {gap["id"]}
        service.start()
        eventually(lambda: all(event["clip_start"] for event in service.events() if event["id"] in notified))
        stored = [event for event in service.events() if event["id"] in notified]
        assert len(stored) == len(notified)
        assert all(frames_of(service, event) and not event["open"] for event in stored)
        assert [event["reason"] for event in service.events(camera="gate")] == ["Sitewatch was not running"]


def test_a_database_and_receivers_that_are_down_lose_nothing_and_stop_no_camera(tmp_path, clip, postgres):
    def spooled():
        return {path.stem for path in tmp_path.glob("sitewatch-data/spool/*.event")}

    port, heard = free_port(), {}
    with Webhook() as hook:
        hook.down = True
        notify = [{"url": hook.url, "name": "hook"}, {"url": f"mqtt://127.0.0.1:{port}/site", "kinds": "zone"}]
        site = {"cameras": {"yard": camera(clip)}, "notify": notify, "database": postgres.new_database()}
        with Service(tmp_path, site) as service:
            eventually(lambda: len(service.get("/api/problems").json()) == 2)
            analysed, stored = service.metric("sitewatch_lag_seconds_count"), {each["id"] for each in service.events()}
            postgres.stop()
            try:
                assert [service.client.get(path).status_code for path in ("/healthz", "/api/events")] == [503, 503]
                before = spooled()
                raised_meanwhile = eventually(lambda: len(new := spooled() - before) >= 2 and new)
            finally:
                postgres.start()
            assert service.metric("sitewatch_lag_seconds_count") > analysed
            # Each event's journal is named by its key, so the folder is a record apart from the database.
            with closing(Store(tmp_path / "sitewatch-data", site["database"])) as store:
                eventually(lambda: all(events.by_key(store, key) for key in raised_meanwhile))
                waiting = stored | {events.by_key(store, key).id for key in raised_meanwhile}
            assert service.stop() == 0

            with mosquitto(tmp_path, port):
                listener = Client(CallbackAPIVersion.VERSION2)
                listener.on_message = lambda _, __, message: heard.setdefault(message.topic, []).append(message.payload)
                listener.connect("127.0.0.1", port)
                listener.subscribe("site/#", qos=1)
                listener.loop_start()
                hook.down = False
                service.start()
                eventually(lambda: waiting <= {message["id"] for message in hook.taken})
                eventually(lambda: waiting <= {json.loads(each)["id"] for each in heard.get("site/events", [])})
                listener.disconnect()
            assert all(frames_of(service, event) for event in service.events() if event["id"] in waiting)

    assert not (tmp_path / "sitewatch-data/sitewatch.db").exists()
    first = json.loads(heard["site/events"][0])
    assert first["link"] == f"{service.url}/events/{first['id']}"
    assert Image.open(io.BytesIO(heard[f"site/pictures/{first['id']}"][0])).size == (384, 224)
    assert time_of(first, "end") - time_of(first, "start") >= timedelta(seconds=0.5)


def test_alerts_go_out_while_the_database_is_locked_and_are_not_sent_again(tmp_path, clip):
    with Webhook() as hook, Service(tmp_path, {"cameras": {"yard": camera(clip)}, "notify": hook.url}) as service:
        eventually(lambda: hook.taken)
        with closing(sqlite3.connect(tmp_path / "sitewatch-data/sitewatch.db", timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            eventually(lambda: {"zone", "disk"} <= {each["event"]["kind"] for each in hook.unlinked})
            assert service.client.get("/healthz").status_code == 503
        unlocked = datetime.now(UTC).isoformat()
        last = eventually(lambda: service.events(kind="zone", since=unlocked, starting=True))[0]["id"]
        eventually(lambda: last in [each["id"] for each in hook.taken])
        eventually(lambda: not service.metric("sitewatch_notifications_waiting"))
        stored = [event for event in service.events(kind="zone") if event["id"] <= last]
    told = [
        each for each in hook.unlinked + hook.taken if each["event"]["kind"] == "zone" and each.get("id", 0) <= last
    ]
    assert len(told) == len(stored)


def test_motion_is_measured_at_one_frame_a_second_and_what_was_learned_survives_a_restart(tmp_path):
    """The figures are a real person, since the verifier may take moving textures for rain or leaves."""
    crowd = Crowd()
    crowd.figures = [cv2.resize(demo_frames(20)[-1][442:575, 656:729], (16, 40), interpolation=cv2.INTER_AREA)] * 10
    write_video(tmp_path / "yard.mp4", [*crowd.frames(14), *crowd.frames(6, speed=90)])
    yard = {"source": "yard.mp4", "fps": 1, "rules": [{"kind": "motion"}]}
    with Service(tmp_path, {"cameras": {"yard": yard}}) as service:
        eventually(lambda: service.events(kind="motion"))
        assert service.stop() == 0
        write_video(tmp_path / "yard.mp4", crowd.frames(20, speed=90))  # Learned afresh, this would be normal.
        service.start()
        eventually(lambda: len(service.events(kind="motion")) == 2)


def test_two_streams_a_crash_of_the_models_and_home_assistant(tmp_path, clip):
    large = [cv2.resize(image[100:436, 150:726], (768, 448)) for image in demo_frames(120)]
    yard = camera(write_video(tmp_path / "large.mp4", large, fps=10), detect_source=str(clip), title="The yard")
    yard |= {"clip": {"before": 1, "after": 1}, "rules": [{"kind": "zone"}, {"kind": "smoke"}]}
    port, heard = free_port(), {}
    notify = {"url": f"mqtt://127.0.0.1:{port}/site", "arming": True, "ends": True}
    stale = "homeassistant/sensor/sitewatch_site/gone_people/config"
    with mosquitto(tmp_path, port):
        listener = Client(CallbackAPIVersion.VERSION2)
        listener.on_message = lambda _, __, message: heard.update({message.topic: message.payload})
        listener.connect("127.0.0.1", port)
        listener.subscribe("#", qos=1)
        listener.loop_start()
        listener.publish(stale, "{}", qos=1, retain=True).wait_for_publish()
        listener.publish("site/cameras/yard/arm", "OFF", qos=1, retain=True).wait_for_publish()

        def entity(component, name):
            """Gives its state as Home Assistant works it out."""
            config = json.loads(heard.get(f"homeassistant/{component}/sitewatch_site/yard_{name}/config", "null"))
            if config and heard.get(config["availability_topic"]) == b"online":
                return Template(config["value_template"]).render(value_json=json.loads(heard[config["state_topic"]]))
            return None

        with Service(tmp_path, {"cameras": {"yard": yard}, "notify": [notify]}) as service:
            eventually(lambda: entity("binary_sensor", f"rule_{slug('zone:all')}") == "ON")
            assert (entity("switch", "armed"), entity("sensor", "state"), heard[stale]) == ("ON", "watching", b"")
            assert int(entity("sensor", "people")) > 0

            worker = service.camera("yard")["pid"]
            (server,) = (each for each in psutil.Process(worker).parent().children() if each.pid != worker)
            server.kill()
            eventually(lambda: "the model server ended" in service.output)
            analysed = service.metric("sitewatch_lag_seconds_count")
            eventually(lambda: service.metric("sitewatch_lag_seconds_count") > analysed + 10)
            assert (service.camera("yard")["pid"], service.metric("sitewatch_worker_crashes_total")) == (worker, 0)

            listener.publish("site/cameras/yard/arm", "OFF", qos=1)
            eventually(lambda: entity("switch", "armed") == "OFF" and "site/ends" in heard)
            assert json.loads(heard["site/ends"])["title"].startswith("Over: Zone entry at all, The yard")
            assert service.events(kind="settings")[0]["reason"].startswith("The yard is disarmed until it is armed")
            event = next(each for each in service.events(kind="zone") if not each["open"])
            with av.open(io.BytesIO(service.get(f"/api/events/{event['id']}/clip").content)) as video:
                frames = list(video.decode())
            assert (frames[0].width, np.median(np.diff([each.time for each in frames]))) == (768, pytest.approx(0.1))
            assert len(service.get(f"/api/events/{event['id']}/frames").json()["people"]) == len(frames)
            service.kill()
            eventually(lambda: heard["site/available"] == b"offline")
        listener.disconnect()
