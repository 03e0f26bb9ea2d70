import itertools

import numpy as np
import pytest

from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.scene import Track
from sitewatch.tracking.kalman import GATE, BoxFilter
from sitewatch.tracking.settings import TRACKERS
from sitewatch.tracking.smoother import FixedLagSmoother
from sitewatch.tracking.tracker import Tracker

CLOTHES = np.eye(4)


def body(x):
    return [x, 100, x + 40, 200]


def see(tracker, time, people, score=0.9, classes=None, shift=(0, 0)):
    """`people` maps each one's clothes to their place. Returns the ids by place."""
    boxes = as_boxes([body(x) for x in people.values()])
    found = Detections(boxes, np.full(len(boxes), score), np.array(classes or [0] * len(boxes)))
    tracker.shift(*shift)
    sightings = tracker.update(time, found, CLOTHES[list(people)])
    return {round(track.box[0]): track.id for at, track in sightings if at == time}


def tracker(name="default"):
    return Tracker(TRACKERS[name], threshold=0.5, same_person=0.4)


def test_the_filter_equals_the_published_eight_by_eight_one():
    rng, height = np.random.default_rng(0), 100
    ours, mean = BoxFilter(np.array(body(0), float)), np.array([20, 150, 0.4, height, 0, 0, 0, 0])
    covariance = np.diag(np.square([10, 10, 0.01, 10, 6.25, 6.25, 1e-5, 6.25]))
    move, observe = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)
    for step in range(1, 20):
        place, speed = mean[3] / 20, mean[3] / 160
        noise = np.diag(np.square([place, place, 0.01, place, speed, speed, 1e-5, speed]))
        mean, covariance = move @ mean, move @ covariance @ move.T + noise
        x1, y1, x2, y2 = box = np.array(body(3 * step)) + rng.normal(0, 2, 4)
        error = np.array([(x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / (y2 - y1), y2 - y1]) - observe @ mean
        spread = observe @ covariance @ observe.T + np.diag(np.square([mean[3] / 20, mean[3] / 20, 0.1, mean[3] / 20]))
        ours.predict(1 / 30)
        assert ours.distances(box[None])[0] == pytest.approx(error @ np.linalg.solve(spread, error))
        gain = covariance @ observe.T @ np.linalg.inv(spread)
        mean, covariance = mean + gain @ error, covariance - gain @ spread @ gain.T
        ours.update(box)
        assert [*ours.value, *ours.velocity] == pytest.approx(mean)
    assert ours.distances(as_boxes(body(300)))[0] > GATE


@pytest.mark.parametrize(("name", "fps"), [("default", 2), *itertools.product(TRACKERS, [5, 10, 30])])
def test_people_who_cross_keep_their_ids_at_any_frame_rate(name, fps):
    tracking = tracker(name)
    for time in np.arange(6 * fps) / fps:
        ids = see(tracking, time, {0: 50 * time, 1: 305 - 50 * time})
    assert [ids[place] for place in sorted(ids)] == [2, 1]


def test_someone_keeps_their_id_when_the_light_changes_how_they_look():
    tracking = tracker()
    assert [see(tracking, step / 10, {step // 10: 50}) for step in range(20)][9:] == [{50: 1}] * 11


def test_one_stray_detection_never_becomes_a_track():
    tracking = tracker()
    assert [see(tracking, step / 10, {0: 50} if step % 3 == 0 else {}) for step in range(12)] == [{}] * 12


@pytest.mark.parametrize(
    ("name", "clothes", "same"), [("default", 0, True), ("default", 1, False), ("deep-sort", 0, False)]
)
def test_someone_hidden_for_two_seconds_is_recovered_by_appearance(name, clothes, same):
    tracking = tracker(name)
    for step in range(40):
        ids = see(tracking, step / 10, {0: 5 * step} if step < 10 else {} if step < 30 else {clothes: -20})
    assert (ids[-20] == 1) == same


def test_low_confidence_boxes_continue_a_track_but_start_none():
    tracking = tracker()
    for step in range(10):
        ids = see(tracking, step / 10, {0: 50} if step < 5 else {0: 50, 1: 300}, score=0.9 if step < 5 else 0.25)
    assert ids == {50: 1}


def test_a_track_never_changes_class():
    tracking = tracker()
    for step in range(10):
        ids = see(tracking, step / 10, {0: 50}, classes=[step // 5])
    assert ids == {50: 2}


def test_ids_survive_a_jolt_of_the_camera():
    tracking = tracker()
    for step in range(5):
        see(tracking, step / 10, {0: 50, 1: 150})
    assert see(tracking, 0.5, {2: 150, 3: 250}, shift=(100, 0)) == {150: 1, 250: 2}


def test_the_smoother_gives_every_frame_a_box_on_the_path_and_none_after_the_last_miss():
    smoother, boxes = FixedLagSmoother(), {}
    for index in range(90):
        seen = [(index / 30, Track(1, tuple(body(2 * index)), 0.9))] if index <= 60 and not 20 < index < 40 else []
        smoother.add(index, index / 30, seen if index % 3 == 0 else None)
        boxes |= dict(smoother.settled())
    boxes |= dict(smoother.settled(final=True))
    assert [boxes[index][0].box[0] for index in range(61)] == pytest.approx(2 * np.arange(61), abs=0.11)
    assert [len(boxes[index]) for index in range(61, 90)] == [1, 1] + [0] * 27


@pytest.mark.parametrize(("name", "follows"), [("default", True), ("deep-sort", False)])
def test_between_detections_a_track_follows_its_pixels(name, follows):
    tracking = tracker(name)
    for step in range(5):
        see(tracking, step / 5, {0: 100})
    for time in (0.9, 1.0):
        tracking.update_velocities(time, lambda box: np.array([100.0, 0.0]))
    assert tracking.tracks(1.0)[0].box[0] == pytest.approx(115 if follows else 100, abs=1)


def test_a_frame_of_only_low_confidence_boxes_needs_no_embeddings():
    tracking = tracker()
    for step in range(3):
        see(tracking, step / 5, {0: 100})
    weak = Detections(as_boxes([body(100)]), np.array([0.3]), np.array([0]))
    assert [track.id for _, track in tracking.update(0.6, weak, np.zeros((1, 0)))] == [1]


@pytest.mark.parametrize("interval", [2, 10])
def test_when_frames_are_seconds_apart_one_detection_is_a_track(interval):
    tracking = tracker()
    assert [see(tracking, step * interval, {0: 50} if step == 2 else {}) for step in range(4)] == [{}, {}, {50: 1}, {}]
