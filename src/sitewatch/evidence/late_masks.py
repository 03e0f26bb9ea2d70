"""Applies a privacy mask to footage that was taken before it was drawn, but is stored or sent afterwards."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
from PIL import Image

from sitewatch.core.footage import Snapshot
from sitewatch.core.shapes import Polygon, black_out
from sitewatch.files.images import jpeg
from sitewatch.store import cameras
from sitewatch.store.database import Store
from sitewatch.store.schema import now

TAKE_UP = timedelta(minutes=2)
"""The longest that a worker can go on without a new mask, since by then it is taken to hang."""


def masks_missing_from(store: Store, camera: str, taken: datetime, until: datetime | None = None) -> list[Polygon]:
    """Gives the masks that may not have been in force when a picture was taken, or a stretch of video was stored."""
    return cameras.masks_drawn_between(store, camera, taken - TAKE_UP, (until or now()) + TAKE_UP)


def masked_jpeg(picture: bytes, masks: Sequence[Polygon]) -> bytes:
    return jpeg(black_out(np.array(Image.open(io.BytesIO(picture))), masks)) if masks else picture


def masked_snapshot(store: Store, camera: str, snapshot: Snapshot) -> Snapshot:
    masks = masks_missing_from(store, camera, snapshot.taken)
    return replace(snapshot, marked=masked_jpeg(snapshot.marked, masks), plain=masked_jpeg(snapshot.plain, masks))
