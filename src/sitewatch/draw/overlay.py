"""Boxes, ids, trails, zones and motion heat, drawn over a frame."""

import colorsys
from collections import deque
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from sitewatch.core.boxes import Box, Size
from sitewatch.core.event import Event, clock
from sitewatch.core.images import size_of
from sitewatch.core.letterbox import resize, scaled
from sitewatch.core.observations import MotionScore, Track

Colour = tuple[int, int, int]
LONG_SIDE = 1280
TRAIL_SECONDS = 3.0
SHOWN_SECONDS = 1.2
"""An event stays drawn this long after its latest sighting."""
ALERT, ZONE, WHITE, DARK = (230, 40, 50), (255, 200, 40), (255, 255, 255), (25, 25, 30)


def track_colour(track_id: int) -> Colour:
    """Hues far apart for neighbouring ids, and never the reds and yellows that mean an alert or a zone."""
    red, green, blue = colorsys.hsv_to_rgb(0.25 + 0.58 * (track_id * 0.618 % 1), 0.6, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def shown_size(image: np.ndarray) -> np.ndarray:
    return resize(image, scaled(size_of(image), min(1, LONG_SIDE / max(size_of(image)))))


class Canvas:
    """A copy of a frame, small enough to show, that is drawn on in the source's own coordinates."""

    def __init__(self, image: np.ndarray) -> None:
        source = size_of(image)
        self.image = shown_size(image).copy()
        self.size: Size = size_of(self.image)
        self._scale = self.size[0] / source[0]
        self._line = 1 if max(self.size) < 500 else 2
        self._font = max(0.36, max(self.size) / 1900)

    def box(self, box: Box, colour: Colour, label: str = "") -> None:
        x1, y1, x2, y2 = (round(value * self._scale) for value in box)
        cv2.rectangle(self.image, (x1, y1), (x2, y2), colour, self._line, cv2.LINE_AA)
        if label:
            self.label(label, (x1, y1), colour)

    def label(self, text: str, corner: tuple[int, int], colour: Colour) -> None:
        """On a plate above and to the right of `corner`, moved into the picture if need be."""
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, self._font, 1)
        x, y = max(0, min(corner[0], self.size[0] - width - 6)), min(max(corner[1], height + 6), self.size[1])
        cv2.rectangle(self.image, (x, y - height - 6), (x + width + 6, y), colour, cv2.FILLED)
        ink = DARK if sum(colour) > 400 else WHITE
        cv2.putText(self.image, text, (x + 3, y - 4), cv2.FONT_HERSHEY_SIMPLEX, self._font, ink, 1, cv2.LINE_AA)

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
        """Yellow at the threshold, and red from twice it."""
        tint = np.dstack([np.ones_like(heat), np.clip(1.8 - 0.9 * heat, 0, 1), np.zeros_like(heat)])
        opacity = cv2.resize((0.55 * np.clip(2 * heat - 0.5, 0, 1)).astype(np.float32), self.size)
        self.image = cv2.blendLinear(
            cv2.resize((255 * tint).astype(np.uint8), self.size), self.image, opacity, 1 - opacity
        )


class Overlay:
    """Draws one source's frames, and remembers where people have just been."""

    def __init__(self, zones: Mapping[str, Sequence[tuple[float, float]]], object_names: Sequence[str]) -> None:
        self._zones, self._object_names = zones, object_names
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}

    def follow(self, time: float, people: Sequence[Track]) -> None:
        for person in people:
            self._trails.setdefault(person.id, deque()).append(
                (time, (person.box[0] + person.box[2]) / 2, person.box[3])
            )
        for track_id, trail in list(self._trails.items()):
            while trail and time - trail[0][0] > TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self._trails[track_id]

    def draw(
        self,
        image: np.ndarray,
        time: float,
        people: Sequence[Track],
        objects: Sequence[Track],
        motion: MotionScore | None,
        events: Sequence[Event],
        stamp: str | None = None,
    ) -> np.ndarray:
        """`stamp` is shown in the corner, in place of the time into the video."""
        canvas, events = Canvas(image), [event for event in events if time - event.end <= SHOWN_SECONDS]
        for name, points in self._zones.items():
            canvas.zone(name, points, ZONE)
        unusual = any(event.kind == "motion" for event in events)
        if motion and motion.heat is not None and motion.score >= motion.threshold:
            canvas.heat(motion.heat)
            if unusual and motion.box:
                canvas.box(motion.box, ALERT, f"{motion.scope} motion")

        for track, name in [
            *((each, self._object_names[each.class_index]) for each in objects),
            *((each, "") for each in people),
        ]:
            alerts = [event.kind for event in events if event.track_id == track.id]
            colour = ALERT if alerts else track_colour(track.id)
            if trail := self._trails.get(track.id):
                canvas.path(np.array(trail)[:, 1:], colour)
            canvas.box(track.box, colour, " ".join(dict.fromkeys([str(track.id), *name.split(), *alerts])))
        caption = (stamp or clock(time)) + ("" if motion else "  learning normal motion")
        canvas.label(caption, (0, canvas.size[1]), DARK)
        return canvas.image


def jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
