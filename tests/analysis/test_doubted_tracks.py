"""Pictures of people, and things that are no people, through the whole pipeline."""

import json

import cv2
import numpy as np
import pytest
from footage import demo_frames, write_video
from scenes import EVERYWHERE

import sitewatch

RULES = [{"kind": "zone"}, {"kind": "loiter", "seconds": 6}]


def events_of(tmp_path, frames, fps=5):
    (tmp_path / "site.yaml").write_text(
        json.dumps({"cameras": {"yard": {"zones": {"all": EVERYWHERE}, "rules": RULES}}})
    )
    results = list(sitewatch.watch(write_video(tmp_path / "yard.mp4", frames, fps), site=tmp_path / "site.yaml"))
    assert any(result.people for result in results)
    return [event for result in results for event in result.events]


def filmed(image, index):
    """A camera adds noise, and its exposure sways."""
    noise = np.random.default_rng(index).normal(0, 3, image.shape[:2])[..., None]
    return (image * (1 + 0.15 * np.sin(index / 3)) + noise).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def arrival():
    """The last frames before a moment at which several people are in plain view."""
    return [cv2.resize(image, (512, 384), interpolation=cv2.INTER_AREA) for image in demo_frames(20)[::2]]


def test_a_poster_raises_nothing(tmp_path, arrival):
    assert events_of(tmp_path, (filmed(arrival[-1], index) for index in range(45))) == []


def test_people_who_come_and_then_stand_quite_still_go_on_counting(tmp_path, arrival):
    frames = [*arrival, *[arrival[-1]] * 60]
    loiterers = [event for event in events_of(tmp_path, frames) if event.kind == "loiter"]
    assert len(loiterers) >= 3
    assert max(event.end for event in loiterers) > 13


@pytest.mark.parametrize("case", ["dog", "headlights"])
def test_a_dog_and_a_sweep_of_light_raise_nothing(data, case):
    cases = data.parent / "cases"
    results = sitewatch.watch(cases / f"{case}.mp4", site=cases / "lawn.yaml", camera="cam")
    assert [event for result in results for event in result.events] == []
