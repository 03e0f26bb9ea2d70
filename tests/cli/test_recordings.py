"""Recorders' folders: files that follow on, their cameras and their local times."""

import json
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from footage import demo_frames, events_in, played, rows_in, write_video
from scenes import EVERYWHERE

import sitewatch
from sitewatch.store import search
from sitewatch.store.database import Store
from sitewatch.video.file_names import camera_in_name, start_in_name
from sitewatch.video.recordings import recordings_among
from sitewatch.video.source import find_sources

TOKYO = ZoneInfo("Asia/Tokyo")
QUICK = "--out", "out", "--no-second-look"


@pytest.mark.parametrize(
    ("name", "camera", "start"),
    [
        ("cam_20260131_220006.mp4", "cam", "2026-01-31 22:00:06"),
        ("NVR_ch2_main_20260131220000_20260131221500.dav", "NVR_ch2_main", "2026-01-31 22:00:00"),
        ("gate/2026-01-31T22-00-00Z.mkv", "gate", "2026-01-31 22:00:00+00:00"),
        ("Yard 2026-01-31 at 22.00.00.mov", "Yard", "2026-01-31 22:00:00"),
        ("gate/0001.mp4", "gate", "None"),
        ("order_20261399999999.mp4", "order_20261399999999", "None"),
    ],
)
def test_a_files_name_gives_its_camera_and_its_start(name, camera, start):
    assert (camera_in_name(Path(name)), str(start_in_name(Path(name)))) == (camera, start)


def blank(path, seconds=5, **options):
    path.parent.mkdir(exist_ok=True)
    return write_video(path, [np.zeros((48, 64, 3), np.uint8)] * seconds, fps=1, **options)


def starts(folder, first_start=None):
    recordings = recordings_among(find_sources(folder), TOKYO, first_start)
    return [[file.recorded and f"{file.recorded:%H:%M:%S%z}" for file in each] for each in recordings]


def test_files_are_one_recording_only_if_one_cameras_follow_on(tmp_path):
    for name in ("a_20260131_220000", "a_20260131_220005", "a_20260131_220100", "b_20260131_220105"):
        blank(tmp_path / f"{name}.mp4")
    assert starts(tmp_path) == [["22:00:00+0900", "22:00:05+0900"], ["22:01:00+0900"], [None]]
    assert starts(tmp_path, datetime(2026, 1, 31, 23))[:2] == [["23:00:00+0900", "23:00:05+0900"], ["23:01:00+0900"]]


def test_undated_files_start_where_the_one_before_ends(tmp_path):
    for name in ("gate/9.mp4", "gate/10.mp4", "dock/1.mp4"):
        blank(tmp_path / name)
    assert starts(tmp_path) == [[None], [None], [None]]
    assert starts(tmp_path, datetime(2026, 1, 31, 8)) == [["08:00:00+0900"], ["08:00:00+0900", "08:00:05+0900"]]


def test_a_recorders_own_date_is_the_sites_local_time(cli, data, tmp_path):
    (tmp_path / "site.yaml").write_text("{timezone: Asia/Tokyo, cameras: {yard: {}}}")
    content = blank(tmp_path / "dated.avi", codec="mjpeg", pixels="yuvj420p").read_bytes()
    junk = content.index(b"JUNK")
    stamp = b"Sat Jan 31 14:00:00 2026\n\0"
    rest = int.from_bytes(content[junk + 4 : junk + 8], "little") - len(stamp) - 8
    chunks = b"IDIT" + len(stamp).to_bytes(4, "little") + stamp + b"JUNK" + rest.to_bytes(4, "little")
    (tmp_path / "dated.avi").write_bytes(content[:junk] + chunks + content[junk + len(chunks) :])
    sources = "dated.avi", data.parent / "cases/dated.dav"
    assert cli("watch", *sources, "--site", "site.yaml", "--seconds", 0.2, *QUICK).status == 0
    dates = [json.loads(path.read_text())["recorded"] for path in tmp_path.glob("out/*/run.json")]
    assert dates == ["2026-01-31T14:00:00+09:00"] * 2


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """Six seconds as one file and as three. Nobody can loiter for three seconds within a file of two."""
    folder = tmp_path_factory.mktemp("recorder")
    frames = demo_frames(60)[::2]
    write_video(folder / "whole.mp4", frames, fps=5)
    (folder / "parts").mkdir()
    for part in range(3):
        write_video(folder / f"parts/yard_20260131_22000{2 * part}.mp4", frames[10 * part : 10 * part + 10], fps=5)
    rules = [{"kind": "loiter", "seconds": 3}]
    (folder / "site.yaml").write_text(json.dumps({"cameras": {"gate": {"zones": {"all": EVERYWHERE}, "rules": rules}}}))
    return folder


def test_a_recording_split_into_files_gives_the_events_of_the_whole(cli, split, tmp_path):
    assert cli("watch", split / "whole.mp4", split / "parts", "--site", split / "site.yaml", *QUICK).status == 0
    folders = sorted(tmp_path.glob("out/yard_*"))
    joined = [(2 * number + each["start"], each) for number, folder in enumerate(folders) for each in events_in(folder)]
    whole = events_in(tmp_path / "out/whole")
    assert len(whole) >= 3
    assert sorted(start for start, _ in joined) == pytest.approx(sorted(each["start"] for each in whole), abs=0.7)
    for folder in folders:
        assert [int(row["frame"]) for row in rows_in(folder / "motion.csv")] == list(range(10))
        assert json.loads((folder / "run.json").read_text())["complete"]
        for event in events_in(folder):
            assert (0 <= event["start"] < 2, Path(event["source"]).stem) == (True, folder.name)
            assert played(folder / f"events/{event['id']}.mp4")[-1] >= event["end"] - event["start"]
    assert "31 Jan 2026, 22:00:02" in (folders[1] / "report.html").read_text()
    index = (tmp_path / "out/index.html").read_text()
    assert all(f"./{folder.name}/report.html" in index for folder in folders)

    (tmp_path / "tokyo.yaml").write_text("{timezone: Asia/Tokyo, cameras: {gate: {}}}")
    assert cli("import", *folders, "--site", "tokyo.yaml").status == 0
    with closing(Store.open(tmp_path / "sitewatch-data")) as store:
        stored = search.find(store, search.Filter(camera="gate"), 99)
    began = datetime(2026, 1, 31, 13, tzinfo=UTC)
    seconds = sorted((event.start - began).total_seconds() for event in stored)
    assert seconds == pytest.approx(sorted(start for start, _ in joined), abs=0.01)


def test_the_python_api_joins_files_too(split):
    results = list(sitewatch.watch(split / "parts", site=split / "site.yaml"))
    assert [result.frame.index for result in results] == 3 * list(range(10))
    assert sum(event.kind == "loiter" for result in results for event in result.events) >= 3


def test_a_damaged_file_costs_the_rest_of_its_recording_nothing(cli, split, tmp_path):
    shutil.copytree(split / "parts", tmp_path / "parts")
    middle = tmp_path / "parts/yard_20260131_220002.mp4"
    write_video(middle, demo_frames(20, 20)[::2], fps=5, options={"movflags": "faststart"})
    middle.write_bytes(middle.read_bytes()[: middle.stat().st_size * 2 // 3])
    (tmp_path / "out").mkdir()
    (tmp_path / "out/index.html").write_text("mine")
    ran = cli("watch", "parts", "--no-render", *QUICK)
    runs = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("out/*/run.json"))]
    assert (ran.status, [run["complete"] for run in runs], runs[2]["frames"]) == (1, [True, False, True], 10)
    assert "220002.mp4: cut off" in ran.err
    assert (tmp_path / "out/index.html").read_text() == "mine"
