from dataclasses import replace

import numpy as np
import pytest
from footage import demo_frames

from sitewatch.core.boxes import as_boxes, iou
from sitewatch.core.frame import Frame
from sitewatch.core.boxes import size_of
from sitewatch.analysis.pipeline import Analysis
from sitewatch.analysis.proposals import AGREEING_SEARCHES
from sitewatch.analysis.job import Job, JobSettings
from sitewatch.config.camera import Camera


def watch(images, fps=10, sheets=True):
    """The results, and how often the detector ran on the whole picture."""
    job, runs = Job.load(JobSettings(second_look=False)), []
    people = job.models.people
    counted = replace(
        people, detect=lambda *given: runs.append(1) or people.detect(*given), sheets=people.sheets if sheets else None
    )
    analysis = Analysis(replace(job, models=replace(job.models, people=counted)), Camera(), "yard")
    frames = (Frame(index, index / fps, size_of(image), image.view) for index, image in enumerate(images))
    perception = analysis.perception
    return [analysis.step(perception.search(perception.sense(frame)), None) for frame in frames], len(runs)


def noisy(image, count):
    rng = np.random.default_rng(0)
    return [(image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8) for _ in range(count)]


def test_someone_who_stands_still_stays_tracked_without_the_detector(street):
    results, runs = watch(noisy(street[10][120:376, 200:584], 30))
    assert runs <= AGREEING_SEARCHES + 1
    assert {person.id for person in results[-1].people} == {person.id for person in results[5].people} != set()


@pytest.mark.parametrize("entry", [10, 11])
def test_someone_who_enters_a_still_scene_is_tracked_within_half_a_second(street, entry):
    empty = street[0][320:, :384]
    busy = [image[120:376, 200:584] for image in street[10:15]]
    results, runs = watch([*noisy(empty, entry), *busy])
    assert [bool(result.people) for result in (results[entry - 1], results[entry + 4])] == [False, True]
    assert runs <= 1 + len(busy)


@pytest.mark.parametrize(("fps", "gap"), [(10, 3), (7, 2), (5, 1), (2, 1)])
def test_the_detector_is_never_left_out_for_more_than_a_third_of_a_second(street, fps, gap):
    results, _ = watch([image[120:376, 200:584] for image in street], fps)
    searched = [result.frame.index for result in results if result.sightings is not None]
    assert set(np.diff(searched[5:])) == {gap}


def test_searching_only_what_changed_finds_the_same_people():
    images = demo_frames(48, start=70)
    (partly, few), (wholly, many) = watch(images), watch(images, sheets=False)
    ours, theirs = (as_boxes([person.box for person in results[-1].people]) for results in (partly, wholly))
    assert few < 0.6 * many
    assert len(ours) == len(theirs) > 2
    assert iou(ours, theirs).max(0).min() > 0.5
