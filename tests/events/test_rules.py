import gc
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scenes import LEFT, ON_THE_LEFT, ON_THE_RIGHT, SIZE, camera, engine, events_of, phoning, standing

from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.scene import Reading, Scene, Signal
from sitewatch.tracking.settings import TRACKERS
from sitewatch.tracking.smoother import FixedLagSmoother
from sitewatch.tracking.tracker import Tracker


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("..######..", [(1, 3.5)]),
        ("..##.##...", [(1, 3)]),
        ("..##......#..#..#..#..#", []),
        ("11223344", []),
        ("####" + "." * 18 + "####", [(0, 12.5)]),
        ("####" + "." * 20 + "####", [(0, 1.5), (12, 13.5)]),
    ],
)
def test_a_behaviour_must_persist_on_one_person_and_an_episode_is_one_event(pattern, expected):
    events = events_of(phoning(pattern), rules=[{"kind": "phone", "seconds": 1.5}])
    assert [(event.start, event.end) for event in events] == expected


def test_two_behaviours_can_be_true_of_one_person():
    both = (replace(each, signals=dict.fromkeys(("phone", "smoke"), each.signals["phone"])) for each in phoning("####"))
    assert [(event.kind, event.track_id) for event in events_of(both)] == [("phone", 1), ("smoke", 1)]


def test_a_rule_keeps_to_its_kind_zone_duration_and_hours():
    rule = {"kind": "phone", "zone": "left", "seconds": 3, "hours": "20:00-06:00"}
    night, day = datetime(2026, 1, 1, 23), datetime(2026, 1, 1, 12)
    assert [event.reason for event in events_of(phoning("#" * 9, wall_clock=night), zones=LEFT, rules=[rule])] == [
        "Person 1 seems to be using a phone in left, for 4 s"
    ]
    assert events_of(phoning("#" * 9, wall_clock=day), zones=LEFT, rules=[rule]) == []
    assert events_of(phoning("#" * 9, ON_THE_RIGHT, wall_clock=night), zones=LEFT, rules=[rule]) == []
    assert events_of(phoning("#" * 6, wall_clock=night), zones=LEFT, rules=[rule]) == []
    assert events_of(phoning("#" * 9, wall_clock=night), zones=LEFT, rules=[rule | {"kind": "smoke"}]) == []


def test_a_rules_threshold_replaces_the_models_and_its_event_has_its_severity():
    rules = [{"kind": "phone", "threshold": 0.8}, {"kind": "phone", "threshold": 0.05, "severity": "High"}]
    (event,) = events_of(phoning("....####"), rules=rules)
    assert (event.start, event.threshold, event.severity, event.rule_id) == (0, 0.05, "high", "phone#2")
    doubtful = [standing(time, {1: ON_THE_LEFT}, score=0.4) for time in range(3)]
    counts = [len(events_of(doubtful, zones=LEFT, rules=[{"kind": "zone", "threshold": t}])) for t in (0.3, 0.5)]
    assert counts == [1, 0]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ({"days": "fri", "hours": "22-6"}, ["Fri 23", "Sat 03"]),
        ({"days": "Sat - mon"}, ["Sat 03", "Sat 12", "Sat 23", "Sun 03", "Sun 12", "Sun 23"]),
        ({"days": ["Friday", "sun"], "hours": "8-18"}, ["Fri 12", "Sun 12"]),
        ({"dates": "2027-01-02", "hours": "22:30 \u2013 4"}, ["Sat 23", "Sun 03"]),
        ({"days": "weekend", "dates": "2026-12-24..2027-01-01", "hours": "12-13"}, ["Fri 12", "Sat 12", "Sun 12"]),
        ({"except_dates": ["2027-01-01", "2027-01-03"], "hours": "22-6"}, ["Fri 03", "Sat 23", "Sun 03"]),
    ],
)
def test_a_night_belongs_to_the_day_on_which_it_begins(schedule, expected):
    (rule,) = camera(rules=[{"kind": "smoke", **schedule}]).rules
    moments = [datetime(2027, 1, day, hour) for day in (1, 2, 3) for hour in (3, 12, 23)]
    assert [f"{moment:%a %H}" for moment in moments if rule.applies_at(moment)] == expected


def test_a_rules_hours_may_have_their_own_time_zone():
    scenes = list(phoning("####", wall_clock=datetime(2026, 1, 1, 12, tzinfo=UTC)))
    rules = [{"kind": "phone", "hours": "20-22"}, {"kind": "phone", "hours": "20-22", "timezone": "Asia/Tokyo"}]
    assert [event.rule for event in events_of(scenes, rules=rules)] == ["phone, 20-22 Asia/Tokyo"]


@pytest.mark.parametrize("scale", [1, 7])
def test_entering_and_loitering_scale_with_the_picture(scale):
    def scene(time):
        boxes = {
            1: ON_THE_LEFT if 5 <= time <= 40 else ON_THE_RIGHT,
            2: ON_THE_LEFT if 2 <= time <= 4 else ON_THE_RIGHT,
        }
        return standing(time, {n: tuple(np.multiply(box, scale)) for n, box in boxes.items()}, (100 * scale,) * 2)

    events = events_of(map(scene, np.arange(0, 60, 0.5)), zones=LEFT, rules=[{"kind": "zone"}, {"kind": "loiter"}])
    assert [(event.kind, event.track_id, event.start, event.raised, event.end) for event in events] == [
        ("zone", 2, 2, 2.5, 4),
        ("zone", 1, 5, 5.5, 40),
        ("loiter", 1, 5, 35, 40),
    ]


def test_a_cooldown_holds_back_a_rules_next_event_on_anyone():
    scenes, rule = list(phoning("1111" + "2222" + "." * 4 + "3" * 20)), {"kind": "phone", "seconds": 1.5}
    assert [event.track_id for event in events_of(scenes, rules=[rule])] == [1, 2, 3]
    cooled = events_of(scenes, rules=[rule | {"cooldown": 10}])
    assert [(event.track_id, event.start, event.raised) for event in cooled] == [(1, 0, 1.5), (3, 6, 11.5)]


def test_an_edited_rule_keeps_its_open_event_and_a_removed_one_ends_it():
    rules = engine(zones=LEFT, rules=[{"kind": "phone", "zone": "left"}, {"kind": "phone", "cooldown": 5}])
    for scene in phoning("####"):
        rules.update(scene)
    edited = camera(rules=[{"kind": "phone", "cooldown": 60, "severity": "high"}])
    rules.reconfigure(edited.rules, edited)
    ended = [event for scene in phoning("####", start=2) for event in rules.update(scene)]
    assert [(event.id, event.rule_id) for event in ended] == [(1, "phone:left")]
    assert [(e.id, e.rule_id, e.start, e.rule) for e in rules.ongoing] == [(2, "phone", 0, "phone, cooldown 60 s")]


@pytest.mark.parametrize(
    ("gap", "box", "expected"),
    [(1, (15, 10, 35, 100), [(1, 2)]), (3, (15, 10, 35, 100), [(1,), (2,)]), (1, (15, 90, 20, 100), [(1,), (2,)])],
)
def test_a_broken_track_in_a_zone_is_still_one_event(gap, box, expected):
    first = [standing(time, {1: ON_THE_LEFT}) for time in range(3)]
    second = [standing(2 + gap + time, {2: box}) for time in range(3)]
    assert [event.track_ids for event in events_of(first + second, zones=LEFT)] == expected


def test_an_event_goes_back_to_its_first_track_when_that_is_found_again():
    ids = [1] * 10 + [2] * 3 + [1] * 10
    (event,) = events_of((standing(step / 5, {each: ON_THE_LEFT}) for step, each in enumerate(ids)), zones=LEFT)
    assert (event.start, event.end, event.track_ids) == (0, 4.4, (1, 2))


@pytest.mark.parametrize("interval", [0.1, 2 / 3, 1, 2, 10, 20])
def test_debouncing_follows_the_real_frame_gap_and_a_rule_that_cannot_work_says_so(interval):
    def scene(time):
        motion = Signal((Reading(2.0 if 40 <= time <= 100 else 0.1, box=ON_THE_LEFT),), threshold=1)
        return standing(time, {1: ON_THE_LEFT} if 40 <= time <= 100 else {}, signals={"motion": motion})

    notes, rules = [], [{"kind": "zone"}, {"kind": "loiter"}, {"kind": "motion"}, {"kind": "line"}]
    lines = {"door": [[0.9, 0], [0.9, 1]]}
    events = events_of(map(scene, np.arange(0, 200, interval)), zones=LEFT, lines=lines, rules=rules, note=notes.append)
    assert sorted(event.kind for event in events) == ["loiter", "motion", "zone"]
    assert [(event.start, event.end) for event in events] == [pytest.approx((40, 100), abs=0.7)] * 3
    assert ["the rule 'line door' misses events" in note for note in notes] == [True] * (interval >= 2)


def test_one_pause_in_a_recording_is_no_low_frame_rate():
    scenes = [standing(start + step / 10, {1: ON_THE_LEFT}) for start in (0, 600) for step in range(20)]
    assert [event.start for event in events_of(scenes, zones=LEFT)] == [0, 600]


def faults(*stretches, hour=12):
    """Each stretch is so many seconds of one fault, or of none."""
    labels = [label for seconds, label in stretches for _ in range(seconds)]
    for time, label in enumerate(labels):
        signal = Signal((Reading(1.0, label=label, reason=label),) if label else ())
        yield Scene(time, SIZE, (), {"camera": signal}, datetime(2027, 1, 1, hour) + timedelta(seconds=time))


def test_unplugging_a_dark_camera_is_another_alert():
    events = events_of(faults((20, "dark"), (20, "offline"), (5, None)), live=True)
    assert [(event.fault, event.start, event.end) for event in events] == [("dark", 0, 19), ("offline", 20, 39)]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"hours": "8-18"}, ["offline", "frozen"]),
        ({"fault": "dark", "hours": "8-18"}, ["offline", "frozen"]),
        ({"fault": "offline", "hours": "8-18"}, ["dark", "frozen"]),
        ({"seconds": 30}, []),
    ],
)
def test_hours_excuse_only_darkness_unless_a_rule_names_another_fault(rule, expected):
    night = faults((20, "dark"), (20, "offline"), (20, "frozen"), hour=23)
    assert [event.fault for event in events_of(night, live=True, rules=[{"kind": "camera", **rule}])] == expected


def test_an_ignore_area_silences_a_poster_and_a_pavement_but_not_someone_in_front_of_the_poster():
    ignore = {
        "poster": [[0.1, 0.1], [0.3, 0.1], [0.3, 0.5], [0.1, 0.5]],
        "street": [[0.6, 0.8], [1, 0.8], [1, 1], [0.6, 1]],
    }
    boxes = {1: (9, 9, 31, 52), 2: (70, 30, 90, 90), 3: (10, 20, 30, 90)}
    phone = Signal(tuple(Reading(0.9, track_id, box) for track_id, box in boxes.items()), threshold=0.5)
    scenes = [standing(time, boxes, signals={"phone": phone}) for time in range(5)]
    rules = [{"kind": "loiter", "seconds": 2}, {"kind": "phone"}, {"kind": "crowd", "people": 2}]
    assert len(events_of(scenes, rules=rules)) == 7
    events = events_of(scenes, rules=rules, ignore=ignore)
    assert sorted((event.kind, event.track_id) for event in events) == [("loiter", 3), ("phone", 3)]


def test_a_crowd_is_so_many_people_or_more_in_its_zone():
    def scene(time):
        count = 4 if 10 <= time < 12 else 3 if 5 <= time < 20 or time == 40 else 2
        return standing(time, {9: ON_THE_RIGHT} | {n: (10 * n, 10, 10 * n + 5, 90) for n in range(1, count + 1)})

    (event,) = events_of(map(scene, range(60)), zones=LEFT, rules=[{"kind": "crowd", "zone": "left", "people": 3}])
    assert (event.start, event.end, event.people, event.box) == (5, 19, 4, (10, 10, 45, 90))
    assert (event.reason, event.track_ids) == ("4 people were in left at once", (1, 2, 3, 4))


def test_memory_stays_flat_over_hours_of_short_tracks_and_their_events():
    tracker, smoother = Tracker(TRACKERS["default"], 0.5, 0.4), FixedLagSmoother()
    rules = engine(zones=LEFT, lines={"door": [[0.2, 0], [0.2, 1]]})
    rng, kinds, used = np.random.default_rng(0), {"zone": 0, "line": 0}, []
    tracemalloc.start()
    for person in range(600):  # Someone new crosses the line in four frames, every twenty seconds, for three hours.
        clothes = rng.choice([-1, 1], size=(1, 64)) / 8
        for step, time in enumerate(20 * person + np.array([0, 0.4, 0.8, 1.2, 2, 2.4, 2.8])):
            boxes = as_boxes([-4 + 7 * step, 40, 26 + 7 * step, 100] if step < 4 else [])
            sightings = tracker.update(
                time, Detections(boxes, np.ones(len(boxes)), np.zeros(len(boxes))), clothes[: len(boxes)]
            )
            smoother.add(7 * person + step, time, sightings)
            list(smoother.settled())
            for event in rules.update(Scene(time, SIZE, tracker.tracks(time))):
                kinds[event.kind] += 1
        if person in (149, 599):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert min(kinds.values()) >= 599
    assert used[1] - used[0] < 10_000
