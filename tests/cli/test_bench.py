import re

from footage import write_video

from sitewatch.system.machine import usable_cores


def test_bench_counts_the_cameras_from_the_cost_of_the_stages(cli, street, tmp_path):
    ran = cli("bench", write_video(tmp_path / "yard.mp4", [image[120:376, 200:584] for image in street]))
    shares = {stage: float(share) for stage, share in re.findall(r"^  ([a-z ]*[a-z]) +([\d.]+) *$", ran.out, re.M)}
    whole = shares.pop("all")
    assert min(shares[stage] for stage in ("decoding", "people", "motion", "evidence")) > 0
    assert abs(sum(shares.values()) - whole) < 1
    cameras, in_memory = (int(re.search(rf"{words} (\d+)", ran.out)[1]) for words in ("second one:", "would hold"))
    assert abs(cameras - min(90 * usable_cores() / whole, in_memory)) < 1.5


def test_bench_names_a_file_that_is_no_video(cli, tmp_path):
    (tmp_path / "a.mp4").write_text("minutes of the meeting")
    ran = cli("bench", "a.mp4")
    assert (ran.status, ran.err.count("\n"), "a.mp4: " in ran.err) == (1, 1, True)
