"""Scenes of plain rectangles on grey, with a detector that finds whatever is bright."""

import cv2
import numpy as np
import pytest

from sitewatch.analysis.proposals import RegionProposer
from sitewatch.analysis.settings import DetectionSettings
from sitewatch.core.boxes import area, as_boxes, from_centres, inside, intersection, iou
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.inference.mosaic import RoiMosaic

SIZE = 1280, 960
WHOLE = as_boxes([0, 0, *SIZE])
WALKER, SITTER, TRIPOD = [96, 96, 160, 256], [800, 640, 864, 768], [480, 480, 528, 576]


def scene(*boxes):
    image = np.full((*SIZE[::-1], 3), 100, np.uint8)
    for box in boxes:
        cut(image, box)[:] = 250
    return image


def thumbnail(*boxes):
    return cv2.resize(scene(*boxes)[..., 0], (80, 60), interpolation=cv2.INTER_AREA)


def scored(boxes, score):
    return Detections(as_boxes(boxes), np.full(len(boxes), score), np.zeros(len(boxes), int))


def bright(image, _):
    x, y, width, height, _ = cv2.connectedComponentsWithStats((image[..., 0] > 175).view(np.uint8))[2][1:].T
    return scored(np.column_stack([x, y, x + width, y + height]), 0.9)


def proposer_on(*boxes, found=()):
    proposer = RegionProposer(thumbnail(*boxes), SIZE, 0.3, DetectionSettings())
    proposer.update(0, thumbnail(*boxes), WHOLE, scored(found, 0.5))
    return proposer


def moved(box, by):
    return np.add(box, [by, 0, by, 0]).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_whatever_has_come_is_found_once_and_in_its_place(seed):
    rng = np.random.default_rng(seed)
    boxes = from_centres(rng.uniform(0, SIZE, (5, 2)), rng.uniform((40, 80), (60, 130), (5, 2))).round()
    image, mosaic = scene(*boxes), RoiMosaic(bright, long_side=640)
    regions = proposer_on().propose(thumbnail(*boxes))
    assert intersection(regions, regions).sum() == area(regions).sum()
    layout = mosaic.lay_out(regions, SIZE)
    assert intersection(layout.tiles, layout.tiles).sum() == area(layout.tiles).sum()
    found, true = mosaic.detect(image, layout, 0).boxes, bright(image, 0).boxes
    assert len(found) == len(true)
    assert iou(found, true).max(0).min() > 0.85


@pytest.mark.parametrize(("window", "size"), [([0, 0, 900, 900], SIZE), ([0, 0, 32, 32], (320, 240))])
def test_the_whole_picture_is_examined_when_a_mosaic_would_not_hold_the_regions_or_would_save_little(window, size):
    assert RoiMosaic(bright, long_side=640).lay_out(as_boxes(window), size) is None


def test_someone_still_stays_a_region_and_a_place_that_was_left_is_not():
    proposer = proposer_on(SITTER, found=[SITTER])
    for step in range(3):
        walker = moved(WALKER, 160 * step)
        regions = proposer.propose(thumbnail(SITTER, walker))
        assert inside(as_boxes([walker, SITTER]), regions).tolist() == [[1, 0], [0, 1]]
        proposer.update(1 + step, thumbnail(SITTER, walker), regions, scored([walker, SITTER], 0.5))
    assert proposer.bodies.tolist() == [walker, SITTER]


def test_someone_first_taken_for_scenery_is_followed_once_they_are_found():
    proposer = proposer_on(SITTER)
    proposer.update(10, thumbnail(SITTER), WHOLE, scored([SITTER], 0.9))
    assert inside(as_boxes(SITTER), proposer.propose(thumbnail(SITTER))).tolist() == [[1]]


@pytest.mark.parametrize(("score", "expected"), [(0.5, [True, False]), (0.9, [True, True])])
def test_what_has_not_changed_needs_a_high_score_to_be_someone_new(score, expected):
    may_start = proposer_on(TRIPOD).update(10, thumbnail(WALKER, TRIPOD), WHOLE, scored([WALKER, TRIPOD], score))
    assert may_start.tolist() == expected


def test_a_low_confidence_body_is_still_there_to_be_blurred_while_only_other_places_are_examined():
    proposer, now = proposer_on(SITTER), thumbnail(SITTER, WALKER)
    proposer.update(1, thumbnail(SITTER), WHOLE, scored([SITTER], 0.1))
    proposer.update(2, now, proposer.propose(now), scored([WALKER], 0.9))
    assert proposer.bodies.tolist() == [WALKER, SITTER]


def test_one_false_detection_does_not_stand_in_a_still_scene():
    proposer, settled = proposer_on(TRIPOD, found=[TRIPOD]), []
    for time in range(1, 4):
        settled.append(proposer.is_stable(thumbnail(TRIPOD)))
        proposer.update(time, thumbnail(TRIPOD), WHOLE, Detections.empty())
    assert [*settled, proposer.is_stable(thumbnail(TRIPOD))] == [False, False, False, True]
