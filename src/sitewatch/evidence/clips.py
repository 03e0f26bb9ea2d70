"""Turns an event's spool into its clip."""

import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import av

from sitewatch.core.footage import ClipIndex
from sitewatch.evidence.late_masks import mask_clip, masks_missing_from
from sitewatch.evidence.preroll import CLIP_MARGIN
from sitewatch.evidence.spool import Spool
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import StoredEvent

ORPHAN_SECONDS = 7 * 86400
"""A spool with no event may belong to one that is waiting for the database to come back."""


def spool_folder(store: Store) -> Path:
    return store.folder / "spool"


def cut(store: Store, event: StoredEvent) -> None:
    """Cuts an event's clip from what has been spooled so far."""
    spool = Spool(spool_folder(store) / event.key)

    def write(clip: Path) -> ClipIndex:
        index = spool.write_clip(clip, until=event.end + timedelta(seconds=CLIP_MARGIN))
        mask_clip(clip, masks_missing_from(store, event.camera, index.start))
        return index

    if not spool.empty:
        EvidenceFiles(store, event).add_clip(write)


def cut_leftovers(store: Store) -> None:
    """Finishes the clips that a kill or a full disk interrupted."""
    in_use = events.open_keys(store)
    for path in (path for path in spool_folder(store).glob(f"*{Spool.SUFFIX}") if path.stem not in in_use):
        event = events.by_key(store, path.stem)
        spool = Spool(path)
        if event and not event.open:
            # A power cut can leave a spool's index without its video.
            with suppress(av.InvalidDataError, av.EOFError, FileNotFoundError, IndexError):
                cut(store, event)
            spool.remove()
        elif not event and time.time() - path.stat().st_mtime > ORPHAN_SECONDS:
            spool.remove()
