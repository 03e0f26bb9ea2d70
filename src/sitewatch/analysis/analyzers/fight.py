"""Shows the verifier the people whose motion is most erratic, at several moments, and asks if they are fighting."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import FightSettings
from sitewatch.core.boxes import Box, as_box, as_boxes, centres, holding, intersection, sides
from sitewatch.core.crops import cut, square_round
from sitewatch.core.scene import Reading, Signal, Track
from sitewatch.inference.verifier import Verifier, logistic
from sitewatch.motion.erratic import ErraticMotion
from sitewatch.system.background import BackgroundJob


@dataclass(frozen=True)
class _Moment:
    time: float
    box: Box
    erratic: float
    vector: np.ndarray
    log_odds: float
    """Of a fight, from the motion and the verifier together."""


class FightAnalyzer(Analyzer):
    stage = "fights"
    provides = frozenset({"fight"})

    def __init__(self, verifier: Verifier, settings: FightSettings, live: bool = False) -> None:
        self._verifier = verifier
        self._settings = settings
        self._motion = ErraticMotion()
        self._paths: dict[int, deque[tuple[float, Box]]] = {}
        self._moments: deque[_Moment] = deque(maxlen=2 * settings.moments)
        self._asked_at = -math.inf
        self._wait = settings.least_wait
        self._asking = BackgroundJob[_Moment](live)

    def warm_up(self, live: bool) -> None:
        if live:
            self._verifier.warm_up()

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        """There is a reading each time that the verifier has answered, once it has seen enough moments."""
        settings = self._settings
        frame = tracked.frame
        people = as_boxes([box for box in tracked.bodies.tolist() if tracked.is_watched(box, "fight")])
        walkers = as_boxes([track.box for track in self._walking(tracked)])
        erratic = self._motion.update(tracked.flow, frame.size, people, walkers)
        if erratic.max(initial=0) >= settings.min_erratic and self._is_due(frame.time, erratic.max()):
            self._ask(_group_of(people[erratic.argmax()], people), float(erratic.max()), tracked)
        readings: tuple[Reading, ...] = ()
        if moment := self._asking.take():
            readings = self._take_in(moment, tracked)
        return {"fight": Signal(readings, settings.threshold)}

    def _walking(self, tracked: TrackedFrame) -> list[Track]:
        """Gives the tracks that have lately kept going one way."""
        settings = self._settings
        time = tracked.frame.time
        self._paths = {track.id: self._paths.get(track.id, deque()) for track in tracked.tracks}
        walking = []
        for track in tracked.tracks:
            path = self._paths[track.id]
            if not path or time - path[-1][0] >= settings.path_step:
                path.append((time, track.box))
            while len(path) > 1 and path[0][0] < time - settings.path_seconds:
                path.popleft()
            points = [((x1 + x2) / 2, (y1 + y2) / 2) for x1, y1, x2, y2 in (*(box for _, box in path), track.box)]
            gained = math.dist(points[0], points[-1])
            straight = gained > settings.min_straightness * sum(map(math.dist, points, points[1:]))
            walked = settings.walking_speed * (track.box[3] - track.box[1]) * (time - path[0][0])
            if len(path) > 1 and straight and gained > walked:
                walking.append(track)
        return walking

    def _is_due(self, time: float, erratic: float) -> bool:
        """After a no, the verifier is left alone for a while, unless the motion gets much wilder."""
        settings = self._settings
        wilder = self._moments and erratic >= settings.wilder * self._moments[-1].erratic
        wait = max(settings.least_wait, self._wait / 4) if wilder else self._wait
        return self._asking.idle and time - self._asked_at >= wait

    def _ask(self, group: np.ndarray, erratic: float, tracked: TrackedFrame) -> None:
        settings = self._settings
        frame = tracked.frame
        crop = cut(frame.image, square_round(group, frame.size, least=settings.least_window * min(frame.size)))
        self._asked_at = frame.time

        def judge() -> _Moment:
            vector = self._verifier.embed(crop)
            sentences = self._verifier.sentences
            log_odds = (
                settings.looks_weight * sentences.log_odds("fight", "fight", vector)
                + settings.company_weight * sentences.leaning("company", vector)
                + settings.motion_weight * math.log(min(erratic, settings.max_erratic))
                + settings.bias
            )
            return _Moment(frame.time, as_box(group), erratic, vector, log_odds)

        self._asking.start(judge)

    def _take_in(self, moment: _Moment, tracked: TrackedFrame) -> tuple[Reading, ...]:
        settings = self._settings
        threshold = tracked.lowest_threshold("fight", settings.threshold)
        self._moments.append(moment)
        group = as_boxes(moment.box)
        recent = [
            each.log_odds
            for each in self._moments
            # A fight stays in one place, whereas the wildest motion in a running crowd is now here and now there.
            if moment.time - each.time <= settings.moments_within and intersection(group, as_boxes(each.box)).any()
        ][-settings.moments :]
        latest = logistic(moment.log_odds)
        settled = len(recent) == settings.moments and min(map(logistic, recent)) >= threshold
        if latest < settings.clear_no * threshold:
            self._wait = settings.longest_wait
        elif latest < settings.promising * threshold:
            self._wait = min(2 * self._wait, settings.longest_wait)
        else:
            self._wait = settings.settled_wait if settled else settings.least_wait
        if len(recent) < settings.moments:
            return ()
        involved = tuple(each.id for each in tracked.tracks if holding(group, centres(as_boxes(each.box))).any())
        return (Reading(round(logistic(fmean(recent)), 4), box=moment.box, track_ids=involved, vector=moment.vector),)


def _group_of(person: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Gives the box round someone and all who touch them, but for those who are much nearer to the camera."""
    touching = (intersection(person[None], people)[0] > 0) & (sides(people)[:, 1] < 3 * sides(person)[1])
    return np.concatenate([people[touching, :2].min(0), people[touching, 2:].max(0)])
