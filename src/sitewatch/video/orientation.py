"""Sets a frame upright and in true proportions, for a camera whose video does not say how."""

from dataclasses import replace

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.frame import Frame
from sitewatch.core.letterbox import resize


def oriented_size(size: Size, clockwise: int, aspect: float | None) -> Size:
    width, height = size
    if aspect:
        width, height = max(width, round(height * aspect)), max(height, round(width / aspect))
    return (height, width) if clockwise % 180 else (width, height)


def oriented(frame: Frame, clockwise: int, aspect: float | None) -> Frame:
    """Stretches it to this width over height, without losing any pixel, and then turns it by so many degrees."""
    if not clockwise and not aspect:
        return frame
    stretched = oriented_size(frame.size, 0, aspect)
    turns = -clockwise // 90
    return replace(
        frame,
        size=oriented_size(frame.size, clockwise, aspect),
        to_rgb=lambda: np.ascontiguousarray(np.rot90(resize(frame.uncached_image(), stretched), turns)),
        to_grey=lambda size: np.rot90(frame.grey(oriented_size(size, clockwise, None)), turns).copy(),
        to_shrunk=None,
        predecessor=frame.predecessor and oriented(frame.predecessor, clockwise, aspect),
        detail=frame.detail and oriented(frame.detail, clockwise, aspect),
    )
