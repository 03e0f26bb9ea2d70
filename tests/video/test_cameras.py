"""Cameras that are unlike the usual RTSP stream: pictures on request, HLS, rare keyframes, and TLS."""

import itertools
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import pytest
from footage import write_video
from programs import eventually, free_port, mediamtx, program, rtsp_camera

from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame, Gap
from sitewatch.files.images import jpeg
from sitewatch.video import capture, decoding
from sitewatch.video.capture import Capture
from sitewatch.video.certificates import tls_options
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import find_sources


@pytest.fixture(scope="module")
def small(street):
    return [cv2.resize(image, (192, 144), interpolation=cv2.INTER_AREA) for image in street]


@contextmanager
def serving(answer, context=None):
    """Answers each path with what `answer` makes of it, and gives the server's host and port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = answer(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def first_items(source, count, **options):
    with closing(Capture(source, **options)) as live:
        return list(itertools.islice(live.items(threading.Event()), count))


@pytest.mark.parametrize("path", ["snapshot.jpg", "cgi-bin/snapshot.cgi"])
def test_a_url_that_gives_one_picture_is_polled_at_the_cameras_rate(small, path):
    asked = []
    with serving(lambda _: asked.append(time.monotonic()) or jpeg(small[len(asked) % 20])) as host:
        frames = first_items(*find_sources(f"http://{host}/{path}"), 5, fps=2)
    assert all(isinstance(frame, Frame) for frame in frames)
    assert (len(asked) <= 7, asked[-1] - asked[0] > 1.9) == (True, True)


def test_watch_goes_on_polling_a_picture(cli, small, tmp_path):
    with serving(lambda _: jpeg(small[0])) as host:
        assert cli("watch", f"http://{host}/a.jpg", "--seconds", 2, "--out", "out", "--no-second-look").status == 0
    assert len(next(tmp_path.glob("out/*/motion.csv")).read_text().splitlines()) > 3


def test_every_frame_of_a_live_hls_stream_comes_at_its_own_pace(small, tmp_path):
    options = {"hls_time": "2", "hls_list_size": "0", "hls_flags": "omit_endlist"}
    write_video(tmp_path / "live.m3u8", 3 * small, kind="hls", options=options)
    with serving(lambda path: (tmp_path / path[1:]).read_bytes()) as host:
        frames = first_items(*find_sources(f"http://{host}/live.m3u8"), 30, depth=20)
    assert [frame.index for frame in frames] == list(range(30))
    assert frames[-1].time - frames[0].time > 2.8


def test_a_camera_is_not_offline_while_its_first_keyframe_is_awaited(small, tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "SILENT_SECONDS", 1.5)
    clip = write_video(tmp_path / "a.mp4", 2 * small, fps=5, keyframe_seconds=8)
    with mediamtx(tmp_path) as server, rtsp_camera(clip, f"{server}/yard"):
        time.sleep(1)
        with closing(Capture(*find_sources(f"{server}/yard"))) as live:
            gaps = list(itertools.takewhile(lambda item: isinstance(item, Gap), live.items(threading.Event())))
    assert (len(gaps) > 2, gaps[-1].cause) == (True, None)


def certificate(folder, name):
    """Makes one that is signed by itself, and gives its file and its key's."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=localhost"]
    subprocess.run(
        [program("openssl"), *command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True
    )
    return files


def test_a_certificate_must_be_trusted_or_the_one_first_seen(small, tmp_path, monkeypatch):
    own, strangers, trusted = (certificate(tmp_path, name) for name in ("own", "stranger", "trusted"))
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted[0]))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*own)
    asked = []
    with serving(lambda path: asked.append(path) or jpeg(small[0]), context) as host:
        (source,) = find_sources(f"https://me:hunter2@{host.replace('127.0.0.1', 'localhost')}/a.jpg")

        def size_with(files):
            context.load_cert_chain(*files)
            with closing(Decoder(source)) as decoder:
                return next(decoder.frames()).size

        assert size_with(own) == size_with(own) == (192, 144)
        checked = tls_options(source, 5)
        asked.clear()
        with pytest.raises(InputError, match=r"not the one first seen.*delete .*localhost_\d+\.pem"):
            size_with(strangers)
        with monkeypatch.context() as patch:  # As if the stranger had come between our check and FFmpeg's connection.
            patch.setattr(decoding, "tls_options", lambda *_: checked)
            with pytest.raises(InputError):
                size_with(strangers)
        assert asked == []

        assert size_with(trusted) == (192, 144)
        with pytest.raises(InputError, match="not the one first seen"):
            size_with(own)


def test_an_rtsps_cameras_certificate_is_checked_on_the_connection_that_carries_its_video(small, tmp_path):
    own, strangers = certificate(tmp_path, "own"), certificate(tmp_path, "stranger")
    port = free_port()
    secure = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
    secure |= {"rtspServerCert": str(own[0]), "rtspServerKey": str(own[1])}
    clip = write_video(tmp_path / "a.mp4", small)
    with mediamtx(tmp_path, **secure) as server, rtsp_camera(clip, f"{server}/yard"):
        (source,) = find_sources(f"rtsps://viewer:hunter2@127.0.0.1:{port}/yard")
        source = replace(source, certificates=tmp_path / "pins")
        with closing(Capture(source)) as live:
            assert eventually(lambda: live.take(1)).size == (192, 144)
        with pytest.raises(av.FFmpegError):
            av.open(source.address, options=tls_options(source, 5) | {"ca_file": str(strangers[0])}, timeout=5)
