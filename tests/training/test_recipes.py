from pathlib import Path

from sitewatch.training.holdout import set_aside
from sitewatch.training.recipe import VerifierRecipe


def frames(video, count):
    return [Path(f"images/{video}-frame-{25 * number:06}.jpg") for number in range(count)]


def test_a_videos_frames_are_set_aside_together():
    videos = [set(frames(f"gate-{number}", 10)) for number in range(12)]
    aside = set_aside(set().union(*videos), 0.1)
    assert sorted(len(video & aside) for video in videos) == [0] * 10 + [10] * 2


def test_of_a_single_video_the_end_is_set_aside():
    assert set_aside(frames("gate", 50), 0.1) == set(frames("gate", 50)[-5:])


def test_a_sentence_about_someone_is_asked_of_each_subject():
    questions = {"hat": {"yes": ["SOMEONE in a hat", "a hat"]}}
    recipe = VerifierRecipe(network="verifier", model="any", subjects=["a man", "a woman"], questions=questions)
    assert recipe.spelled_out() == {"hat": {"yes": ("a man in a hat", "a woman in a hat", "a hat")}}
