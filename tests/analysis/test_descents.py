"""Which movements are proposed as falls, on drawn figures whose boxes stand in for the detector's."""

import cv2
import numpy as np
import pytest
from footage import texture

from sitewatch.analysis.descents import SHRANK, VANISHED, DescentFinder
from sitewatch.analysis.settings import FallSettings
from sitewatch.core.boxes import as_boxes, inside
from sitewatch.core.crops import cut
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Track
from sitewatch.motion.flow import FlowMeter
from sitewatch.motion.settings import FlowSettings

SIZE = 320, 240
UPRIGHT = 140, 60, 180, 200
LYING = 90, 170, 220, 205


def descents_after(*boxes, lost_from=np.inf, gone_from=np.inf):
    """The figure takes a second from each box to the next."""
    room, figure = texture(*SIZE, seed=0) // 3 + 150, texture(40, 140, seed=1) // 2
    meter, finder = FlowMeter(FlowSettings()), DescentFinder(FallSettings())
    for index in range(10 * (len(boxes) - 1)):
        time = index / 10
        box = tuple(round(np.interp(time, range(len(boxes)), side)) for side in zip(*boxes, strict=True))
        image = room.copy()
        if time < gone_from:
            cut(image, box)[:] = cv2.resize(figure, cut(image, box).shape[1::-1])
        detected = [Track(1, box, 0.9)] * (time < min(lost_from, gone_from))
        finder.update(meter.measure(Frame(index, time, SIZE, image.view)), SIZE, detected, as_boxes([]))
    return finder.descents


@pytest.mark.parametrize(("lost_from", "how"), [(np.inf, SHRANK), (1.2, VANISHED)])
def test_someone_who_goes_down_is_found_on_the_floor_though_the_detector_may_lose_them(lost_from, how):
    (descent,) = descents_after(UPRIGHT, UPRIGHT, LYING, LYING, LYING, lost_from=lost_from)
    assert (descent.how, descent.track_ids) == (how, [1])
    assert inside(as_boxes(LYING), descent.place[None])[0, 0] > 0.9
    assert descent.place[1] > 120


def test_someone_who_gets_up_again_is_no_longer_down():
    assert descents_after(UPRIGHT, UPRIGHT, LYING, LYING, UPRIGHT, UPRIGHT) == []


@pytest.mark.parametrize("end", [(150, 10, 170, 80), (130, 100, 190, 240)], ids=["away", "towards the camera"])
def test_walking_is_not_going_down(end):
    assert descents_after(UPRIGHT, UPRIGHT, end, end) == []


def test_the_place_that_someone_has_left_is_not_taken_for_them():
    lower = 140, 85, 180, 225
    assert descents_after(UPRIGHT, UPRIGHT, lower, lower, lower, gone_from=2) == []
