"""`sitewatch search`, on a street where one person of four wears red."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sitewatch
from sitewatch.config.camera import CameraConfig
from sitewatch.files.images import read_image
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.inference.verifier import Verifier
from sitewatch.retrieval.ranking import packed, ranked
from sitewatch.retrieval.views import ViewChooser
from sitewatch.runs.batch import WatchOptions, jobs_for, watch_one
from sitewatch.video.source import find_sources

RED = "a person in a red jacket"
ACROSS_HER_KNEES = [[0.3, 0.42], [0.6, 0.42], [0.6, 0.428], [0.3, 0.428]]


@pytest.fixture(scope="module")
def watched(street_clip, tmp_path_factory, text_encoder):
    """Results that have been searched once."""
    folder = tmp_path_factory.mktemp("results")
    options = WatchOptions(render=False, seconds=0.6)
    camera = CameraConfig(id="street", masks={"rail": ACROSS_HER_KNEES})
    (job,) = jobs_for([(find_sources(street_clip)[0], camera)], options)
    watch_one(job, ModelPool(ModelChoice(second_look=False)), options, lambda _: folder)
    assert not (folder / "people.index").exists()
    sitewatch.search(RED, folder)
    return folder


@pytest.fixture
def results(watched, tmp_path):
    return shutil.copytree(watched, tmp_path / "out/street")


def wears_red(box):
    return 280 < box[0] < 380 and box[1] < 220


def test_everyone_is_listed_once_the_best_first_and_nothing_is_embedded_twice(cli, results, street_clip, monkeypatch):
    monkeypatch.setattr(Verifier, "embed", None)
    assert cli("search", RED, "out", "--json", "found.jsonl").status == 0
    lines = [json.loads(line) for line in Path("found.jsonl").read_text().splitlines()]
    assert len({line["track_id"] for line in lines}) == len(lines) >= 3
    assert len(lines) == json.loads((results / "run.json").read_text())["people"]
    assert [line["score"] for line in lines] == sorted((line["score"] for line in lines), reverse=True)
    assert (wears_red(lines[0]["box"]), lines[0]["source"], lines[0]["time"] < 0.6) == (True, str(street_clip), True)
    assert read_image(Path(lines[0]["picture"])).max(axis=(1, 2)).min() < 40, "the mask is applied"
    assert lines[0]["picture"] in cli("search", RED, "out", "--top", 1).out


def test_a_picture_finds_its_person(cli, results):
    last = sitewatch.search(RED, results)[-1]
    assert cli("search", "--like", last.picture, results, "--top", 1, "--json", "found.json").status == 0
    assert json.loads(Path("found.json").read_text())["track_id"] == last.track_id


def test_results_without_pictures_are_searched_in_their_video_or_say_why_not(cli, results, tmp_path):
    shutil.rmtree(results / "people")
    (results / "people.jsonl").unlink()
    (results / "people.index").write_bytes((results / "people.index").read_bytes()[:-9])
    shutil.unpack_archive(Path(__file__).parents[1] / "released/0.1.0.zip", tmp_path)
    ran = cli("search", RED, "results/yard", "out", "--json", "found.jsonl")
    assert (ran.status, "yard.mp4 is not there; put it back, or watch it again" in ran.err) == (1, True)
    best = json.loads(Path("found.jsonl").read_text().splitlines()[0])
    assert (wears_red(best["box"]), best["picture"], (results / "people").exists()) == (True, None, False)


@pytest.mark.parametrize(
    ("arguments", "why"), [(["out"], "give the words"), (["", "out"], "no words"), ([RED, "."], "no results")]
)
def test_a_wrong_command_is_refused(cli, results, arguments, why):
    ran = cli("search", *arguments)
    assert (ran.status > 0, why in ran.err) == (True, True)


def test_someone_who_stays_gets_a_new_view_only_when_it_is_much_better_or_long_after():
    chooser = ViewChooser()
    views = []
    for time in np.arange(0, 400, 0.5).tolist():
        views += chooser.settle() if chooser.is_due(time) else []
        chooser.add(time, [1], [100, 100, 150, 200] if time < 35 else [100, 100, 200, 300], (640, 480))
    assert [(round(view.time), len(view.others)) for view in views] == [(0, 2), (35, 2), (336, 2)]


def test_look_alikes_share_their_scores_and_someone_seen_once_keeps_theirs():
    twin, alone = np.eye(768, dtype=np.float32)[:2]
    vectors = np.array([packed(twin), packed(alone), packed(twin)])
    order, scores = ranked(np.array([0.9, 0.8, 0.5]), vectors.__getitem__)
    assert (order.tolist(), scores.tolist()) == ([1, 0, 2], pytest.approx([0.8, 0.7, 0.7]))
