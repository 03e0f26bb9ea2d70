"""Sets a frame upright and in true proportions, for a camera whose video does not say how."""

from dataclasses import replace

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.frame import Frame
from sitewatch.core.letterbox import resize


def oriented(frame: Frame, clockwise: int, aspect: float | None) -> Frame:
    """Stretches it to this width over height, without losing any pixel, and then turns it by so many degrees."""
    if not clockwise and not aspect:
        return frame
    width, height = frame.size
    stretched = (max(width, round(height * aspect)), max(height, round(width / aspect))) if aspect else frame.size
    turns = -clockwise // 90

    def unturned(size: Size) -> Size:
        return (size[1], size[0]) if turns % 2 else size

    return replace(
        frame,
        size=unturned(stretched),
        to_rgb=lambda: np.ascontiguousarray(np.rot90(resize(frame.uncached_image(), stretched), turns)),
        to_grey=lambda size: np.rot90(frame.grey(unturned(size)), turns).copy(),
        predecessor=frame.predecessor and oriented(frame.predecessor, clockwise, aspect),
        detail=frame.detail and oriented(frame.detail, clockwise, aspect),
    )
