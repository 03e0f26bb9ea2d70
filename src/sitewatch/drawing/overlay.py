"""Boxes, ids, trails, zones and motion heat, drawn over a frame."""

import colorsys
from collections import deque
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from sitewatch.core.boxes import Box, Size, size_of
from sitewatch.core.letterbox import resize, scaled
from sitewatch.core.scene import Scene
from sitewatch.core.shapes import feet
from sitewatch.drawing.text import ink_of
from sitewatch.events.event import Event
from sitewatch.events.kinds import kind_called
from sitewatch.events.regions import Regions

Colour = tuple[int, int, int]
LONG_SIDE = 1280
TRAIL_SECONDS = 3.0
SHOWN_SECONDS = 1.2
"""An event stays drawn this long after its last positive observation."""
OBJECT_SECONDS = 0.5
ALERT = 230, 40, 50
ZONE = 255, 200, 40
IGNORED = 150, 150, 150
WHITE = 255, 255, 255
DARK = 25, 25, 30


def track_colour(track_id: int) -> Colour:
    """Gives hues far apart for neighbouring ids, and never the reds and yellows that mean an alert or a zone."""
    red, green, blue = colorsys.hsv_to_rgb(0.25 + 0.58 * (track_id * 0.618 % 1), 0.6, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def size_to_show(size: Size) -> Size:
    return scaled(size, min(1, LONG_SIDE / max(size)))


def shown_size(image: np.ndarray) -> np.ndarray:
    return resize(image, size_to_show(size_of(image)))


@lru_cache(maxsize=256)
def _plate(text: str, font: float, colour: Colour) -> np.ndarray:
    ink = ink_of(text, font)[..., None] / 255
    return ((1 - ink) * colour + ink * (DARK if sum(colour) > 400 else WHITE)).astype(np.uint8)


class Canvas:
    """A copy of a frame, small enough to show, that is drawn on in the source's own coordinates."""

    def __init__(self, image: np.ndarray, source: Size | None = None) -> None:
        """`source` is the frame's size, if the `image` has been shrunk already."""
        source = source or size_of(image)
        self.image = shown_size(image).copy()
        self.size: Size = size_of(self.image)
        self._scale = self.size[0] / source[0]
        self._line = 1 if max(self.size) < 500 else 2
        self._font = max(0.36, max(self.size) / 1900)

    def box(self, box: Box, colour: Colour, label: str = "") -> None:
        x1, y1, x2, y2 = (round(value * self._scale) for value in box)
        cv2.rectangle(self.image, (x1, y1), (x2, y2), colour, self._line)
        if label:
            self.label(label, (x1, y1), colour)

    def label(self, text: str, corner: tuple[int, int], colour: Colour) -> None:
        """Writes text on a plate above and to the right of `corner`, moved into the picture if need be."""
        plate = _plate(text, self._font, colour)[: self.size[1], : self.size[0]]
        height, width = plate.shape[:2]
        x = max(0, min(corner[0], self.size[0] - width))
        y = min(max(corner[1], height), self.size[1])
        self.image[y - height : y, x : x + width] = plate

    def path(self, points: np.ndarray, colour: Colour) -> None:
        cv2.polylines(self.image, [(points * self._scale).astype(np.int32)], False, colour, self._line, cv2.LINE_AA)

    def zone(self, name: str, fractions: Sequence[tuple[float, float]], colour: Colour) -> None:
        corners = (np.array(fractions) * self.size).astype(np.int32)
        x, y, width, height = cv2.boundingRect(corners)
        window = self.image[y : y + height, x : x + width]
        if window.size:
            filled = cv2.fillPoly(window.copy(), [corners - (x, y)], colour)
            window[:] = cv2.addWeighted(filled, 0.15, window, 0.85, 0)
        cv2.polylines(self.image, [corners], True, colour, self._line, cv2.LINE_AA)
        self.label(name, tuple(corners[corners[:, 1].argmax()].tolist()), colour)

    def heat(self, heat: np.ndarray) -> None:
        """Tints the picture by a heat map: yellow at the threshold, and red from twice it."""
        tint = np.dstack([np.ones_like(heat), np.clip(1.8 - 0.9 * heat, 0, 1), np.zeros_like(heat)])
        opacity = cv2.resize((0.55 * np.clip(2 * heat - 0.5, 0, 1)).astype(np.float32), self.size)
        self.image = cv2.blendLinear(
            cv2.resize((255 * tint).astype(np.uint8), self.size), self.image, opacity, 1 - opacity
        )


class Overlay:
    """Draws one source's frames, and remembers where people have just been."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}
        self._objects: dict[int, tuple[float, str, Box]] = {}

    def add(self, scene: Scene) -> None:
        """Takes in an analysed scene, whether or not it is drawn."""
        for person in scene.tracks:
            self._trails.setdefault(person.id, deque()).append((scene.time, *feet(person.box)))
        for track_id, trail in list(self._trails.items()):
            while trail and scene.time - trail[0][0] > TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self._trails[track_id]
        # A whole-frame behaviour model's readings are of objects, which have ids of their own.
        self._objects = {key: each for key, each in self._objects.items() if scene.time - each[0] < OBJECT_SECONDS}
        for name, signal in scene.signals.items():
            for reading in signal.readings:
                if reading.track_id and reading.box and reading.track_id not in self._trails:
                    self._objects[reading.track_id] = scene.time, name, reading.box

    def draw(
        self, image: np.ndarray, scene: Scene, regions: Regions, events: Sequence[Event], caption: str
    ) -> np.ndarray:
        canvas = Canvas(image, scene.size)
        events = [event for event in events if scene.time - event.end <= SHOWN_SECONDS]
        for name, points in regions.ignore.items():
            canvas.zone(name, points, IGNORED)
        for name, points in (*regions.zones.items(), *regions.lines.items()):
            canvas.zone(name, points, ZONE)
        for name, signal in scene.signals.items():
            threshold = next((event.threshold for event in events if event.kind == name), None)
            for reading in signal.readings:
                if reading.heat is not None and (reading.score or 0) >= (threshold or signal.threshold):
                    canvas.heat(reading.heat)
                    if threshold and reading.box:
                        canvas.box(reading.box, ALERT, kind_called(name).title)

        boxes = [(key, f"{key} {name}", box) for key, (_, name, box) in self._objects.items()]
        for track_id, label, box in [*boxes, *((each.id, str(each.id), each.box) for each in scene.tracks)]:
            involved = [event for event in events if track_id in event.track_ids]
            titles = dict.fromkeys(kind_called(event.kind).title for event in involved if event.track_id)
            colour = ALERT if involved else track_colour(track_id)
            if trail := self._trails.get(track_id):
                canvas.path(np.array(trail)[:, 1:], colour)
            canvas.box(box, colour, " ".join([label, ", ".join(titles)]).strip())
        canvas.label(caption, (0, canvas.size[1]), DARK)
        return canvas.image
