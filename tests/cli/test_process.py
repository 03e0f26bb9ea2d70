"""The program as a real process: signals, a full disk, and what it imports and sends."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import av
import pytest
from footage import events_in, played, rows_in

from sitewatch import assets
from sitewatch.datasets.formats.mot import read_mot

WATCH = [sys.executable, "-m", "sitewatch", "watch", assets.DEMO_CLIP, "--out", "out", "--no-second-look"]


def frames_before_any_damage(path):
    count = 0
    with av.open(path) as video:
        try:
            for _ in video.decode(video=0):
                count += 1
        except av.InvalidDataError:
            pass
    return count


def assert_whole_lines(folder):
    for path in (*folder.glob("*.csv"), *folder.glob("*.txt"), *folder.glob("*.jsonl")):
        assert path.read_bytes()[-1:] in (b"\n", b"")
    assert not json.loads((folder / "run.json").read_text())["complete"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_what_was_written_before_a_signal_is_whole_and_plays(tmp_path, sent):
    folder = tmp_path / "out/demo"
    with subprocess.Popen([*WATCH, "--site", assets.DEMO_SITE], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (folder / "events/2.jpg").exists():
            time.sleep(0.02)
        process.send_signal(sent)
        assert process.stderr.read() == b""
    assert_whole_lines(folder)
    watched = len(rows_in(folder / "motion.csv"))
    assert 20 < watched < 220
    assert frames_before_any_damage(folder / "annotated.mp4") >= watched - 12
    assert frames_before_any_damage(folder / "events/1.mp4") >= 10
    if sent != signal.SIGKILL:
        assert (process.returncode, read_mot(folder / "tracks.txt").frames.max()) == (130, watched)
        assert events_in(folder)[0]["kind"] == "zone"
        assert played(folder / "events/1.mp4") != []
        assert "Stopped at" in (folder / "report.html").read_text()


@pytest.mark.parametrize(("flags", "room"), [([], 900_000), (["--no-render"], 9_000)])
def test_a_full_disk_is_one_line_and_spoils_nothing(tmp_path, flags, room):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    ran = subprocess.run([*WATCH, *flags], cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit_files)
    assert (ran.returncode, ran.stderr) == (1, "error: out/demo: File too large; the results so far are kept\n")
    assert_whole_lines(tmp_path / "out/demo")
    assert flags or frames_before_any_damage(tmp_path / "out/demo/annotated.mp4") >= 10


def test_watching_imports_no_torch_opens_no_socket_and_leaves_no_usage_id(tmp_path, street_clip):
    script = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "os.fork") and os._exit(9))
import sitewatch
assert not {"numpy", "openvino", "av"} & set(sys.modules)
list(sitewatch.watch(sys.argv[1]))
assert "torch" not in sys.modules
"""
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}  # Without CI, which also silences telemetry.
    assert subprocess.run([sys.executable, "-c", script, street_clip], env=environment).returncode == 0
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / ".cache/sitewatch/models"}


def test_help_loads_no_heavy_library():
    script = "import sys, sitewatch.cli; print(*{'numpy', 'pydantic', 'av', 'cv2', 'openvino'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
