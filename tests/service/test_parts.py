"""The service's parts, without its processes."""

import json
from datetime import UTC, timedelta

import numpy as np
import pytest
from footage import played
from records import NOON

from sitewatch.core.frame import Frame
from sitewatch.core.scene import Track
from sitewatch.analysis.pipeline import Result
from sitewatch.analysis.job import JobSettings
from sitewatch.config.site import Receiver, Retention
from sitewatch.config.site_file import SiteFile
from sitewatch.config.camera import Camera
from sitewatch.events.engine import Moment, RuleEngine
from sitewatch.evidence.clips import spool_folder
from sitewatch.service.housekeeping import FULL_DISK, Housekeeping
from sitewatch.service.messages import WorkerConfig
from sitewatch.service.recorder import Recorder
from sitewatch.service.settings import SiteSettings
from sitewatch.store import evidence, outbox, search
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import Drawing

EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def record_a_visit(store, street):
    """Someone is in view from 20 s to 32 s of a minute, and loiters after 8 s."""
    camera = Camera(rules=[{"kind": "loiter", "seconds": 8}])
    receivers = {
        "all": Receiver(url=""),
        "fire": Receiver(url="", kinds="smoke"),
        "gate": Receiver(url="", cameras="gate"),
    }
    plan = WorkerConfig("yard", None, camera, JobSettings(timezone=UTC), receivers, store.folder, store.url, 1)
    spool_folder(store).mkdir()
    recorder = Recorder(
        plan, store, {}, {}, lambda time: NOON + timedelta(seconds=time), lambda now, _: now.frame.image
    )
    engine = RuleEngine("yard", camera.rules, {}, {})
    for index in range(300):
        frame = Frame(index, index / 5, (96, 72), np.ascontiguousarray(street[index % 20][::8, ::8]).view)
        people = [Track(7, (24, 18, 48, 72), 0.9)] if 20 <= frame.time <= 32 else []
        ended = engine.update(Moment(frame.time, frame.size, people))
        recorder.film(Result(frame, people, (), None, engine.ongoing), keep=10)
        recorder.follow(frame.time, engine.ongoing, ended)
    recorder.finish(timeout=60)
    (event,) = search.find(store, search.Filter(kind="loiter"), 9)
    return event, recorder


def test_a_clip_runs_from_five_seconds_before_the_start_to_five_after_the_end(store, street):
    event, _ = record_a_visit(store, street)
    start, end, clip_start, clip_end = (
        (moment - NOON).total_seconds() for moment in (event.start, event.end, event.clip_start, event.clip_end)
    )
    assert (start, end, 13 <= clip_start <= 15, clip_end) == (20, 32, True, 37)
    assert (event.open, event.rule, event.people) == (False, "loiter, for 8 s", [[7, 0.25, 0.25, 0.5, 1]])
    assert played(EvidenceFiles(store, event).clip)[-1] == pytest.approx(clip_end - clip_start)
    assert event.bytes == sum(file.stat().st_size for file in EvidenceFiles(store, event).folder.iterdir())
    assert (outbox.waiting(store), list(spool_folder(store).iterdir())) == ({"all": 1}, [])


def test_a_full_disk_is_reported_and_events_are_still_recorded(store, street, monkeypatch):
    housekeeping = Housekeeping(store, Retention(), ["all"], None)
    with monkeypatch.context() as full:
        full.setattr(evidence, "RESERVE_BYTES", 2**62)
        event, _ = record_a_visit(store, street)
        housekeeping.do_chores()
        housekeeping.do_chores()
    assert (event.open, event.shot, event.clip_start, housekeeping.problems) == (False, None, None, [FULL_DISK])
    housekeeping.do_chores()
    (alert,) = search.find(store, search.Filter(kind="disk"), 9)
    assert (alert.open, housekeeping.problems, outbox.waiting(store)) == (False, [], {"all": 2})


def write_site(tmp_path, **site):
    (tmp_path / "site.yaml").write_text(json.dumps({"cameras": {"yard": {}}} | site))
    return tmp_path / "site.yaml"


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        ({"notify": ["nonsense://me:hunter2@hook.example"]}, "notify.0: not a URL that Apprise knows"),
        ({"notify": ["mqtt://me:hunter2@broker.example:port"]}, "notify.0: an MQTT URL is"),
        ({"notify": [{"url": "json://hook.example", "kinds": ["fire"]}]}, "notify.0: there is no kind called fire"),
        ({"notify": ["json://hook.example/${UNSET_TOKEN}"]}, "notify.0: the environment variable UNSET_TOKEN"),
        ({"cameras": {"yard": {"source": "me:hunter2@cam.example/live"}}}, "cameras.yard.source: cam.example/live"),
        ({"cameras": {"yard": {"rules": [{"kind": "fire"}]}}}, "cameras.yard: a rule has the kind 'fire'"),
        ({"cameras": {"yard": {"motion": "absent.motion"}}}, "cameras.yard: absent.motion: no such motion file"),
        ({"retention": {"days": 0}}, "retention.days: Input should be greater than 0"),
        ({"database": "mysql://me:hunter2@db.example/x"}, "database: give a URL"),
    ],
)
def test_a_wrong_site_file_stops_the_service_with_the_key_and_the_cause(cli, tmp_path, site, cause):
    ran = cli("serve", write_site(tmp_path, **site).name, "--port", 0)
    assert (ran.status, cause in ran.err, "hunter2" in ran.err + ran.out) == (2, True, False), ran.err


@pytest.mark.parametrize("password", ["p@ss/w#rd?%", "p%40ss%2Fw%23rd%3F%25"])
def test_a_password_from_the_environment_may_hold_any_character(tmp_path, monkeypatch, password):
    monkeypatch.setenv("SECRET", password)
    file = SiteFile(write_site(tmp_path, cameras={"yard": {"source": "rtsp://me:${SECRET}@cam.example/live"}}))
    assert file.address_of("yard") == "rtsp://me:p%40ss%2Fw%23rd%3F%25@cam.example/live"


def test_drawings_add_to_the_site_file_and_never_lift_its_masks(tmp_path):
    corner = [[0, 0], [0.1, 0], [0, 0.1]]
    yard = {"zones": {"door": EVERYWHERE}, "masks": {"street": EVERYWHERE}, "rules": [{"kind": "zone"}]}
    drawings = [
        Drawing(id=1, kind="zone", name="door", points=corner, rules=[]),
        Drawing(id=2, kind="zone", name="shed", points=corner, rules=[{"kind": "smoke", "cooldown": 60}]),
        Drawing(id=3, kind="mask", name="street", points=corner, rules=[]),
    ]
    camera = SiteSettings.read(write_site(tmp_path, cameras={"yard": yard})).camera("yard", drawings)
    assert list(map(str, camera.rules)) == ["zone in door", "smoke in shed, cooldown 60 s", "camera"]
    assert (len(camera.zones["door"]), sorted(map(len, camera.masks.values()))) == (3, [3, 4])
