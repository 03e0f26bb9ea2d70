import itertools
import socket
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from footage import events_in, rows_in
from scenes import EVERYWHERE

import sitewatch
from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.files.images import jpeg
from sitewatch.video import decoding
from sitewatch.video.reader import Reader
from sitewatch.video.source import find_sources
from sitewatch.video.urls import without_secrets

FRAMES_PER_CONNECTION = 30


@pytest.fixture
def camera(street):
    """An MJPEG camera on loopback that sends ten frames a second, and hangs up every three seconds.

    With `?once` after its address, it never answers again.
    """
    pictures = [jpeg(image) for image in (*street, *reversed(street))]
    answered = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if answered and self.path.endswith("?once"):
                return self.send_error(503)
            answered.append(1)
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for picture in pictures[:FRAMES_PER_CONNECTION]:
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                    self.wfile.write(head.encode() + picture + b"\r\n")
                    time.sleep(0.1)
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://viewer:hunter2@127.0.0.1:{server.server_port}/video"
        server.shutdown()


def test_a_lost_stream_is_reopened_and_its_times_are_real(camera):
    with Reader(*find_sources(camera)) as reader:
        sent = (item for item in reader if isinstance(item, Frame))
        frames = list(itertools.takewhile(lambda frame: frame.index < FRAMES_PER_CONNECTION + 5, sent))
    times = [frame.time for frame in frames]
    assert reader.live
    assert times == sorted(set(times))
    # The format has no timestamps, and FFmpeg's assumed 25 frames a second would give 1.1 s.
    assert max(frame.time for frame in frames if frame.index < FRAMES_PER_CONNECTION) > 2


def test_a_slow_consumer_gets_new_frames_and_the_drops_are_counted(camera):
    with Reader(*find_sources(camera)) as reader:
        while reader.dropped < 5:
            time.sleep(0.05)
        assert next(iter(reader)).index >= 5


def test_watching_a_stream_leaves_its_password_nowhere(cli, camera, tmp_path):
    (tmp_path / "site.yaml").write_text("cameras: {gate: {zones: {all: [[0, 0], [1, 0], [1, 1], [0, 1]]}}}")
    ran = cli("watch", camera, "--seconds", 8, "--site", "site.yaml", "--out", "out", "--no-second-look")
    (folder,) = (tmp_path / "out").iterdir()
    assert ran.status == 0
    assert {event["kind"] for event in events_in(folder)} == {"zone"}
    frames = [row["frame"] for row in rows_in(folder / "motion.csv")]
    assert len(frames) == len(set(frames))
    assert "hunter2" not in ran.out + ran.err + folder.name
    assert not any(b"hunter2" in file.read_bytes() for file in folder.rglob("*.*"))


def test_a_lost_stream_ends_its_open_events_and_is_an_event_itself(camera, tmp_path):
    rules = "[{kind: zone}, {kind: camera, seconds: 1}]"
    (tmp_path / "site.yaml").write_text(f"cameras: {{gate: {{zones: {{all: {EVERYWHERE}}}, rules: {rules}}}}}")
    results = sitewatch.watch(f"{camera}?once", site=tmp_path / "site.yaml", seconds=60)
    result = next(result for result in results if result.events)
    assert (result.events[0].kind, result.scene.time < 30) == ("zone", True)
    assert [event.fault for event in result.ongoing if event.kind == "camera"] == ["offline"]


@pytest.mark.parametrize(("listening", "cause"), [(True, "no answer"), (False, "refused")])
def test_a_dead_camera_is_named_without_its_password(monkeypatch, listening, cause):
    monkeypatch.setattr(decoding, "NETWORK_TIMEOUT", 0.5)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        sources = find_sources(f"rtsp://viewer:hunter2@127.0.0.1:{port.getsockname()[1]}/live")
        with pytest.raises(InputError, match=cause) as failure:
            Reader(*sources)
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:hunter2@cam.example:554/live", "rtsp://cam.example:554/live"),
        ("rtsp://me:hun%40ter2@cam.example/live", "rtsp://cam.example/live"),
        ("rtsp://me:hu/n@te#r2@cam.example/live", "rtsp://cam.example/live"),
        ("rtsp:/me:hunter2@cam.example/live", "rtsp:/cam.example/live"),
        ("rtsp://me:hunter2/live", "rtsp://me/live"),
        ("http://cam.example/video?user=me&pwd=hunter2", "http://cam.example/video"),
        ("http://cam.example/video?user=me&pwd=hun@ter2", "http://***"),
        ("rtsp://cam.example/user=me_password=hunter2_channel=1.sdp", "rtsp://cam.example/?channel=1"),
        ("rtsp://cam.example/cam/realmonitor?channel=2&pin=1234", "rtsp://cam.example/cam/realmonitor?channel=2"),
        ("rtsp://cam.example/h264Preview_01_main", "rtsp://cam.example/h264Preview_01_main"),
        ("rtsp://cam.example/warehouseentrance2", "rtsp://cam.example/warehouseentrance2"),
    ],
)
def test_urls_are_shown_without_secrets(url, shown):
    assert without_secrets(url) == shown


@pytest.mark.parametrize("token", ["Zq8fT2mKx91LbW4c", "kPwzRtYbNmQsVxLd", "0a1b2c3d-4e5f-6a7b-8c9d-abcdefabcdef"])
def test_a_token_for_a_path_is_hidden_and_yet_tells_cameras_apart(token):
    first, second = (find_sources(f"rtsps://cam.example/{each}?enableSrtp")[0] for each in (token, token[::-1]))
    assert token[:8] not in first.shown + first.name + repr(first)
    assert first.name != second.name


@pytest.mark.parametrize("password", ["hunt#er2", "hunt?er2", "hunt/er2", "2024#hunt"])
def test_a_password_that_would_end_the_host_is_refused_with_the_remedy(password):
    with pytest.raises(InputError, match="write those as %23") as failure:
        find_sources(f"rtsp://me:{password}@cam.example/live")
    assert "hunt" not in str(failure.value)
    assert find_sources("rtsp://cam.example:554/live?name=me@work")


def test_a_url_with_no_scheme_is_refused_without_its_password():
    with pytest.raises(InputError, match=r"^cam\.example/live: no such file"):
        find_sources("me:hunter2@cam.example/live")
