import numpy as np
import pytest
import torch

from sitewatch.core.boxes import as_boxes
from sitewatch.networks.presets import PRESETS
from sitewatch.training.assignment import Slots, simota
from sitewatch.training.corpus import Truth
from sitewatch.training.geometry import LabelledImage, mosaic, placed
from sitewatch.training.loss import detection_loss
from sitewatch.training.overlap import overlap
from sitewatch.training.recipe import Augmentation, LossSettings
from sitewatch.training.targets import LabelledBoxes

NETWORK = PRESETS["yolov5-n"].build(2)


def blank_output():
    return [torch.zeros(1, 64 // stride, 96 // stride, 3, 7, requires_grad=True) for stride in NETWORK.strides]


def truth(boxes=(), ignored=False, boxed=(True, True), presence=(0, 0)):
    boxes = as_boxes(boxes)
    return Truth(boxes, np.zeros(len(boxes), int), np.full(len(boxes), ignored), np.array(boxed), np.array(presence))


def gradients(of, **settings):
    """Of the stride-8 level, shaped (rows, columns, anchors, outputs)."""
    levels = blank_output()
    sum(detection_loss(NETWORK, levels, [of], LossSettings(**settings)).values()).backward()
    return levels[0].grad[0]


def test_the_three_overlaps():
    a, b = torch.tensor([0.0, 0, 4, 2]), torch.tensor([2.0, 0, 4, 4])
    shape = 4 / np.pi**2 * (np.arctan(2) - np.arctan(0.5)) ** 2
    expected = [1 / 3, 1 / 3 - 2 / 32, 1 / 3 - 2 / 32 - shape**2 / (2 / 3 + shape)]
    assert [overlap(a, b, kind).item() for kind in ("iou", "diou", "ciou")] == pytest.approx(expected, abs=1e-5)


def test_a_box_takes_its_own_cell_and_the_two_nearest_on_a_wide_canvas():
    levels = blank_output()
    slots, _ = Slots.of(levels, NETWORK.anchors, NETWORK.strides).near(torch.tensor([[70.0, 11, 76, 17]]))
    assert sorted(slots.tolist()) == [3 * (12 * row + column) for row, column in ((1, 8), (1, 9), (2, 9))]


def test_simota_gives_no_slot_to_two_boxes_and_some_to_each():
    levels = blank_output()
    slots = Slots.of(levels, NETWORK.anchors, NETWORK.strides)
    logits = torch.cat([level.flatten(1, 3) for level in levels], dim=1).detach()
    boxes = torch.tensor([[10.0, 10, 34, 58], [18, 10, 42, 58]])
    targets = LabelledBoxes(torch.tensor([0, 0]), boxes, torch.tensor([0, 1]))
    chosen, owners = simota(slots, logits, torch.full_like(logits[..., :2], 0.25), targets)
    assert len(set(chosen.tolist())) == len(chosen)
    assert set(owners.tolist()) == {0, 1}
    predicted = slots.boxes(chosen, logits[0, chosen])
    assert (overlap(predicted, boxes[owners]) >= overlap(predicted, boxes[1 - owners]) - 1e-6).all()


@pytest.mark.parametrize("form", ["joint", "paper"])
@pytest.mark.parametrize("assignment", ["simota", "anchors"])
def test_an_empty_picture_lowers_every_score_and_a_box_raises_some(form, assignment):
    assert (gradients(truth(), form=form, assignment=assignment)[..., 4] > 0).all()
    raised = gradients(truth([12, 12, 28, 28], presence=(1, 0)), form=form, assignment=assignment)[..., 4] < 0
    assert raised[1:4, 1:4].sum() == raised.sum() > 0


@pytest.mark.parametrize("form", ["joint", "paper"])
def test_a_crowd_is_not_background(form):
    objectness = gradients(truth([0, 0, 48, 64], ignored=True, boxed=(True, False), presence=(np.nan,) * 2), form=form)
    assert (objectness[2:6, 1:4, 0, 4] == 0).all()
    assert (objectness[2:6, 8:, 0, 4] > 0).all()


def test_a_class_that_a_source_does_not_label_is_not_background():
    classes = gradients(truth(boxed=(True, False), presence=(0, np.nan)))[..., 5:]
    assert (classes[..., 0] > 0).all()
    assert (classes[..., 1] == 0).all()


def test_a_picture_level_label_raises_the_best_slots():
    levels = blank_output()
    levels[0].data[0, 3, 3, 0, 6] = 1
    terms = detection_loss(NETWORK, levels, [truth(boxed=(True, False), presence=(0, 1))], LossSettings())
    terms["presence"].backward()
    assert levels[0].grad[0, 3, 3, 0, 6] < 0


@pytest.mark.parametrize("seed", range(20))
def test_boxes_follow_their_pixels_through_augmentation(seed):
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:220, 150:230] = 255
    scene, rng = LabelledImage(image, truth([150, 100, 230, 220], presence=(1, 0))), np.random.default_rng(seed)
    for moved in (placed(scene, (160, 128), Augmentation(), rng), mosaic([scene] * 4, (160, 128), Augmentation(), rng)):
        painted = np.zeros((128, 160), bool)
        for x1, y1, x2, y2 in moved.truth.boxes.round().astype(int):
            painted[y1:y2, x1:x2] = True
        white = moved.image[..., 0] > 127
        assert (painted & white).sum() > 0.88 * (painted | white).sum()
