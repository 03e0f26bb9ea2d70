"""Cameras, rule engines and scenes for tests that need no pictures."""

from sitewatch.config.camera import CameraEntry, configure_camera
from sitewatch.core.scene import Reading, Scene, Signal, Track
from sitewatch.events.engine import RuleEngine
from sitewatch.events.kinds import kinds_for

KINDS = kinds_for(["drink", "phone", "smoke"])
SIZE = 100, 100
EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]
LEFT = {"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}
ON_THE_LEFT = 10, 10, 30, 100
ON_THE_RIGHT = 70, 10, 90, 100


def camera(live=False, **settings):
    return configure_camera("yard", CameraEntry.model_validate(settings, context={"kinds": KINDS}), KINDS, live=live)


def engine(note=print, **settings):
    config = camera(**settings)
    return RuleEngine("yard", KINDS, config.rules, config, note)


def events_of(scenes, **settings):
    rules = engine(**settings)
    return sorted([*(event for scene in scenes for event in rules.update(scene)), *rules.finish()], key=lambda e: e.id)


def standing(time, boxes, size=SIZE, score=0.9, **more):
    """A scene with these boxes, by track id."""
    return Scene(time, size, tuple(Track(track_id, box, score) for track_id, box in boxes.items()), **more)


def phoning(pattern, box=ON_THE_LEFT, start=0, **more):
    """A reading every half second: `#` is person 1 on the phone, `.` is not, and a digit is that person on it."""
    for step, mark in enumerate(pattern):
        reading = Reading(0.1 if mark == "." else 0.7, int(mark) if mark.isdigit() else 1, box)
        yield Scene(start + step / 2, SIZE, signals={"phone": Signal((reading,), threshold=0.5)}, **more)
