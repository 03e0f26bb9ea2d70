"""Applies privacy masks to frames."""

from collections.abc import Iterable
from dataclasses import replace

from sitewatch.core.frame import Frame
from sitewatch.core.shapes import Polygon, black_out


def masked(frame: Frame, masks: Iterable[Polygon]) -> Frame:
    """Gives a frame from which the unmasked picture cannot be had."""
    if not (masks := tuple(masks)):
        return frame
    return replace(
        frame,
        to_rgb=lambda: black_out(frame.uncached_image().copy(), masks),
        to_grey=lambda size: black_out(frame.grey(size), masks),
        to_shrunk=None,
        predecessor=frame.predecessor and masked(frame.predecessor, masks),
        packets=None,
        detail=frame.detail and masked(frame.detail, masks),
    )
