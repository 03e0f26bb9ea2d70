"""Calibrating, watching and scoring real footage, as a user would."""

import json

import av
import pytest
from footage import events_in, rows_in, write_video
from PIL import Image

import sitewatch
from sitewatch.cli import app
from sitewatch.evaluation.replay import replay
from sitewatch.runs.reading import StoredRun


@pytest.fixture(scope="module")
def panic(data, tmp_path_factory):
    """The results of watching a crowd that suddenly runs."""
    out, scene = tmp_path_factory.mktemp("panic"), data / "motion/umn-1"
    sitewatch.calibrate(scene / "normal", out=out / "lawn.motion")
    arguments = ["watch", scene / "test", "--motion", out / "lawn.motion", "--out", out, "--no-render"]
    assert app([*map(str, arguments)], standalone_mode=False) == 0
    return out


@pytest.fixture(scope="module")
def drink(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("drink")
    assert (
        app(["watch", str(data / "clips/drink-seated.mp4"), "--out", str(out), "--no-render"], standalone_mode=False)
        == 0
    )
    return out


def figures(cli, tmp_path, *arguments):
    ran = cli("eval", *arguments, "--json", "figures.json")
    assert (ran.status, ran.err) == (0, "")
    return json.loads((tmp_path / "figures.json").read_text())


@pytest.mark.parametrize(("clip", "onset"), [("umn01", 285 / 30), ("umn02", 473 / 30)])
def test_a_panic_is_one_global_event_and_there_is_none_before_it(panic, clip, onset):
    (event,) = events_in(panic / clip)
    assert (event["kind"], event["scope"], event["start"]) == ("motion", "global", pytest.approx(onset + 0.5, abs=1))
    assert event["end"] > onset + 2
    assert len(event["track_ids"]) >= 3
    assert Image.open(panic / clip / "events/1.jpg").size == (320, 240)


def panic_at(fps, data, panic, tmp_path):
    """Gives the results of the second panic, from its twelfth second."""
    with av.open(data / "motion/umn-1/test/umn02.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)][360:]
    clip = write_video(tmp_path / "a.mp4", (frames[int(n * 30 / fps)] for n in range(int(len(frames) * fps / 30))), fps)
    return list(sitewatch.watch(clip, motion=panic / "lawn.motion"))


@pytest.mark.parametrize("fps", [2, 5, 60])
def test_a_panic_is_the_same_event_at_other_frame_rates(data, panic, tmp_path, fps):
    """The crowd has left by 0:19.5, and for a second more one straggler scores just at the threshold."""
    (event,) = [event for result in panic_at(fps, data, panic, tmp_path) for event in result.events]
    (usual,) = events_in(panic / "umn02")
    assert (event.scope, 12 + event.start) == ("global", pytest.approx(usual["start"], abs=1))
    assert 12 + event.end == pytest.approx(19.5, abs=1)


@pytest.mark.parametrize("fps", [1, 1.5])
def test_a_rate_that_is_too_low_to_measure_running_is_named(data, panic, tmp_path, fps):
    notes = [note for result in panic_at(fps, data, panic, tmp_path) for note in result.notes]
    assert notes == [
        f"frames are {1 / fps:.1f} s apart, and the rule 'fight' misses events unless there is one every 0.5 s",
        f"frames are {1 / fps:.1f} s apart, so unusual motion is often missed; it needs 3 or more a second",
    ]


def test_two_sips_are_one_event_and_a_face_is_none(drink):
    assert [event["kind"] for event in events_in(drink / "drink-seated")] == ["drink"]


@pytest.mark.parametrize(("clip", "kinds"), [("phone-seated", ["phone"]), ("normal-laptop", [])])
def test_texting_is_an_event_and_typing_is_none(data, clip, kinds):
    results = sitewatch.watch(data / f"clips/{clip}.mp4", seconds=10)
    assert [event.kind for result in results for event in result.events] == kinds


def test_a_replay_under_the_same_thresholds_gives_the_same_events(panic, drink):
    for folder in (panic / "umn01", drink / "drink-seated"):
        run = StoredRun(folder)
        assert replay(run, {}) == [run.events]


def test_eval_motion_scores_frames_and_regions(cli, tmp_path, panic):
    frames = {50: 0, 100: 0, 320: 1, 330: 1}
    (tmp_path / "frames.csv").write_text(
        "clip,frame,abnormal\n" + "".join(f"umn01,{n},{a}\n" for n, a in frames.items())
    )
    x1, y1, x2, y2 = StoredRun(panic / "umn01").motion[320][1].readings[0].box
    regions = f"clip,frame,x,y,width,height\numn01,320,{x1},{y1},{x2 - x1},{y2 - y1}\numn01,330,0,0,2,2\n"
    (tmp_path / "regions.csv").write_text(regions)
    scores = figures(
        cli, tmp_path, "motion", panic, "--truth", "frames.csv", "--regions", "regions.csv", "--plot", "roc.png"
    )
    assert scores["motion"] == {
        "auc": 100,
        "equal_error_rate": 0,
        "frames": 4,
        "unscored": 0,
        "flagged": 2,
        "on_target": 50,
    }
    assert Image.open(tmp_path / "roc.png").format == "PNG"


def test_eval_alerts_counts_catches_and_false_alerts_and_replays(cli, tmp_path, panic):
    (tmp_path / "true.csv").write_text("source,kind,start,end\numn01.mp4,motion,9,13\numn02,motion,1,2\n")
    scores = figures(cli, tmp_path, "alerts", panic, "--truth", "true.csv", "--plot", "trade.png")["motion"]
    hours = sum(float(rows_in(panic / clip / "motion.csv")[-1]["time"]) for clip in ("umn01", "umn02")) / 3600
    assert scores == {
        "episodes": 2,
        "caught": 50,
        "false_alerts": 1,
        "false_per_hour": pytest.approx(1 / hours),
        "seconds_to_alert": pytest.approx(events_in(panic / "umn01")[0]["raised"] - 9),
    }
    assert Image.open(tmp_path / "trade.png").format == "PNG"
    deaf = figures(cli, tmp_path, "alerts", panic, "--truth", "true.csv", "--threshold", "motion=99")["motion"]
    assert (deaf["caught"], deaf["false_alerts"]) == (0, 0)


@pytest.mark.parametrize(
    ("row", "cause"), [("umn09,motion,1,2", "none of the runs"), ("umn01,running,1,2", "not one of")]
)
def test_truth_that_cannot_match_is_refused_rather_than_counted_as_missed(cli, tmp_path, panic, row, cause):
    (tmp_path / "true.csv").write_text(f"source,kind,start,end\n{row}\n")
    ran = cli("eval", "alerts", panic, "--truth", "true.csv")
    assert (ran.status, cause in ran.err) == (1, True)


def test_eval_tracks_gives_the_truth_full_marks(cli, tmp_path, data):
    truth = data / "tracking/TUD-Campus/gt.txt"
    (scores,) = figures(cli, tmp_path, "tracks", truth, "--truth", truth).values()
    assert (scores["hota"], scores["mota"], scores["idf1"]) == (100, 100, 100)


def test_calibrating_on_two_cameras_names_the_stranger(cli, data):
    normal = [data / "motion" / clip for clip in ("umn-1/normal/umn01.mp4", "umn-2/normal/umn03.mp4")]
    ran = cli("calibrate", *normal, "--out", "mixed.motion")
    assert (ran.status, "umn03.mp4: most of it shows another view" in ran.err) == (1, True)
