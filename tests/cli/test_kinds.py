"""Falls, fights, safety gear and phrases on real footage, as a user would ask for them."""

import json

import av
import pytest
from footage import events_in, write_video

from sitewatch.config.site import Site
from sitewatch.evaluation.replay import replay
from sitewatch.events.corrections import Cases, Correction
from sitewatch.inference import phrases
from sitewatch.runs.reading import StoredRun

SIPPING = {"kind": "phrase", "name": "sip", "text": "Someone having a drink.", "unlike": "a person eating"}


def site_with(folder, *rules, **more):
    (folder / "site.yaml").write_text(json.dumps({"cameras": {"yard": {"rules": list(rules)}}, **more}))
    return folder / "site.yaml"


def watched(cli, folder, clip, *rules, seconds=60):
    site = site_with(folder, *rules)
    ran = cli("watch", clip, "--site", site, "--out", folder, "--no-render", "--seconds", seconds)
    assert (ran.status, ran.err) == (0, "")
    return folder / clip.stem


def test_a_camera_with_no_rules_watches_for_falls_and_fights_but_not_for_gear():
    kinds = {rule.kind for rule in Site.load(None).camera("camera").rules}
    assert (kinds >= {"fall", "fight"}, kinds & {"no-helmet", "no-vest", "phrase"}) == (True, set())


def test_a_fall_is_raised_though_the_detector_loses_the_person_and_a_verdict_can_silence_it(cli, data, tmp_path):
    run = StoredRun(watched(cli, tmp_path, data / "falls/fall-05.mp4", {"kind": "fall"}, seconds=10))
    (event,) = run.events
    assert (event.kind, event.raised - event.start) == ("fall", pytest.approx(3, abs=0.3))
    assert event.box[1] + event.box[3] > 640
    assert "went down" in event.reason
    assert [each.raised for each in replay(run, {})[0]] == [event.raised]
    vector = run.vectors[event.id]
    assert Correction(event.score, vector).silences(event.score, vector, Cases.of([]))


def test_kneeling_is_no_fall(cli, data, tmp_path):
    assert events_in(watched(cli, tmp_path, data / "everyday/home-05.mp4", {"kind": "fall", "seconds": 0.5})) == []


@pytest.mark.parametrize(
    ("pattern", "kinds"), [("fight/source02-fi033.mp4", ["fight"]), ("calm/source00-nofi062.mp4", [])]
)
def test_a_fight_is_one_event_and_people_going_about_their_business_are_none(cli, data, tmp_path, pattern, kinds):
    with av.open(next(data.glob(f"fights/train/{pattern}"))) as video:
        rate = video.streams.video[0].average_rate
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    clip = write_video(tmp_path / "clip.mp4", [*frames, *frames[::-1]], rate)
    assert [event["kind"] for event in events_in(watched(cli, tmp_path, clip, {"kind": "fight"}))] == kinds


def test_detect_scores_safety_gear_beside_the_behaviours(cli, data):
    pictures = data / "gear/images/195d690e.webp", data / "gear/images/1ce6a041.webp"
    worn, missing = (
        line["people"][0]["behaviours"]
        for line in cli("detect", *pictures, "--kind", "no-helmet", "--kind", "No-Vest").lines()
    )
    assert set(worn) == {"drink", "phone", "smoke", "no-helmet", "no-vest"}
    assert max(worn["no-helmet"], worn["no-vest"]) < 0.5 < min(missing["no-helmet"], missing["no-vest"])


@pytest.mark.parametrize(
    ("option", "cause"), [(("--kind", "fall"), "no-helmet, no-vest"), (("--phrase", " "), "no words")]
)
def test_detect_refuses_what_it_cannot_score(cli, option, cause):
    ran = cli("detect", "absent.jpg", *option)
    assert (ran.status, cause in ran.err) == (2, True)


def test_a_phrase_raises_events_under_its_name_and_needs_the_text_encoder_only_once(
    cli, data, tmp_path, monkeypatch, text_encoder
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    Site.load(site_with(tmp_path, SIPPING)).camera("yard")
    monkeypatch.delattr(phrases, "sentence_vectors")
    run = StoredRun(watched(cli, tmp_path, data / "clips/drink-seated.mp4", SIPPING, seconds=4))
    (event,) = run.events
    assert (event.kind, '"Someone having a drink."' in event.reason) == ("sip", True)
    assert ([each.kind for each in replay(run, {})[0]], replay(run, {"sip": 0.999})[0]) == (["sip"], [])


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([SIPPING | {"name": "Smoke"}], "cannot be called 'Smoke'"),
        ([SIPPING, SIPPING | {"text": "a person with a ladder"}], "both called 'sip'"),
        ([SIPPING | {"text": " "}], "text"),
        ([{"kind": "phrase", "text": "a ladder"}], "name"),
    ],
)
def test_a_phrase_that_cannot_work_is_refused_with_the_cause(cli, tmp_path, rules, cause):
    ran = cli("watch", "absent.mp4", "--site", site_with(tmp_path, *rules))
    assert (ran.status, cause in ran.err) == (2, True)


def test_a_receiver_can_ask_for_a_phrases_events(tmp_path):
    site = Site.load(site_with(tmp_path, SIPPING, notify=[{"url": "json://localhost", "kinds": ["sip"]}]))
    assert [list(each.kinds) for each in site.receivers().values()] == [["sip"]]
