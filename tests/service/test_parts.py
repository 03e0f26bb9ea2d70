"""The service's parts, without its processes."""

import json
from datetime import timedelta

import numpy as np
import pytest
from footage import played
from records import NOON
from scenes import camera, engine

from sitewatch.analysis.result import FrameResult
from sitewatch.config.site_file import Receiver, Retention
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene, Track
from sitewatch.evidence.clips import spool_folder
from sitewatch.inference.pool import ModelChoice
from sitewatch.service.housekeeping import FULL_DISK, Housekeeping
from sitewatch.service.messages import WorkerConfig
from sitewatch.service.recorder import Recorder
from sitewatch.store import evidence_files, outbox, search
from sitewatch.store.evidence_files import EvidenceFiles


def record_a_visit(store, street):
    """Someone is in view from 20 s to 42 s of a minute, and loiters after 18 s."""
    rules = [{"kind": "loiter", "seconds": 18}]
    yard, loitering = camera(rules=rules), engine(rules=rules)
    receivers = {
        "all": Receiver(url=""),
        "fire": Receiver(url="", kinds="smoke"),
        "gate": Receiver(url="", cameras="gate"),
    }
    spool_folder(store).mkdir()
    recorder = Recorder(WorkerConfig(None, yard, ModelChoice(), receivers, store.folder, store.url, 1), store, {})
    for index in range(300):
        frame = Frame(index, index / 5, (96, 72), np.ascontiguousarray(street[index % 20][::8, ::8]).view)
        people = (Track(7, (24, 18, 48, 72), 0.9),) if 20 <= frame.time <= 42 else ()
        scene = Scene(frame.time, frame.size, people, wall_clock=NOON + timedelta(seconds=frame.time))
        events = {"ended": loitering.update(scene), "ongoing": loitering.ongoing}
        recorder.add(FrameResult(frame, scene, earliest_unraised=loitering.earliest_unraised, **events), yard)
    recorder.close()
    (event,) = search.find(store, search.Filter(kind="loiter"), 9)
    return event, recorder


def test_a_clip_runs_from_five_seconds_before_the_start_to_five_after_the_end(store, street):
    event, _ = record_a_visit(store, street)
    start, end, clip_start, clip_end = (
        (moment - NOON).total_seconds() for moment in (event.start, event.end, event.clip_start, event.clip_end)
    )
    assert (start, end, 13 <= clip_start <= 15, clip_end) == (20, 42, True, 47)
    assert (event.open, event.rule, event.people) == (False, "loiter, for 18 s", [[7, 0.25, 0.25, 0.5, 1]])
    assert played(EvidenceFiles(store, event).clip)[-1] == pytest.approx(clip_end - clip_start)
    assert event.bytes == sum(file.stat().st_size for file in EvidenceFiles(store, event).folder.iterdir())
    assert (outbox.waiting(store), list(spool_folder(store).iterdir())) == ({"all": 1}, [])


def test_a_full_disk_is_reported_and_events_are_still_recorded(store, street, monkeypatch):
    housekeeping = Housekeeping(store, Retention(), ["all"], None)
    with monkeypatch.context() as full:
        full.setattr(evidence_files, "RESERVE_BYTES", 2**62)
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
        ({"cameras": {"yard": {"rules": [{"kind": "fire"}]}}}, "cameras.yard.rules.0: a rule has the kind 'fire'"),
        ({"cameras": {"yard": {"motion": "absent.motion"}}}, "cameras.yard: absent.motion: no such motion file"),
        ({"retention": {"days": 0}}, "retention.days: Input should be greater than 0"),
        ({"database": "mysql://me:hunter2@db.example/x"}, "database: give a URL"),
    ],
)
def test_a_wrong_site_file_stops_the_service_with_the_key_and_the_cause(cli, tmp_path, site, cause):
    ran = cli("serve", write_site(tmp_path, **site).name, "--port", 0)
    assert (ran.status, cause in ran.err, "hunter2" in ran.err + ran.out) == (2, True, False), ran.err
