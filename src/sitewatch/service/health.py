"""Whether a camera's rules can work: it looks where it did, its frames get through, and its people are large enough."""

import hashlib
import io
import math
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from sitewatch.analysis.result import FrameResult
from sitewatch.config.camera import CameraConfig
from sitewatch.core.boxes import area, as_boxes, clip
from sitewatch.core.shapes import feet
from sitewatch.events.kinds import kind_called
from sitewatch.events.kinds.behaviour import Behaviour
from sitewatch.events.kinds.no_helmet import NoHelmet
from sitewatch.events.kinds.no_vest import NoVest
from sitewatch.files.atomic import write_whole
from sitewatch.inference.behaviours import LEAST_HEIGHT, large_enough
from sitewatch.motion.view import edges, same_view
from sitewatch.service.messages import Degradation


class ViewCheck:
    """Compares the view with those that are known to be right, which it keeps on disk and lets follow the light."""

    MOVED_SECONDS = 15.0
    LAG_SECONDS = 120.0
    SAVE_SECONDS = 300.0
    MAX_VIEWS = 4
    """A camera may have several, as by day and in infrared."""
    MAX_COVER = 0.3
    """People who cover more of the picture hide the view."""

    def __init__(self, folder: Path, camera: CameraConfig) -> None:
        """A new mask or orientation changes the picture, so the view is then learned afresh."""
        identity = camera.id, sorted(camera.masks.values()), camera.rotate, camera.aspect
        self._path = folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.npz"
        self._views: list[np.ndarray] = []
        with suppress(OSError, ValueError), np.load(self._path) as stored:
            self._views = list(stored.values())
        self._latest: np.ndarray | None = None
        self._time = self._saved_at = -math.inf
        self._strange_since = math.inf

    def add(self, result: FrameResult) -> None:
        scene = result.scene
        covered = area(as_boxes([track.box for track in scene.tracks])).sum() / math.prod(scene.size)
        if not result.flow or result.fault or covered > self.MAX_COVER:
            return
        self._latest = view = edges(result.flow.thumbnail)
        step, self._time = min(scene.time - self._time, 1), scene.time
        known = next((each for each in self._views if same_view(view, each)), None)
        if not self._views:
            self.accept()
        elif known is None:
            self._strange_since = min(self._strange_since, scene.time)
        else:
            known += (view - known) * step / self.LAG_SECONDS
            self._strange_since = math.inf
            if scene.time - self._saved_at > self.SAVE_SECONDS:
                self._save()

    def accept(self) -> None:
        if self._latest is not None:
            self._views = [self._latest.copy(), *self._views][: self.MAX_VIEWS]
            self._strange_since = math.inf
            self._save()

    @property
    def degradation(self) -> Degradation | None:
        if self._time - self._strange_since < self.MOVED_SECONDS:
            return None
        remedy = "Turn it back, or check its zones and masks and accept the new view"
        return Degradation("moved", "its view has moved", remedy)

    def _save(self) -> None:
        self._saved_at = self._time
        np.savez(content := io.BytesIO(), *self._views)
        with suppress(OSError):  # A full disk is reported elsewhere.
            self._path.parent.mkdir(exist_ok=True)
            write_whole(self._path, content.getvalue())


class FrameCheck:
    """Counts the frames that the machine had no time for, and those that stopped coming."""

    WINDOW_SECONDS = 30.0
    TOO_MANY = 0.3
    FEW_AGAIN = 0.15
    """A camera is degraded from the first of these shares of frames lost, until it is under the second."""

    def __init__(self) -> None:
        self._window: deque[tuple[float, int]] = deque()
        self._usual_rate = 0.0
        self.degradation: Degradation | None = None

    def add(self, result: FrameResult, dropped: int) -> None:
        """`dropped` is how many frames were overtaken since the last result."""
        window = self._window
        if not result.new_frame:  # An outage is a fault of its own.
            window.clear()
            return
        window.append((result.scene.time, dropped))
        if (seconds := window[-1][0] - window[0][0]) < self.WINDOW_SECONDS:
            return
        window.popleft()
        overtaken = sum(count for _, count in window)
        rate = (len(window) + overtaken) / seconds
        self._usual_rate = max(self._usual_rate, rate)
        least = self.FEW_AGAIN if self.degradation else self.TOO_MANY
        self.degradation = None
        if (share := overtaken / (len(window) + overtaken)) >= least:
            cause = f"the machine is overloaded, so {round(10 * share)} in 10 of its frames are not analysed"
            remedy = "Lower the cameras' frames a second, give them a small stream, or move some to another machine"
            self.degradation = Degradation("frames", cause, remedy)
        elif 1 - rate / self._usual_rate >= least:
            cause = f"{rate:.1f} frames a second come, where {self._usual_rate:.1f} did"
            self.degradation = Degradation("frames", cause, "Check its network link, and its frame rate in poor light")


class SizeCheck:
    """Notes where people stand, and whether they are large enough there for their behaviour to be judged."""

    GRID = 12, 8
    REMEMBERED_PEOPLE = 200
    MIN_PEOPLE = 8
    MIN_LARGE_SHARE = 0.2
    FINE_AGAIN = 0.3
    """A rule is degraded once under the first share of its people were ever large enough, until the second were."""

    def __init__(self) -> None:
        self._people: dict[int, dict[tuple[int, int], bool]] = {}
        """By track, the cells in which it stood, and whether it was ever large enough in each."""
        self._judged_at = -math.inf
        self.degradation: Degradation | None = None

    def add(self, result: FrameResult, camera: CameraConfig) -> None:
        scene = result.scene
        if not (result.frame and result.new_frame) or scene.time - self._judged_at < 1:
            return
        self._judged_at = scene.time
        size = result.frame.in_detail.size
        for track in (track for track in camera.counted(scene).tracks if track.measured):
            box = clip(as_boxes(track.box) * np.divide(size * 2, scene.size * 2), size)
            column, row = (np.divide(feet(track.box), scene.size).clip(0, 0.999) * self.GRID).astype(int).tolist()
            cells = self._people.setdefault(track.id, {})
            cells[column, row] = cells.get((column, row), False) or bool(large_enough(box)[0])
        self._people = dict(list(self._people.items())[-self.REMEMBERED_PEOPLE :])
        rules = [rule for rule in camera.rules if issubclass(kind_called(rule.kind), Behaviour | NoHelmet | NoVest)]
        zones = {zone for zone in {rule.zone for rule in rules} if self._too_small_in(zone, camera)}
        titles = list(dict.fromkeys(kind_called(rule.kind).title.lower() for rule in rules if rule.zone in zones))
        remedy = f"Zoom in or use a larger stream, so that they are {LEAST_HEIGHT} pixels tall, or remove those rules"
        cause = f"its people are too small for its rules on {', '.join(titles)}"
        self.degradation = Degradation("small", cause, remedy) if titles else None

    def placement(self) -> list[list[float | None]]:
        seen, large = np.zeros((2, *self.GRID[::-1]))
        for cells in self._people.values():
            for (column, row), is_large in cells.items():
                seen[row, column] += 1
                large[row, column] += is_large
        return np.where(seen, (large / seen.clip(min=1)).round(2), np.array(None)).tolist()

    def _too_small_in(self, zone: str | None, camera: CameraConfig) -> bool:
        size = 100 * self.GRID[0], 100 * self.GRID[1]
        cells = {cell for cells in self._people.values() for cell in cells}
        within = {(x, y) for x, y in cells if camera.in_zone(zone, size, (100 * x + 50, 100 * y + 50))}
        visits = [[each[cell] for cell in within & each.keys()] for each in self._people.values()]
        ever_large = [any(each) for each in visits if each]
        least = self.FINE_AGAIN if self.degradation else self.MIN_LARGE_SHARE
        return len(ever_large) >= self.MIN_PEOPLE and sum(ever_large) < least * len(ever_large)
