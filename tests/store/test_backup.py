"""Backing a store up and restoring it, and the stores that must be refused."""

import zipfile
from contextlib import closing
from datetime import timedelta

import pytest
from records import add_event

from sitewatch.core.errors import InputError, SettingsError
from sitewatch.evidence import manifest
from sitewatch.store import accounts, events, outbox, retention, reviews
from sitewatch.store.database import DATABASE_FILE, Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import public_event


def site_of(url, path):
    path.write_text(f"database: {url or ''}")
    return "--site", path


@pytest.mark.parametrize("into_postgres", [False, True])
def test_a_backup_restores_whole_into_either_database(cli, store, tmp_path, postgres, into_postgres):
    kept = add_event(store, picture=b"jpeg", receivers=["desk"], details={"direction": "left"})
    kept = reviews.review(store, kept.id, "ann", reviews.Changes(verdict="confirmed", note="née", held=True))
    expired = add_event(store)
    retention.forget_old_events(store, -timedelta(days=1))
    accounts.add(store, "ann", "correct horse")
    assert cli("backup", "--out", "all.zip", *site_of(store.url, tmp_path / "old.yaml")).status == 0

    url = postgres.new_database() if into_postgres else None
    restoring = "restore", "all.zip", "--data", "new", *site_of(url, tmp_path / "new.yaml")
    assert [cli(*restoring).status for _ in range(2)] == [0, 2]
    with closing(Store.open(tmp_path / "new", url)) as new:
        again = events.by_id(new, kept.id)
        assert public_event(again) == public_event(events.by_id(store, kept.id))
        assert EvidenceFiles(new, again).picture.read_bytes() == b"jpeg"
        assert (accounts.password_fits(new, "ann", "correct horse"), outbox.waiting(new)) == (True, {"desk": 1})
        assert add_event(new).id > expired.id


def test_an_empty_database_beside_evidence_is_refused(tmp_path):
    with closing(Store.open(tmp_path)) as store:
        add_event(store, picture=b"jpeg")
    (tmp_path / DATABASE_FILE).write_bytes(b"")
    with pytest.raises(SettingsError, match="is missing or empty, but its evidence is there"):
        Store.open(tmp_path)


def test_a_manifest_may_be_as_long_as_its_files_call_for(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "MOST_SPARE_BYTES", 100)
    with (tmp_path / "many.zip").open("wb") as out:
        manifest.write_zip(out, ((f"{number}.jpg", b"") for number in range(50)))
    assert manifest.verify_zip(tmp_path / "many.zip")[0] == 50
    with zipfile.ZipFile(tmp_path / "many.zip") as whole, zipfile.ZipFile(tmp_path / "bare.zip", "w") as bare:
        bare.writestr(manifest.MANIFEST, whole.read(manifest.MANIFEST))
    with pytest.raises(InputError, match="not an export"):
        manifest.verify_zip(tmp_path / "bare.zip")
