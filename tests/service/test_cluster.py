"""A real Ray cluster of two nodes on loopback."""

import io
import json
import signal
import subprocess
import sys
from contextlib import closing

import cv2
import psutil
import pytest
from footage import demo_frames, events_in, played, write_video
from programs import Cluster, Service, Webhook, eventually, free_port, is_alive, kill_with_children

CAMERA = {"fps": 3, "zones": {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}, "rules": [{"kind": "zone"}]}
SAME_FILES = ("events.jsonl", "events.csv", "tracks.txt", "motion.csv", "scores.csv", "regions.csv")


@pytest.fixture(scope="module")
def cluster():
    with closing(Cluster(cores=1)) as started, pytest.MonkeyPatch.context() as patch:
        for name, value in started.environment.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two of its recordings have one name."""
    folder = tmp_path_factory.mktemp("archive")
    frames = [cv2.resize(image[100:436, 150:726], (384, 224)) for image in demo_frames(160)]
    for number, name in enumerate(["a/gate", "b/gate", "b/yard", "c/dock"]):
        (folder / name).parent.mkdir(exist_ok=True)
        write_video(folder / f"{name}.mp4", frames[20 * number :][:100])
    (folder / "site.yaml").write_text(json.dumps({"cameras": {"any": CAMERA}}))
    return folder


def test_an_archive_gives_what_one_process_gives_through_a_stop_and_a_lost_node(cluster, archive, cli, tmp_path):
    arguments = ["watch", archive, "--site", archive / "site.yaml", "--no-render"]
    command = [sys.executable, "-m", "sitewatch", *arguments, "--out", "spread", "--cluster", cluster.address]
    out = tmp_path / "spread"

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as first:
        assert "watched in" in first.stdout.readline()
        first.send_signal(signal.SIGINT)
        assert "Stopped" in first.stdout.read()
    (kept,) = out.iterdir()
    assert first.returncode == 130
    written = (kept / "tracks.txt").stat().st_mtime_ns

    def is_writing(node):
        return any("tracks.txt" in file.path for each in node.children(recursive=True) for file in each.open_files())

    node = cluster.join(cores=1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as second:
        eventually(lambda: is_writing(node))
        kill_with_children(node)
        said = second.stdout.read()
    assert (second.returncode, said.count("watched in")) == (0, 3)
    assert "1 of 4 recordings were done already" in said
    assert (kept / "tracks.txt").stat().st_mtime_ns == written

    assert cli(*arguments, "--out", "alone").status == 0
    assert sorted(folder.name for folder in out.iterdir()) == ["dock", "gate", "gate-2", "index.html", "yard"]
    for folder in out.glob("*/"):
        assert events_in(folder) != []
        for name in SAME_FILES:
            assert (folder / name).read_bytes() == (tmp_path / "alone" / folder.name / name).read_bytes()


def test_a_lost_nodes_cameras_move_and_no_event_is_lost_or_doubled(cluster, archive, postgres, tmp_path):
    node = cluster.join(cores=1)
    cameras = {name: CAMERA | {"source": str(archive / "a/gate.mp4")} for name in ("north", "south")}
    with Webhook() as hook:
        site = {"cameras": cameras, "database": postgres.new_database(), "notify": hook.url}
        with Service(tmp_path, site, "--cluster", cluster.address) as service:
            eventually(lambda: all(service.events(camera=name, kind="zone") for name in cameras))
            before = {name: service.camera(name) for name in cameras}
            (moving,) = (name for name in cameras if node in psutil.Process(before[name]["pid"]).parents())
            (staying,) = cameras.keys() - {moving}
            assert service.get(f"/api/cameras/{before[moving]['id']}/picture").content.startswith(b"\xff\xd8")
            earlier = {event["id"] for event in service.events(camera=moving, kind="zone")}
            kill_with_children(node)

            eventually(lambda: [each for each in service.events(camera=moving, kind="camera") if not each["open"]])
            (gap,) = service.events(camera=moving, kind="camera")
            eventually(lambda: any(each["start"] > gap["start"] for each in service.events(camera=moving, kind="zone")))
            assert service.camera(moving)["node"] == service.camera(staying)["node"] != before[moving]["node"]
            assert service.camera(staying)["pid"] == before[staying]["pid"]
            eventually(lambda: all(service.get(f"/api/events/{each}").json()["clip_start"] for each in earlier))
            assert all(played(io.BytesIO(service.get(f"/api/events/{each}/clip").content)) for each in earlier)

            notified, events = [message["id"] for message in hook.taken], service.events()
            assert len(notified) == len(set(notified))
            assert earlier <= set(notified) <= {event["id"] for event in events}
            seen = [event for event in events if (event["camera"], event["kind"]) == (moving, "zone")]
            assert not any(event["open"] for event in seen if event["start"] < gap["start"])
            assert not any(event["start"] < gap["start"] < gap["end"] < event["end"] for event in seen)

            # A worker that loses the service must end, or its camera would be watched twice.
            workers = [psutil.Process(service.camera(name)["pid"]) for name in cameras]
            service.processes[0].suspend()
            eventually(lambda: not any(map(is_alive, workers)))
    assert "Traceback" not in service.output


@pytest.mark.parametrize(
    ("address", "token", "status", "message"),
    [
        ("127.0.0.1:{port}", 16 * "x", 1, "no cluster answers at 127.0.0.1:"),  # Trying again may help.
        ("127.0.0.1", 16 * "x", 2, "takes the head's HOST:PORT"),
        ("127.0.0.1:{port}", "", 2, "set RAY_AUTH_TOKEN"),
    ],
)
def test_a_cluster_that_cannot_be_used_is_one_line(cli, street_clip, monkeypatch, address, token, status, message):
    monkeypatch.setenv("RAY_AUTH_TOKEN", token)
    ran = cli("watch", street_clip, "--cluster", address.format(port=free_port()))
    assert (ran.status, message in ran.err, ran.err.count("\n")) == (status, True, 1)


def test_serving_on_a_cluster_needs_postgresql(cli):
    assert "needs a PostgreSQL database" in cli("serve", "--cluster", "127.0.0.1:1").err
