"""What a camera that runs for months needs: its capture, its tamper check, its masks and its pre-roll buffer."""

from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from footage import write_video
from programs import eventually, free_port

from sitewatch.analysis.analyzers.tamper import TamperAnalyzer
from sitewatch.analysis.settings import TamperSettings
from sitewatch.core.frame import Frame
from sitewatch.video.capture import Capture
from sitewatch.video.masks import masked
from sitewatch.video.source import find_sources

LEFT = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]


@pytest.fixture(scope="module")
def small(street):
    return [cv2.resize(image, (192, 144), interpolation=cv2.INTER_AREA) for image in street]


def test_a_file_loops_in_real_time_at_the_rate_asked_for(tmp_path, small):
    with closing(
        Capture(*find_sources(write_video(tmp_path / "a.mp4", small[:14], fps=7)), fps=5, depth=99)
    ) as capture:
        frames = [capture.take(timeout=30) for _ in range(20)]
        assert frames[-1].time <= capture.now + 0.01
    assert (capture.fault, capture.dropped) == (None, 0)
    assert 8 <= sum(frame.index < 14 for frame in frames) <= 11 < frames[-1].index - 14


def test_a_camera_that_refuses_is_offline_and_gives_no_frame():
    with closing(Capture(*find_sources(f"rtsp://me:hunter2@127.0.0.1:{free_port()}/live"))) as capture:
        assert (eventually(lambda: capture.fault), capture.take(timeout=0.3)) == ("Connection refused", None)


def last_fault(images, tmp_path, masks=()):
    """After passing through H.264 at two frames a second."""
    analyzer = TamperAnalyzer(TamperSettings())
    with av.open(write_video(tmp_path / "a.mp4", images, fps=2)) as video:
        for index, decoded in enumerate(video.decode(video=0)):
            frame = masked(Frame(index, index / 2, (192, 144), decoded.to_rgb().to_ndarray), masks)
            faults = analyzer.check(frame, masks)["camera"].readings
    return faults[0].label if faults else None


def test_frozen_and_covered_cameras_are_told_from_still_dim_and_looping_ones(tmp_path, small):
    rng = np.random.default_rng(0)

    def noisy(image, count):
        return [(image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8) for _ in range(count)]

    bag = np.linspace(20, 70, 192)[None, :, None] * np.ones((144, 1, 3))
    bag[:6, :50:2] = 255  # A burnt-in clock.
    assert last_fault(small + [small[-1]] * 120, tmp_path) == "frozen"
    assert last_fault(small + noisy(bag, 4), tmp_path) == "dark"
    assert last_fault(noisy(bag, 4), tmp_path, [LEFT]) == "dark"
    assert last_fault(noisy(small[0], 120), tmp_path) is None
    assert last_fault(noisy(small[0] * 0.15, 4), tmp_path) is None
    assert last_fault(small * 6, tmp_path, [LEFT]) is None


def test_overlapping_masks_are_both_black_and_the_rest_is_untouched(small):
    image = masked(Frame(0, 0, (192, 144), small[0].view), [LEFT, LEFT]).image
    assert (image[:, :96].max(), (image[:, 98:] == small[0][:, 98:]).all(), small[0][:, :96].any()) == (0, True, True)
