from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import demo_frames
from scenes import EVERYWHERE, camera

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.core.boxes import as_boxes, iou, size_of
from sitewatch.core.crops import cut
from sitewatch.core.frame import Frame
from sitewatch.inference.pool import ModelChoice, ModelPool


def watch(images, fps=10, mosaic=True, late=False):
    """The result for each frame, and how often the detector ran on the full frame."""
    models, runs = ModelPool(ModelChoice()), []
    people = models.people
    models.people = replace(
        people, detect=lambda *given: runs.append(1) or people.detect(*given), mosaic=people.mosaic if mosaic else None
    )
    pipeline = CameraPipeline(camera(zones={"all": EVERYWHERE}, rules=[{"kind": "zone"}]), models, "yard")
    frames = (Frame(n, n / fps, size_of(image), image.view, late=late) for n, image in enumerate(images))
    return list(pipeline.run(frames))[:-1], len(runs)


def noisy(image, count):
    rng = np.random.default_rng(0)
    return [(image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8) for _ in range(count)]


def test_someone_who_stands_still_stays_tracked_without_the_detector(street):
    results, runs = watch(noisy(street[10][120:376, 200:584], 30))
    assert runs <= 6
    assert {each.id for each in results[-1].scene.tracks} == {each.id for each in results[8].scene.tracks} != set()


@pytest.mark.parametrize("entry", [10, 11])
def test_someone_who_enters_a_still_scene_is_tracked_within_half_a_second(street, entry):
    empty = street[0][320:, :384]
    busy = [image[120:376, 200:584] for image in street[10:15]]
    results, runs = watch([*noisy(empty, entry), *busy])
    assert [bool(result.scene.tracks) for result in (results[entry - 1], results[entry + 4])] == [False, True]
    assert runs <= 1 + len(busy)


@pytest.mark.parametrize(
    ("fps", "late", "gap"), [(10, False, 3), (7, False, 2), (5, False, 2), (4, False, 1), (2, False, 1), (5, True, 4)]
)
def test_the_detector_runs_about_three_times_a_second_and_less_often_on_a_camera_that_is_behind(street, fps, late, gap):
    results, _ = watch([image[120:376, 200:584] for image in street * (1 + late)], fps, late=late)
    detected = [result.frame.index for result in results if result.sightings is not None]
    assert set(np.diff(detected[5:])) == {gap}
    assert any(result.shed for result in results) == late


def test_examining_only_what_changed_finds_the_same_people():
    """Over all the frames, so that one person on the edge of the threshold cannot decide it."""
    images = demo_frames(48, start=70)
    (partly, few), (wholly, many) = watch(images), watch(images, mosaic=False)
    ours, theirs = (
        [as_boxes([t.box for t in each.scene.tracks]) for each in results[8:]] for results in (partly, wholly)
    )
    matched = sum(
        (iou(first, second).max(0, initial=0) > 0.5).sum() for first, second in zip(ours, theirs, strict=True)
    )
    assert few < 0.6 * many
    assert matched > 0.85 * max(sum(map(len, ours)), sum(map(len, theirs))) > 100


def test_a_shrunken_picture_serves_for_someone_large_with_a_full_one_about_each_second(street):
    best = ModelPool(ModelChoice()).people.detect(street[10], 0.5).boxes[0]
    person = cut(street[10], best + np.array([-6, -6, 6, 6]))
    images = np.full((70, 480, 640, 3), person[0, 0], np.uint8)
    for index, image in enumerate(images):
        image[40:440, 2 * index :][:, :170] = cv2.resize(person, (170, 400))

    (_, at_first), (results, in_all) = watch(images[:25]), watch(images)
    assert sum(result.sightings is not None for result in results[25:]) == 15
    assert in_all - at_first == 3
    assert {tuple(track.id for track in result.scene.tracks) for result in results[10:]} == {(1,)}


def test_only_the_analyzers_that_a_rule_needs_run(street):
    pipeline = CameraPipeline(camera(rules=[{"kind": "loiter"}]), ModelPool(ModelChoice()), "yard")
    signals = []
    for result in pipeline.run(Frame(n, n / 10, size_of(image), image.view) for n, image in enumerate(street[:2])):
        signals.append(set(result.scene.signals))
        pipeline.reconfigure(camera(rules=[{"kind": "motion"}]))
    assert signals[:2] == [{"life", "person"}, {"motion"}]
    assert "behaviours" not in pipeline.stopwatch.seconds
