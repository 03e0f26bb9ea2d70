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

    def without_ignored(self, scene: Scene) -> Scene:
        """Leaves out the ignored people and their readings. Motion there is left out as it is measured."""
        if not self.ignore:
            return scene
        signals = {}
        for name, signal in scene.signals.items():
            kept = (r for r in signal.readings if not (r.track_id and r.box and self.ignores(r.box, scene.size)))
            signals[name] = replace(signal, readings=tuple(kept))
        tracks = tuple(track for track in scene.tracks if not self.ignores(track.box, scene.size))
        return replace(scene, tracks=tracks, signals=signals)
