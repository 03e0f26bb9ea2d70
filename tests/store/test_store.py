import random
from dataclasses import replace
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from programs import free_port
from records import NOON, add_event
from sqlalchemy import inspect, text

from sitewatch.core.errors import SettingsError, StoreError
from sitewatch.store import accounts, events, evidence_files, log, outbox, retention, reviews, search
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import Table, now
from sitewatch.store.video_retention import VideoSurvey


def test_the_migrations_give_the_tables_and_a_newer_database_is_refused(store):
    with store.session() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Table.metadata) == []
        session.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(SettingsError, match="newer Sitewatch"):
        Store.open(store.folder, store.url)


def test_a_migration_that_fails_half_way_leaves_nothing(tmp_path):
    with Store(tmp_path).session() as session:
        session.execute(text("CREATE TABLE log (in_the_way INTEGER)"))
    with pytest.raises(StoreError):
        Store.open(tmp_path)
    assert inspect(Store(tmp_path).engine).get_table_names() == ["log"]


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@HOST/x", "postgresql://me:a@hunter2@HOST/x", "me:hunter2"])
def test_a_wrong_database_url_is_refused_without_its_password(tmp_path, url):
    with pytest.raises((SettingsError, StoreError)) as failure:
        Store.open(tmp_path, url.replace("HOST", f"127.0.0.1:{free_port()}"))
    assert "hunter2" not in str(failure.value)


def test_an_event_stored_again_keeps_its_verdict_and_is_notified_once(store):
    event = add_event(store, receivers=["mail"], picture=b"jpeg")
    reviews.review(store, event.id, "ann", reviews.Changes(verdict="dismissed", note="a cat", held=False))
    again = events.record(store, event.key, {"end": NOON + timedelta(seconds=9)}, ["mail"])
    assert (again.id, again.verdict, again.verdict_by, again.start) == (event.id, "dismissed", "ann", NOON)
    assert outbox.waiting(store) == {"mail": 1}
    assert [(entry.account, entry.action, entry.detail) for entry in log.latest(store, 9)] == [
        ("ann", "note", "a cat"),
        ("ann", "verdict", "dismissed"),
    ]


def test_a_notification_waits_for_its_picture_and_a_refused_one_lets_others_pass(store):
    add_event(store, receivers=["mail"])
    assert outbox.next_due(store, "mail") is None
    first, second = (add_event(store, receivers=["mail", "chat"], picture=b"jpeg") for _ in range(2))
    outbox.postpone(store, "mail", first.id, now() + timedelta(minutes=1))
    assert (outbox.next_due(store, "mail")[0].id, outbox.next_due(store, "chat")[0].id) == (second.id, first.id)
    outbox.remove(store, "chat", first.id)
    assert outbox.waiting(store) == {"mail": 3, "chat": 1}


def test_pages_give_each_matching_event_once_in_order_and_counts_agree(store):
    rng = random.Random(0)
    stored = [add_event(store, rng.randrange(12), camera=rng.choice("ab"), held=rng.random() < 0.7) for _ in range(40)]
    wanted = search.Filter("a", held=True, since=NOON + timedelta(minutes=2), until=NOON + timedelta(minutes=10))
    matching = [e for e in stored if e.camera == "a" and e.held and wanted.since <= e.start < wanted.until]
    listed = []
    while page := search.find(store, wanted, 3, listed[-1] if listed else None):
        listed += map(search.place_of, page)
    assert listed == sorted(map(search.place_of, matching), reverse=True) != []
    assert search.place_of(*search.find(store, wanted, 1, listed[2], newer=True)) == listed[1]
    early = len(search.find(store, replace(wanted, until=NOON + timedelta(minutes=6)), 99))
    assert sorted(search.counts(store, wanted, timedelta(minutes=4))) == [
        ("a", 0, early),
        ("a", 1, len(listed) - early),
    ]


def test_retention_by_age_spares_held_open_and_newly_stored_events(store):
    old = {"stored": now() - timedelta(days=31), "picture": b"jpeg", "receivers": ["mail"]}
    gone, *kept = (add_event(store, **old | each) for each in ({}, {"held": True}, {"open": True}, {"stored": now()}))
    retention.forget_old_events(store, timedelta(days=30), cameras=["demo"])
    assert EvidenceFiles(store, gone).picture.exists()
    retention.forget_old_events(store, timedelta(days=30))
    assert {event.id for event in search.find(store, search.Filter(), 9)} == {event.id for event in kept}
    assert [EvidenceFiles(store, event).folder.exists() for event in (gone, *kept)] == [False, True, True, True]
    assert outbox.waiting(store) == {"mail": 3}


def test_retention_by_size_takes_the_oldest_evidence_and_leaves_its_events(store):
    stored = [add_event(store, picture=bytes(500), held=index == 0) for index in range(5)]
    retention.trim_evidence(store, 3500, VideoSurvey(store, []))
    assert retention.evidence_bytes(store) == 3000
    assert [bool(events.by_id(store, event.id).shot) for event in stored] == [True, False, False, True, True]
    retention.trim_evidence(store, 1, VideoSurvey(store, []))
    assert retention.evidence_bytes(store) == 1000


def test_evidence_goes_in_order_of_worth_and_the_log_says_so(store):
    worths = {"verdict": "confirmed"}, {}, {"severity": "low"}, {"verdict": "dismissed"}
    stored = [add_event(store, picture=bytes(500), **worth) for worth in worths]
    for left in (3, 2, 1):
        retention.trim_evidence(store, 1000 * left, VideoSurvey(store, []))
        assert [bool(events.by_id(store, event.id).shot) for event in stored] == [True] * left + [False] * (4 - left)
    assert log.latest(store, 9)[-1].detail.endswith("events: 1 dismissed")


def test_a_nearly_full_disk_takes_all_evidence_but_what_was_confirmed(store, monkeypatch):
    stored = [add_event(store, picture=b"jpeg", verdict=verdict) for verdict in ("confirmed", "unreviewed")]
    monkeypatch.setattr(evidence_files, "RESERVE_BYTES", 2**60)
    retention.trim_evidence(store, 1e9, VideoSurvey(store, []))
    assert [bool(events.by_id(store, event.id).shot) for event in stored] == [True, False]


def test_a_folder_that_cannot_be_deleted_stops_nothing_else_and_a_note_goes_with_its_event(store):
    stuck, gone = (add_event(store, picture=b"jpeg") for _ in range(2))
    reviews.review(store, gone.id, "ann", reviews.Changes(note="It was Bo"))
    folder = EvidenceFiles(store, stuck).folder
    folder.symlink_to(folder.rename(folder.with_name("elsewhere")))  # Even root is refused this.
    assert str(folder) in retention.forget_old_events(store, -timedelta(days=1)).problem
    assert [event.id for event in search.find(store, search.Filter(), 9)] == [stuck.id]
    assert not any("Bo" in entry.detail + entry.old + entry.new for entry in log.latest(store, 9))


def test_a_hold_that_comes_while_retention_runs_wins(store):
    event = add_event(store, picture=b"jpeg")
    reviews.review(store, event.id, "ann", reviews.Changes(held=True))
    assert (EvidenceFiles(store, event).remove(), EvidenceFiles(store, event).picture.exists()) == (False, True)


def test_passwords_logins_and_tokens(store):
    accounts.add(store, " Ann ", "correct horse")
    fits = [accounts.password_fits(store, *typed) for typed in (("ANN", "correct horse"), ("ann", "x"), ("bo", "x"))]
    assert fits == [True, False, False]
    lives = timedelta(days=1), timedelta(days=-1), None, None
    login, *_ = secrets = [accounts.issue(store, "ann", life) for life in lives]
    assert [getattr(accounts.holder(store, secret), "name", None) for secret in secrets] == ["ann", None, None, "ann"]
    with store.session() as session:
        kept = str([session.execute(text(f"SELECT * FROM {table}")).all() for table in ("accounts", "passes")])
    assert (login in kept, "horse" in kept) == (False, False)
    accounts.set_password(store, "ann", "battery staple")
    assert not any(accounts.holder(store, secret) for secret in secrets)
    token = accounts.issue(store, "ann", None)
    accounts.remove(store, "Ann")
    assert (accounts.holder(store, token), accounts.names(store)) == (None, [])
