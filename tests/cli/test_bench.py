import re

from footage import write_video

from sitewatch.service import capacity
from sitewatch.service.capacity import Cost


def test_bench_charges_a_busy_camera_for_the_detector_and_a_still_one_hardly(cli, street, tmp_path, monkeypatch):
    def shares(name, images):
        ran = cli("bench", write_video(tmp_path / name, images))
        assert int(re.search(r"a second: (\d+)", ran.out)[1]) >= int(re.search(r"second one: (\d+)", ran.out)[1])
        return {stage: float(share) for stage, share in re.findall(r"^  ([a-z ]*[a-z]) +([\d.]+) *$", ran.out, re.M)}

    monkeypatch.setattr(capacity, "usable_cores", lambda: 1)
    busy = shares("busy.mp4", [image[120:376, 200:584] for image in street] * 2)
    still = shares("still.mp4", [street[0][320:, :384]] * 200)
    assert min(busy[stage] for stage in ("decoding", "people", "motion", "evidence", "tamper check")) > 0
    assert busy["people"] / busy["evidence"] > 4 * still["people"] / still["evidence"]


def test_a_tenth_of_the_cores_is_left_spare(monkeypatch):
    monkeypatch.setattr(capacity, "usable_cores", lambda: 4)
    cost = Cost({"people": 0.3, "motion": 0.2}, shedding=0.35, memory=5e8)
    assert (cost.cameras(shedding=False), cost.cameras(shedding=True)) == (7, 10)


def test_bench_names_a_file_that_is_no_video(cli, tmp_path):
    (tmp_path / "a.mp4").write_text("minutes of the meeting")
    ran = cli("bench", "a.mp4")
    assert (ran.status, ran.err.count("\n"), "a.mp4: " in ran.err) == (1, 1, True)
