import itertools

import numpy as np
import pytest

from sitewatch.core.assignment import cheapest_pairs
from sitewatch.core.boxes import as_boxes, from_centres, inside, iou, nms
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.letterbox import Letterbox
from sitewatch.core.timecode import timecode


def test_overlaps_of_known_boxes():
    a, b = as_boxes([0, 0, 10, 10]), as_boxes([[5, 0, 25, 10], [20, 20, 30, 30]])
    assert iou(a, b)[0].tolist() == pytest.approx([0.2, 0])
    assert inside(a, b)[0].tolist() == pytest.approx([0.5, 0])


@pytest.mark.parametrize("seed", range(10))
def test_nms_keeps_exactly_the_boxes_that_no_better_kept_box_covers(seed):
    rng = np.random.default_rng(seed)
    boxes = from_centres(rng.uniform(0, 60, (80, 2)), rng.uniform(10, 40, (80, 2)))
    scores, classes = rng.random(80), rng.integers(2, size=80)
    kept = nms(boxes, scores, classes, 0.5, most=80)
    beaten = (iou(boxes, boxes[kept]) > 0.5) & (classes[:, None] == classes[kept]) & (scores[:, None] < scores[kept])
    assert sorted(kept) == np.flatnonzero(~beaten.any(1)).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_a_letterboxed_box_lies_on_its_pixels_and_comes_back(seed):
    width, height = np.random.default_rng(seed).integers(100, 3000, 2).tolist()
    box = as_boxes([width // 4, height // 3, width // 2, height // 2])
    image = np.zeros((height, width, 3), np.uint8)
    cut(image, box[0])[:] = 255
    for letterbox in (Letterbox.within((width, height), 640), Letterbox.onto((width, height), (256, 256))):
        canvas = letterbox.apply(image)
        rows, columns = np.nonzero(canvas[..., 0] > 127)
        assert canvas.shape[0] % 32 == canvas.shape[1] % 32 == 0
        painted = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert painted == pytest.approx(letterbox.to_canvas(box)[0], abs=1.1)
        assert letterbox.to_source(letterbox.to_canvas(box)) == pytest.approx(box, abs=0.01)


@pytest.mark.parametrize(
    ("source", "inner", "canvas"),
    [
        ((1920, 1080), (626, 352), (640, 352)),
        ((1600, 1200), (640, 480), (640, 480)),
        ((640, 360), (640, 360), (640, 384)),
    ],
)
def test_a_shrunken_picture_gives_a_little_more_to_spare_a_row_of_padding(source, inner, canvas):
    assert Letterbox.within(source, 640) == Letterbox(source, inner, canvas)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 4), (4, 2), (4, 4)])
def test_no_pairing_is_cheaper_than_the_one_chosen(shape):
    costs = np.random.default_rng(0).normal(size=shape)
    wide = costs if shape[0] <= shape[1] else costs.T
    orders = itertools.permutations(range(max(shape)), min(shape))
    rows, columns = cheapest_pairs(costs)
    assert len(set(rows)) == len(set(columns)) == min(shape)
    assert costs[rows, columns].sum() == pytest.approx(min(sum(wide[pair] for pair in enumerate(o)) for o in orders))


def test_the_crop_is_the_top_of_a_standing_person_and_all_of_a_close_up():
    standing, close = upper_bodies(as_boxes([[100, 100, 160, 300], [0, 0, 400, 400]]), (400, 400))
    assert standing.tolist() == [75, 95, 185, 215]
    assert close.tolist() == [0, 0, 400, 400]


def test_clock():
    assert [timecode(seconds) for seconds in (0, 59.97, 65.3, 7265.3)] == ["0:00.0", "1:00.0", "1:05.3", "2:01:05.3"]
