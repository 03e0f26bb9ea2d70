"""When a camera that can see is degraded, and when it is not."""

import cv2
import numpy as np
import pytest
from footage import demo_frames
from scenes import camera

from sitewatch.analysis.result import FrameResult
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene, Track
from sitewatch.motion.flow import FlowMeter
from sitewatch.motion.settings import FlowSettings
from sitewatch.service.health import FrameCheck, SizeCheck, ViewCheck

SIZE = 768, 576


def result(time, image=None, tracks=(), detail=None):
    frame = Frame(0, time, SIZE, lambda: image, detail=detail)
    flow = None if image is None else FlowMeter(FlowSettings()).measure(frame)
    return FrameResult(frame, Scene(time, SIZE, tracks), flow=flow)


def test_a_turned_camera_is_degraded_also_after_a_restart_until_its_view_is_accepted(tmp_path):
    street = demo_frames(100)[::5]
    at_night = [cv2.cvtColor(cv2.cvtColor(each // 3, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for each in street]
    turned = [np.roll(each, 120, axis=1) for each in street]

    def after(check, images, start):
        for second, image in enumerate(images):
            check.add(result(start + second, image))
        return check.degradation and check.degradation.name

    check = ViewCheck(tmp_path, camera())
    assert [after(check, street, 0), after(check, at_night, 20), after(check, turned[:9], 40)] == [None] * 3
    assert [after(check, street, 50), after(check, turned, 70)] == [None, "moved"]
    check = ViewCheck(tmp_path, camera())
    assert after(check, turned, 0) == "moved"
    check.accept()
    assert [after(check, turned, 20), after(ViewCheck(tmp_path, camera()), street, 0)] == [None, None]


@pytest.mark.parametrize(("dropped", "cause"), [(1, "overloaded, so"), (0, "frames a second come, where 5.0 did")])
def test_a_camera_that_loses_half_its_frames_is_degraded_until_they_are_back(dropped, cause):
    check = FrameCheck()
    found = []
    for start, step, lost in ((0, 0.2, 0), (60, 0.4, dropped), (120, 0.2, 0)):
        for time in np.arange(start, start + 60, step):
            check.add(result(time), lost)
        found.append(check.degradation)
    assert (found[0], cause in found[1].cause, found[2]) == (None, True, None)


def test_people_are_too_small_only_for_a_behaviour_rule_and_only_where_it_applies():
    zones = {"far": [[0, 0], [1, 0], [1, 0.4], [0, 0.4]], "near": [[0, 0.6], [1, 0.6], [1, 1], [0, 1]]}

    def checked(rules, detail=None):
        check = SizeCheck()
        for second in range(10):
            tracks = Track(2 * second + 1, (100, 50, 130, 140), 0.9), Track(2 * second + 2, (400, 250, 490, 550), 0.9)
            check.add(result(second, tracks=tracks, detail=detail), camera(zones=zones, rules=rules))
        return check

    far = checked([{"kind": "smoke", "zone": "far"}, {"kind": "phone", "zone": "near"}, {"kind": "zone"}])
    assert far.degradation.cause == "its people are too small for its rules on smoking"
    assert (far.placement()[1][1], far.placement()[7][6], far.placement()[0][0]) == (0, 1, None)
    assert checked([{"kind": "smoke"}, {"kind": "zone"}]).degradation is None
    assert checked([{"kind": "smoke", "zone": "far"}], Frame(0, 0, (1536, 1152), None)).degradation is None
