import re

import pytest
from footage import write_video

from sitewatch import assets
from sitewatch.inference.pool import ModelChoice
from sitewatch.service import capacity
from sitewatch.service.capacity import Load
from sitewatch.video.source import find_sources


def test_bench_charges_a_busy_camera_for_the_detector_and_a_still_one_hardly(cli, street, tmp_path, monkeypatch):
    def shares(name, images):
        ran = cli("bench", write_video(tmp_path / name, images), "--seconds", 3)
        assert int(re.search(r"a second: (\d+)", ran.out)[1]) >= int(re.search(r"never skipped: (\d+)", ran.out)[1])
        return {stage: float(share) for stage, share in re.findall(r"^  ([a-z ]*[a-z]) +([\d.]+) *$", ran.out, re.M)}

    monkeypatch.setattr(capacity, "MAX_TRIALS", 0)
    busy = shares("busy.mp4", [image[120:376, 200:584] for image in street] * 2)
    still = shares("still.mp4", [street[0][320:, :384]] * 200)
    assert min(busy[stage] for stage in ("all", "people", "motion", "tamper check")) > 0
    assert busy["people"] > 4 * still.get("people", 0)


@pytest.mark.parametrize("most", [0, 1, 7, 10, 13, 17])
def test_the_search_ends_near_the_most_cameras_that_are_held(monkeypatch, most):
    def run(source, models, fps, seconds, count):
        return Load(count, 1 if count <= most else 0.5, 1, 0, min(0.25 * count, 2), 5e8, 1e8, {})

    monkeypatch.setattr(capacity, "_run", run)
    monkeypatch.setattr(capacity, "usable_cores", lambda: 2)
    monkeypatch.setattr(capacity, "usable_memory", lambda: 64e9)
    loads = capacity.measure(find_sources(assets.DEMO_CLIP)[0], ModelChoice(), 5, 1, lambda _: None)
    assert 0.85 * most <= max((load.cameras for load in loads if load.held), default=0) <= most


def test_bench_names_a_file_that_is_no_video(cli, tmp_path):
    (tmp_path / "a.mp4").write_text("minutes of the meeting")
    ran = cli("bench", "a.mp4")
    assert (ran.status, ran.err.count("\n"), "a.mp4: " in ran.err) == (1, 1, True)
