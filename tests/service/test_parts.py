"""The service's parts, without its processes."""

import io
import json
import threading
from dataclasses import replace
from datetime import UTC, timedelta
from unittest.mock import Mock

import av
import numpy as np
import pytest
from footage import played
from PIL import Image
from programs import eventually
from records import NOON
from scenes import LEFT, camera, engine

from sitewatch.analysis.result import FrameResult
from sitewatch.config.site_file import Receiver
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene, Track
from sitewatch.evidence import journal
from sitewatch.evidence.clips import clip_of
from sitewatch.evidence.journal import spool_folder
from sitewatch.files.images import read_image
from sitewatch.inference.pool import ModelChoice
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.housekeeping import FULL_DISK, Housekeeping, Policy
from sitewatch.service.messages import WorkerConfig
from sitewatch.service.notify.notifier import Notifier
from sitewatch.service.recorder import Recorder
from sitewatch.store import cameras, evidence_files, outbox, search
from sitewatch.store.evidence_files import EvidenceFiles


def record_a_visit(store, street, meanwhile=lambda time, yard: yard):
    """Someone is in view from 20 s to 42 s of a minute, and loiters after 18 s."""
    rules = [{"kind": "loiter", "seconds": 18}]
    yard, loitering = camera(rules=rules), engine(rules=rules)
    receivers = {
        "all": Receiver(url="", name="all"),
        "fire": Receiver(url="", kinds="smoke"),
        "gate": Receiver(url="", cameras="gate"),
    }
    spool_folder(store).mkdir()
    config = WorkerConfig(None, yard, ModelChoice(), receivers, store.folder, store.url)
    recorder = Recorder(config, store, {})
    for index in range(300):
        frame = Frame(index, index / 5, (96, 72), np.ascontiguousarray(street[index % 20][::8, ::8]).view)
        yard = meanwhile(frame.time, yard)
        frame = yard.as_seen(frame)
        people = (Track(7, (24, 18, 48, 72), 0.9),) if 20 <= frame.time <= 42 else ()
        scene = Scene(frame.time, frame.size, people, wall_clock=NOON + timedelta(seconds=frame.time))
        events = {"ended": loitering.update(scene), "ongoing": loitering.ongoing}
        recorder.add(
            FrameResult(frame, scene, unraised_starts=loitering.unraised_starts, **events), replace(config, camera=yard)
        )
    recorder.close()
    return next(iter(search.find(store, search.Filter(kind="loiter"), 9)), None), recorder


def test_a_clip_runs_from_five_seconds_before_the_start_to_five_after_the_end(store, street):
    event, _ = record_a_visit(store, street)
    start, end, clip_start, clip_end = (
        (moment - NOON).total_seconds() for moment in (event.start, event.end, event.clip_start, event.clip_end)
    )
    assert (start, end, 13 <= clip_start <= 15, clip_end) == (20, 42, True, 47)
    assert (event.open, event.rule, event.people) == (False, "loiter, for 18 s", [[7, 0.25, 0.25, 0.5, 1]])
    assert played(clip_of(store, event).clip())[-1] == pytest.approx(clip_end - clip_start)
    assert event.bytes == sum(file.stat().st_size for file in EvidenceFiles(store, event).folder.iterdir())
    assert (outbox.waiting(store), list(spool_folder(store).iterdir())) == ({"all": 1}, [])


def test_a_full_disk_is_reported_and_events_are_still_recorded(store, street, monkeypatch):
    housekeeping = Housekeeping(store, Policy(receivers=["all"]))
    with monkeypatch.context() as full:
        full.setattr(evidence_files, "RESERVE_BYTES", 2**62)
        event, _ = record_a_visit(store, street)
        housekeeping.do_chores()
        housekeeping.do_chores()
    assert (event.open, event.shot, event.clip_start, housekeeping.problems) == (False, None, None, [FULL_DISK])
    housekeeping.do_chores()
    (alert,) = search.find(store, search.Filter(kind="disk"), 9)
    assert (alert.open, housekeeping.problems, outbox.waiting(store)) == (False, [], {"all": 2})


@pytest.mark.parametrize(("saved_at", "taken_up_at"), [(30, 30), (30, 40), (41, 41)])
def test_nothing_stored_after_a_mask_is_saved_shows_what_is_under_it(store, street, saved_at, taken_up_at):
    """The event is raised at 38 s, and its clip reaches back to 15 s. A busy worker takes a mask up late."""
    left = LEFT["left"]
    camera_id = cameras.known(store, adding=["yard"])["yard"].id

    def meanwhile(time, yard):
        if time == saved_at:
            cameras.draw(store, camera_id, "mask", "window", left, [])
        return yard.model_copy(update={"masks": {"window": left}}) if time >= taken_up_at else yard

    event, _ = record_a_visit(store, [np.full((576, 768, 3), 255, np.uint8)] * 20, meanwhile)
    evidence = EvidenceFiles(store, event)
    with av.open(clip_of(store, event).clip()) as clip:
        shown = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    shown += [read_image(evidence.plain)] * (saved_at < 38)
    notifier = Notifier("all", "all", sender := Mock(), store, None, UTC)
    threading.Thread(target=notifier.run, args=[stop := threading.Event()]).start()
    eventually(lambda: not outbox.waiting(store))
    stop.set()
    sent = np.array(Image.open(io.BytesIO(sender.send.call_args.args[0].picture)))
    assert len(shown) > 50
    assert all(image[:, :40].max() < 40 < image[:, 60:].min() for image in shown)
    assert np.median(sent[:, :40]) < 10


def test_events_that_the_database_never_took_are_there_after_a_restart(store, street, monkeypatch):
    with monkeypatch.context() as away:
        away.setattr(DatabaseWriter, "submit", lambda *_: None)
        assert record_a_visit(store, street)[0] is None
    journal.recover(store, journal.left_by(store))
    (event,) = search.find(store, search.Filter(), 9)
    assert (event.open, (event.end - event.start).seconds, outbox.waiting(store)) == (False, 22, {"all": 1})
    assert len(played(clip_of(store, event).clip())) > 150
    assert list(spool_folder(store).iterdir()) == []


def test_a_renamed_camera_keeps_its_masks(store):
    rows = cameras.known(store, adding=["yard", "gate"])
    cameras.note_sources(store, {"yard": "one", "gate": "two"}, rows)
    cameras.mark_watched(store, [row.id for row in rows.values()])
    cameras.draw(store, rows["yard"].id, "mask", "window", LEFT["left"], [])
    rows = cameras.known(store, adding=["north", "dock"])
    assert cameras.note_sources(store, {"north": "one", "dock": "three"}, ["north", "dock"]) == {"north": "yard"}
    assert [len(cameras.drawings(store, rows[name].id)) for name in ("north", "dock")] == [1, 0]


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
