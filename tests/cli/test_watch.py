import json
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest
from footage import demo_frames, events_in, mark_rotation, played, rows_in, write_video
from PIL import Image

import sitewatch
from sitewatch.core.boxes import iou
from sitewatch.datasets.formats.mot import read_mot
from sitewatch.evaluation.replay import replay
from sitewatch.runs.reading import StoredRun

QUICK = ("--out", "out", "--no-second-look")
EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def write_site(folder, **camera):
    (folder / "site.yaml").write_text(json.dumps({"cameras": {"yard": camera}}))
    return "--site", "site.yaml"


def people_at(folder, frame):
    rows = read_mot(folder / "tracks.txt")
    return rows.boxes[rows.frames == frame]


def test_the_demo_writes_every_output(cli, tmp_path):
    ran, folder = cli("demo"), tmp_path / "sitewatch-out/demo"
    events = events_in(folder)
    assert (ran.status, {event["kind"] for event in events}) == (0, {"zone", "line"})
    assert ran.out.count("entered lawn") == 2
    crossings = Counter(event["direction"] for event in events if event["kind"] == "line")
    assert {row["direction"]: int(row["count"]) for row in rows_in(folder / "counts.csv")} == crossings
    assert sorted(crossings) == ["left", "right"]
    assert replay(run := StoredRun(folder), {}) == [run.events]
    assert json.loads((folder / "run.json").read_text())["settings"]["tracker"]["max_age"] == 4
    assert "normal motion was learned from 0:00.0 to 0:07.3" in ran.out
    assert [row["reason"] for row in rows_in(folder / "events.csv")] == [event["reason"] for event in events]

    assert played(folder / "annotated.mp4") == pytest.approx(np.arange(220) / 10)
    motion = rows_in(folder / "motion.csv")
    assert [int(row["frame"]) for row in motion] == list(range(220))
    assert (motion[0]["score"], float(motion[-1]["score"]) < float(motion[-1]["threshold"])) == ("", True)
    assert set(read_mot(folder / "tracks.txt").frames) == set(range(1, 221))
    for row in rows_in(folder / "scores.csv"):
        if abs(height := float(row["y2"]) - float(row["y1"])) >= 160 or height < 90:
            assert (row["judged"], bool(row["phone"])) == (("1", True) if height >= 160 else ("0", False))

    report = (folder / "report.html").read_text()
    assert "not judged" in report
    assert "://" not in report
    for event in events:
        assert Image.open(folder / f"events/{event['id']}.jpg").size == (768, 576)
        assert played(folder / f"events/{event['id']}.mp4")[-1] >= event["end"] - event["start"]
        assert f'src="events/{event["id"]}.mp4"' in report


def test_frame_rate_changes_neither_events_nor_their_times(cli, tmp_path):
    scene = [cv2.resize(image, (512, 384), interpolation=cv2.INTER_AREA) for image in demo_frames(80, start=20)]
    site = write_site(tmp_path, zones={"lawn": [[0, 0.5], [0.55, 0.65], [0.9, 1], [0, 1]]}, rules=[{"kind": "zone"}])
    rates = (2, 5, 10, 30, 60)
    for fps in rates:
        write_video(tmp_path / f"{fps}.mp4", (scene[index * 10 // fps] for index in range(8 * fps)), fps)
    assert cli("watch", *(f"{fps}.mp4" for fps in rates), *site, *QUICK, "--no-render").status == 0

    times = {fps: sorted((e["start"], e["end"]) for e in events_in(tmp_path / f"out/{fps}")) for fps in rates}
    assert len(times[10]) == 2
    for fps in rates:
        assert np.array(times[fps]) == pytest.approx(np.array(times[10]), abs=1)
        assert set(read_mot(tmp_path / f"out/{fps}/tracks.txt").frames) == set(range(1, 8 * fps + 1))
        assert len(rows_in(tmp_path / f"out/{fps}/motion.csv")) == 8 * fps


@pytest.mark.parametrize("interval", [2, 10])
def test_a_frame_every_few_seconds_still_shows_who_is_in_a_zone_and_says_what_cannot_work(cli, tmp_path, interval):
    write_video(tmp_path / "slow.mp4", demo_frames(220)[::20], times=[interval * index for index in range(11)])
    lawn = [[0, 0.55], [0.55, 0.7], [0.9, 1], [0, 1]]
    ran = cli("watch", "slow.mp4", *write_site(tmp_path, zones={"lawn": lawn}), *QUICK)
    assert {event["kind"] for event in events_in(tmp_path / "out/slow")} == {"zone"}
    assert f"frames are {interval}.0 s apart, so unusual motion cannot be measured" in ran.out


def test_a_camera_rule_finds_a_covered_lens_in_a_recording(cli, tmp_path, street):
    small = [image[::4, ::4] for image in street]
    write_video(tmp_path / "covered.mp4", small + [np.full_like(small[0], 30)] * 30)
    assert (
        cli("watch", "covered.mp4", *write_site(tmp_path, rules=[{"kind": "camera", "seconds": 2}]), *QUICK).status == 0
    )
    assert [(each["fault"], each["start"]) for each in events_in(tmp_path / "out/covered")] == [("dark", 2)]


def test_turned_4k_and_odd_sized_clips_show_the_same_people(cli, tmp_path, street):
    write_video(tmp_path / "plain.mp4", street[:4])
    mark_rotation(write_video(tmp_path / "turned.mp4", map(np.rot90, street[:4])), 90)
    write_video(tmp_path / "4k.mp4", (cv2.resize(image, (3840, 2880)) for image in street[:4]))
    write_video(tmp_path / "odd.mp4", (image[:575, :767] for image in street[:4]), pixels="yuv444p")
    assert cli("watch", ".", *QUICK).status == 0
    plain = people_at(tmp_path / "out/plain", 2)
    assert len(plain) >= 2
    for name, scale in (("turned", 1), ("4k", 5), ("odd", 1)):
        assert (iou(plain, people_at(tmp_path / "out" / name, 2) / scale).max(1) > 0.7).all()
        assert len(played(tmp_path / "out" / name / "annotated.mp4")) == 4


def test_a_new_frame_size_keeps_ids_and_zones_and_raises_no_motion(cli, tmp_path, street):
    later = [cv2.resize(image, (1024, 576)) for image in demo_frames(20, start=30)]
    parts = [write_video(tmp_path / "part.ts", images).read_bytes() for images in (demo_frames(30), later)]
    (tmp_path / "resized.ts").write_bytes(b"".join(parts))
    write_video(tmp_path / "steady.ts", demo_frames(50))
    site = write_site(tmp_path, zones={"right": [[0.6, 0.5], [1, 0.5], [1, 1], [0.6, 1]]})
    assert cli("watch", "resized.ts", "steady.ts", *site, *QUICK).status == 0
    resized, steady = (
        sorted(events_in(tmp_path / "out" / name), key=lambda e: e["id"]) for name in ("resized", "steady")
    )
    assert [event["kind"] for event in resized] == [event["kind"] for event in steady] != []
    assert [event["end"] for event in resized] == pytest.approx([event["end"] for event in steady], abs=0.5)
    assert len(played(tmp_path / "out/resized/annotated.mp4")) == 50


def test_bad_sources_get_a_line_each_and_the_rest_still_run(cli, tmp_path, street_clip):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes(street_clip.read_bytes()[: street_clip.stat().st_size * 6 // 10])
    site = write_site(tmp_path, zones={"all": EVERYWHERE})
    ran = cli("watch", "empty.mp4", "absent.mp4", "cut.mp4", street_clip, *site, *QUICK)
    assert ran.status == 1
    assert sorted(line.split(": ")[1] for line in ran.err.splitlines()) == ["absent.mp4", "cut.mp4", "empty.mp4"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["cut", "index.html", "street"]
    assert events_in(tmp_path / "out/cut") != []
    assert "cut off at 0:0" in (tmp_path / "out/cut/report.html").read_text()


def test_awkward_names_work_and_nothing_is_overwritten(cli, tmp_path, street):
    clip = write_video(tmp_path / "clip.mp4", [image[::4, ::4] for image in street[:2]])
    names = ["a/gate.mp4", "b/Gate.MP4", "-dash.mp4", "Straße 东门 [1] 100%d.mp4", "12:30.mp4", "mine.mp4"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    (tmp_path / "out/mine").mkdir(parents=True)
    (tmp_path / "out/mine/notes.txt").write_text("keep me")
    assert cli("watch", *QUICK, "--", *names).status == 0
    (tmp_path / "out/gate/verdict.txt").write_text("keep me too")
    again = cli("watch", "a/gate.mp4", *QUICK, "--no-render")

    assert "moved to out/gate.earlier-1" in again.out
    folders = {"gate", "gate.earlier-1", "Gate-2", "-dash", "Straße 东门 [1] 100%d", "12:30", "mine-2"}
    assert {path.parent.name for path in (tmp_path / "out").glob("*/report.html")} == folders
    assert (tmp_path / "out/mine/notes.txt").read_text() == "keep me"
    assert (tmp_path / "out/gate.earlier-1/verdict.txt").read_text() == "keep me too"
    assert not (tmp_path / "out/gate/annotated.mp4").exists()


def test_a_folders_own_results_are_not_watched_again(cli, tmp_path, street):
    write_video(tmp_path / "clip.mp4", [image[::4, ::4] for image in street[:2]])
    assert [cli("watch", ".", *QUICK).status for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["clip", "clip.earlier-1"]


def test_users_text_stays_text(cli, tmp_path, street_clip):
    name = "=1+1 <img src=x> [bold]\x1b"
    shutil.copy(street_clip, tmp_path / f"{name}.mp4")
    ran = cli("watch", f"{name}.mp4", *write_site(tmp_path, zones={"<script>[/]": EVERYWHERE}), *QUICK, "--no-render")
    folder = tmp_path / "out" / name
    assert "entered <script>[/]" in ran.out
    assert "\x1b" not in ran.out
    assert rows_in(folder / "events.csv")[0]["source"] == f"'{name}.mp4"
    assert events_in(folder)[0]["source"] == f"{name}.mp4"
    report = (folder / "report.html").read_text()
    assert ("<script>" in report, "<img src=x>" in report, "&lt;script&gt;" in report) == (False, False, True)


def test_a_site_file_supplies_sources_and_its_hours_follow_its_time_zone(cli, tmp_path, street_clip, monkeypatch):
    rule = {"kind": "zone", "hours": "20:00-06:00"}
    cameras = {"yard": {"source": "${CLIPS}/street.mp4", "zones": {"all": EVERYWHERE}, "rules": [rule]}, "gate": {}}
    (tmp_path / "site.yaml").write_text(json.dumps({"timezone": "Asia/Tokyo", "cameras": cameras}))
    yard = ("watch", "--site", "site.yaml", "--camera", "yard", *QUICK, "--no-render", "--seconds", 1)
    assert "CLIPS is not set" in cli(*yard).err
    monkeypatch.setenv("CLIPS", str(street_clip.parent))
    for recorded, raised in (("2026-01-01 23:00:00", True), ("2026-01-01 12:00:00", False)):
        assert cli(*yard, "--recorded", recorded).status == 0
        assert bool(events_in(tmp_path / "out/street")) == raised
    unclear = cli("watch", street_clip, "--site", "site.yaml", *QUICK)
    assert (unclear.status, "Choose from yard, gate with --camera" in unclear.err) == (2, True)


def test_the_python_api_gives_a_result_for_each_frame_and_each_event_once(tmp_path, street_clip):
    write_site(tmp_path, zones={"all": EVERYWHERE})
    results = list(sitewatch.watch(street_clip, site=tmp_path / "site.yaml"))
    assert [result.frame.index for result in results] == list(range(20))
    events = [event for result in results for event in result.events]
    assert sorted(event.id for event in events) == list(range(1, len(events) + 1))
    assert {event.track_id for event in events} >= {event.track_id for event in results[10].ongoing} != set()
    with pytest.raises(sitewatch.InputError, match="no such file"):
        next(sitewatch.watch(tmp_path / "absent.mp4"))


def test_detect_writes_a_line_for_each_good_picture_and_spares_pictures(cli, tmp_path, street):
    Image.fromarray(street[0]).save(tmp_path / "a.png")
    (tmp_path / "b.jpg").write_text("not a picture")
    ran = cli("detect", ".", "--json", "found.jsonl", "--no-second-look")
    (line,) = map(json.loads, (tmp_path / "found.jsonl").read_text().splitlines())
    assert (ran.status, ran.err) == (1, "error: b.jpg: not a picture in a known format\n")
    assert (line["image"], set(line["people"][0])) == ("a.png", {"box", "score", "behaviours"})
    (full,) = cli("detect", "a.png", "--min-score", 0.001, "--no-second-look").lines()
    assert full["people"][: len(line["people"])] == line["people"] != full["people"]
    assert cli("detect", "--json", "a.png", "b.jpg").status == 2
    assert Image.open(tmp_path / "a.png").size == (768, 576)
