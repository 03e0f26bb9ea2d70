"""The named places in one camera's picture."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from sitewatch.core.boxes import Box, Size
from sitewatch.core.scene import Scene
from sitewatch.core.settings import Settings
from sitewatch.core.shapes import Point, Polygon, Segment, contains, feet

_ACROSS_A_BOX = (0.2, 0.8)


class Regions(Settings):
    zones: dict[str, Polygon] = Field(default_factory=dict)
    lines: dict[str, Segment] = Field(default_factory=dict)
    ignore: dict[str, Polygon] = Field(default_factory=dict)
    """Areas that raise nothing, but stay in the picture."""

    def in_zone(self, zone: str | None, size: Size, point: Point) -> bool:
        """With no zone, the whole picture counts."""
        return zone is None or contains(self.zones[zone], size, point)

    def ignores(self, box: Box, size: Size) -> bool:
        """Says whether someone stands in an ignore area, as on a pavement, or lies within one, as on a poster."""
        if not self.ignore:
            return False
        xs, ys = (np.interp(_ACROSS_A_BOX, (0, 1), box[axis::2]) for axis in (0, 1))
        return any(
            contains(area, size, feet(box)) or all(contains(area, size, (x, y)) for x in xs for y in ys)
            for area in self.ignore.values()
        )

    def counted(self, scene: Scene) -> Scene:
        """Leaves out the ignored and the doubted tracks, and their readings. Motion is ignored as it is measured."""
        doubted = scene.doubted_ids
        if not self.ignore and not doubted:
            return scene

        def counts(track_id: int | None, box: Box | None) -> bool:
            return not (track_id and (track_id in doubted or (box and self.ignores(box, scene.size))))

        signals = {
            name: replace(signal, readings=tuple(each for each in signal.readings if counts(each.track_id, each.box)))
            for name, signal in scene.signals.items()
        }
        return replace(scene, tracks=tuple(each for each in scene.tracks if counts(each.id, each.box)), signals=signals)
