import gc
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest

from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.core.scene import Look, Track
from sitewatch.core.settings import read_settings
from sitewatch.config.site import Site
from sitewatch.config.camera import Camera
from sitewatch.events.engine import Moment, RuleEngine
from sitewatch.events.schedule import within
from sitewatch.tracking.smoother import FixedLagSmoother
from sitewatch.tracking.tracker import Tracker
from sitewatch.tracking.settings import TRACKERS

THRESHOLDS = {"phone": 0.5, "smoke": 0.5, "drink": 0.5}
LEFT = {"left": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}
ON_THE_LEFT, ON_THE_RIGHT = (10, 10, 30, 100), (70, 10, 90, 100)


def engine(**settings):
    camera = Camera(**settings)
    return RuleEngine("yard", camera.rules_in_force(THRESHOLDS), camera.zones, THRESHOLDS)


def events_of(moments, **settings):
    rules = engine(**settings)
    return [event for moment in moments for event in rules.update(moment)] + rules.finish()


def doing(pattern, box=ON_THE_LEFT, **moment):
    """A look every half second: `#` is a phone, `b` looks more like smoking, and each digit is that person's phone."""
    for step, mark in enumerate(pattern):
        scores = {"phone": 0.1 if mark == "." else 0.7, "smoke": 0.9 if mark == "b" else 0.1, "drink": 0.1}
        yield Moment(step / 2, (100, 100), looks=[Look(int(mark) if mark.isdigit() else 1, box, scores)], **moment)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("..######..", [("phone", 1, 3.5)]),
        ("..##.##...", [("phone", 1, 3)]),
        ("..##......#..#..#..#..#", []),
        ("11223344", []),
        ("####" + "." * 18 + "####", [("phone", 0, 12.5)]),
        ("####" + "." * 20 + "####", [("phone", 0, 1.5), ("phone", 12, 13.5)]),
        ("bbbbb", [("smoke", 0, 2)]),
        ("####bbbbb####", [("phone", 0, 6)]),
        ("####" + "b" * 10, [("phone", 0, 1.5), ("smoke", 2, 6.5)]),
    ],
)
def test_a_behaviour_must_persist_on_one_person_and_an_episode_is_one_event(pattern, expected):
    assert [(event.kind, event.start, event.end) for event in events_of(doing(pattern))] == expected


def test_a_rule_keeps_to_its_kind_zone_duration_and_hours():
    rule = {"zones": LEFT, "rules": [{"kind": "phone", "zone": "left", "seconds": 3, "hours": "20:00-06:00"}]}
    night, day = datetime(2026, 1, 1, 23), datetime(2026, 1, 1, 12)
    assert [event.reason for event in events_of(doing("#" * 9, wall_clock=night), **rule)] == [
        "Person 1 seems to be using a phone in left, for 4 s"
    ]
    assert events_of(doing("#" * 9, wall_clock=day), **rule) == []
    assert events_of(doing("#" * 9, ON_THE_RIGHT, wall_clock=night), **rule) == []
    assert events_of(doing("#" * 6, wall_clock=night), **rule) == []
    assert events_of(doing("b" * 9, wall_clock=night), **rule) == []


@pytest.mark.parametrize("scale", [1, 7])
def test_entering_and_loitering_scale_with_the_picture(scale):
    def moment(time):
        boxes = {
            1: ON_THE_LEFT if 5 <= time <= 40 else ON_THE_RIGHT,
            2: ON_THE_LEFT if 2 <= time <= 4 else ON_THE_RIGHT,
        }
        return Moment(
            time, (100 * scale,) * 2, [Track(n, tuple(np.multiply(box, scale)), 0.9) for n, box in boxes.items()]
        )

    events = events_of(map(moment, np.arange(0, 60, 0.5)), zones=LEFT, rules=[{"kind": "zone"}, {"kind": "loiter"}])
    assert [(event.kind, event.track_id, event.start, event.raised, event.end) for event in events] == [
        ("zone", 2, 2, 2.5, 4),
        ("zone", 1, 5, 5.5, 40),
        ("loiter", 1, 5, 35, 40),
    ]


def test_a_cooldown_holds_back_a_rules_next_event_on_anyone():
    moments = list(doing("1111" + "2222" + "." * 4 + "3" * 20))
    assert [event.track_id for event in events_of(moments)] == [1, 2, 3]
    cooled = events_of(moments, rules=[{"kind": "phone", "cooldown": 10}])
    assert [(event.track_id, event.start, event.raised) for event in cooled] == [(1, 0, 1.5), (3, 6, 11.5)]


def test_a_rules_hours_may_have_their_own_time_zone():
    moments = list(doing("####", wall_clock=datetime(2026, 1, 1, 12, tzinfo=UTC)))
    rules = [{"kind": "phone", "hours": "20-22"}, {"kind": "phone", "hours": "20-22", "timezone": "Asia/Tokyo"}]
    assert [event.rule for event in events_of(moments, rules=rules)] == ["phone, 20-22 Asia/Tokyo"]


def test_changing_the_rules_ends_only_the_events_of_those_that_are_gone():
    rules = engine(zones=LEFT, rules=[{"kind": "phone"}, {"kind": "phone", "zone": "left"}])
    for moment in doing("####"):
        rules.update(moment)
    ended = rules.change(Camera().rules_in_force(THRESHOLDS), {})
    assert ([event.rule for event in ended], [event.rule for event in rules.ongoing]) == (["phone in left"], ["phone"])


@pytest.mark.parametrize(
    ("gap", "box", "expected"),
    [(1, (15, 10, 35, 100), [(1, 2)]), (3, (15, 10, 35, 100), [(1,), (2,)]), (1, (15, 90, 20, 100), [(1,), (2,)])],
)
def test_a_broken_track_in_a_zone_is_still_one_event(gap, box, expected):
    first = [Moment(time, (100, 100), [Track(1, ON_THE_LEFT, 0.9)]) for time in range(3)]
    second = [Moment(2 + gap + time, (100, 100), [Track(2, box, 0.9)]) for time in range(3)]
    assert [event.track_ids for event in events_of(first + second, zones=LEFT)] == expected


def test_an_event_goes_back_to_its_first_track_when_that_is_found_again():
    ids = [1] * 10 + [2] * 3 + [1] * 10
    moments = (Moment(step / 5, (100, 100), [Track(each, ON_THE_LEFT, 0.9)]) for step, each in enumerate(ids))
    (event,) = events_of(moments, zones=LEFT, rules=[{"kind": "zone", "zone": "left"}])
    assert (event.start, event.end, event.track_ids) == (0, 4.4, (1, 2))


def test_hours():
    hours = [hour for hour in range(24) if within("22:30 \u2013 2, 12-13", datetime(2026, 1, 1, hour))]
    assert hours == [0, 1, 12, 23]


def test_memory_stays_flat_over_hours_of_short_tracks():
    tracker, hindsight, rules = Tracker(TRACKERS["default"], 0.5, 0.4), FixedLagSmoother(), engine(zones=LEFT)
    rng, raised, used = np.random.default_rng(0), 0, []
    tracemalloc.start()
    for index in range(2000):
        time = 10 * (index // 2) + index % 2  # Someone new for two frames, every ten seconds, for three hours.
        if index % 2 == 0:
            clothes = rng.normal(size=(1, 64)) / 8
        sightings = tracker.update(time, Detections(as_boxes(ON_THE_LEFT), np.ones(1), np.zeros(1)), clothes)
        hindsight.add(index, time, sightings)
        list(hindsight.settled())
        raised += len(rules.update(Moment(time, (100, 100), [track for _, track in sightings])))
        if index % 2:
            tracker.update(time + 4.5, Detections.empty(), np.zeros((0, 0)))
        if index in (499, 1999):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sightings[0][1].id == 1000
    assert used[1] - used[0] < 10_000


def read_site(tmp_path, text):
    (tmp_path / "site.yaml").write_bytes(text.encode())
    return read_settings(Site, tmp_path / "site.yaml")


def test_names_stay_as_typed(tmp_path):
    text = "\ufeffcameras:\r\n  010: {zones: {no: [[0, 0], [1, 0], [1, 1]]}, rules: [{kind: Zone, zone: no}]}\r\n  on:"
    site = read_site(tmp_path, text)
    assert list(site.cameras) == ["010", "on"]
    assert [(rule.kind, rule.zone) for rule in site.cameras["010"].rules_in_force([])] == [("zone", "no")]


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ("{zone: {}}", "cameras.yard.zone: unknown key"),
        ("{zones: {a: [[0, 0], [640, 0], [1, 1]]}}", "cameras.yard.zones.a.1.0: .* less than or equal to 1"),
        ("{zones: {a: [[0, 0], [0.5, 0.5], [1, 1]]}}", "enclose nothing"),
        ("{rules: [{kind: smoke, zone: gate}]}", "names the zone 'gate'"),
        ("{rules: [{kind: smoking}]}", "kind 'smoking'; choose from"),
        ("{rules: [{kind: smoke, hours: evenings}]}", "rules.0.hours: 'evenings' is not a range"),
        ("{rules: [], rules: []}", "line 2: 'rules' is given twice"),
        ("{source: rtsp://me:hunter2@cam.example/live", "line 2"),
        ("{}\ntimezone: Mars/Olympus", "timezone"),
        ("{}\nversion: 2", "newer Sitewatch"),
    ],
)
def test_a_wrong_site_file_names_the_key_and_the_cause(tmp_path, camera, cause):
    with pytest.raises(SettingsError, match=cause) as failure:
        read_site(tmp_path, f"cameras:\n  yard: {camera}").cameras["yard"].rules_in_force(THRESHOLDS)
    assert "hunter2" not in str(failure.value)
