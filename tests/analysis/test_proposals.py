"""Scenes of plain rectangles on grey, with a detector that finds whatever is bright."""

import cv2
import numpy as np
import pytest

from sitewatch.core.boxes import area, as_boxes, from_centres, inside, intersection, iou
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.inference.mosaic import RoiMosaic
from sitewatch.analysis.proposals import RegionProposer

SIZE = 1280, 960
WHOLE = as_boxes([0, 0, *SIZE])
WALKER, SITTER, TRIPOD = [96, 96, 160, 256], [800, 640, 864, 768], [480, 480, 528, 576]


def scene(*boxes):
    image = np.full((*SIZE[::-1], 3), 100, np.uint8)
    for box in boxes:
        cut(image, box)[:] = 250
    return image


def patches(*boxes):
    return cv2.resize(scene(*boxes)[..., 0], (80, 60), interpolation=cv2.INTER_AREA)


def scored(boxes, score):
    return Detections(as_boxes(boxes), np.full(len(boxes), score), np.zeros(len(boxes), int))


def bright(image, _):
    x, y, width, height, _ = cv2.connectedComponentsWithStats((image[..., 0] > 175).view(np.uint8))[2][1:].T
    return scored(np.column_stack([x, y, x + width, y + height]), 0.9)


def focus_on(*boxes, found=()):
    focus = RegionProposer(patches(*boxes), SIZE, threshold=0.3)
    focus.note(0, patches(*boxes), WHOLE, scored(found, 0.5))
    return focus


def moved(box, by):
    return np.add(box, [by, 0, by, 0]).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_whatever_has_come_is_found_once_and_in_its_place(seed):
    rng = np.random.default_rng(seed)
    boxes = from_centres(rng.uniform(0, SIZE, (5, 2)), rng.uniform((40, 80), (60, 130), (5, 2))).round()
    image, sheets = scene(*boxes), RoiMosaic(bright, long_side=640)
    windows = focus_on().windows(patches(*boxes))
    assert intersection(windows, windows).sum() == area(windows).sum()
    layout = sheets.lay_out(windows, SIZE)
    assert intersection(layout.places, layout.places).sum() == area(layout.places).sum()
    found, true = sheets.search(image, layout, 0).boxes, bright(image, 0).boxes
    assert len(found) == len(true)
    assert iou(found, true).max(0).min() > 0.85


@pytest.mark.parametrize(("window", "size"), [([0, 0, 900, 900], SIZE), ([0, 0, 32, 32], (320, 240))])
def test_the_whole_picture_is_searched_when_a_sheet_would_not_hold_the_windows_or_would_save_little(window, size):
    assert RoiMosaic(bright, long_side=640).lay_out(as_boxes(window), size) is None


def test_someone_still_is_searched_for_and_a_place_that_was_left_is_not():
    focus = focus_on(SITTER, found=[SITTER])
    for step in range(3):
        walker = moved(WALKER, 160 * step)
        windows = focus.windows(patches(SITTER, walker))
        assert inside(as_boxes([walker, SITTER]), windows).tolist() == [[1, 0], [0, 1]]
        focus.note(1 + step, patches(SITTER, walker), windows, scored([walker, SITTER], 0.5))
    assert focus.bodies.tolist() == [walker, SITTER]


def test_someone_first_taken_for_scenery_is_followed_once_they_are_found():
    focus = focus_on(SITTER)
    focus.note(10, patches(SITTER), WHOLE, scored([SITTER], 0.9))
    assert inside(as_boxes(SITTER), focus.windows(patches(SITTER))).tolist() == [[1]]


@pytest.mark.parametrize(("score", "expected"), [(0.5, [True, False]), (0.9, [True, True])])
def test_what_has_not_changed_needs_a_high_score_to_be_someone_new(score, expected):
    credible = focus_on(TRIPOD).note(10, patches(WALKER, TRIPOD), WHOLE, scored([WALKER, TRIPOD], score))
    assert credible.tolist() == expected


def test_a_faint_body_is_still_there_to_be_blurred_while_only_other_places_are_searched():
    focus, now = focus_on(SITTER), patches(SITTER, WALKER)
    focus.note(1, patches(SITTER), WHOLE, scored([SITTER], 0.1))
    focus.note(2, now, focus.windows(now), scored([WALKER], 0.9))
    assert focus.bodies.tolist() == [WALKER, SITTER]


def test_one_false_detection_does_not_stand_in_a_still_scene():
    focus, settled = focus_on(TRIPOD, found=[TRIPOD]), []
    for time in range(1, 4):
        settled.append(focus.settled(patches(TRIPOD)))
        focus.note(time, patches(TRIPOD), WHOLE, Detections.empty())
    assert [*settled, focus.settled(patches(TRIPOD))] == [False, False, False, True]
