"""The cameras that the store has met, the settings of those added on the page, and what is drawn on them."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import delete, select, update

from sitewatch.store.database import Store
from sitewatch.store.schema import Drawing, StoredCamera, now


def known(store: Store, adding: Collection[str] = ()) -> dict[str, StoredCamera]:
    with store.session() as session:
        cameras = {camera.name: camera for camera in session.scalars(select(StoredCamera).order_by(StoredCamera.name))}
        cameras |= {name: StoredCamera(name=name, watched=None) for name in adding if name not in cameras}
        session.add_all(cameras.values())
        return cameras


def note_sources(store: Store, digests: Mapping[str, str], names_in_use: Collection[str]) -> dict[str, str]:
    """Records each camera's source. A new camera with the source of one that has gone is that one, renamed.

    It takes over that camera's drawings, so that no mask is lifted. Returns the old name of each that did.
    """
    renamed = {}
    with store.session() as session:
        rows = {row.name: row for row in session.scalars(select(StoredCamera).order_by(StoredCamera.watched))}
        gone = {row.source_digest: row for row in rows.values() if row.name not in names_in_use and row.watched}
        for name, digest in digests.items():
            if not rows[name].source_digest and not rows[name].watched and (old := gone.pop(digest, None)):
                session.execute(update(Drawing).filter_by(camera_id=old.id).values(camera_id=rows[name].id))
                old.source_digest = None
                renamed[name] = old.name
            rows[name].source_digest = digest
    return renamed


def save_settings(store: Store, name: str, settings: dict[str, Any]) -> None:
    """Empty settings remove a camera that was added on the page. Its drawings stay, so that no mask is lifted."""
    with store.session() as session:
        session.execute(update(StoredCamera).filter_by(name=name).values(settings=settings))


def mark_watched(store: Store, camera_ids: Collection[int]) -> None:
    with store.session() as session:
        session.execute(update(StoredCamera).where(StoredCamera.id.in_(camera_ids)).values(watched=now()))


def drawings(store: Store, camera_id: int) -> list[Drawing]:
    with store.session() as session:
        return list(session.scalars(select(Drawing).filter_by(camera_id=camera_id).order_by(Drawing.id)))


def masks_drawn_between(store: Store, camera: str, since: datetime, until: datetime) -> list[Any]:
    query = select(Drawing.points).join(StoredCamera).where(StoredCamera.name == camera, Drawing.kind == "mask")
    with store.session() as session:
        return list(session.scalars(query.where(Drawing.drawn_at.between(since, until))))


def draw(store: Store, camera_id: int, kind: str, name: str, points: list[Any], rules: list[Any]) -> Drawing:
    """Stores a drawing, in place of an earlier one of that kind and name."""
    with store.session() as session:
        session.execute(delete(Drawing).filter_by(camera_id=camera_id, kind=kind, name=name))
        session.add(drawing := Drawing(camera_id=camera_id, kind=kind, name=name, points=points, rules=rules))
        return drawing


def redraw(store: Store, drawing: Drawing) -> None:
    """Stores a drawing's new name, points and rules."""
    values = {"name": drawing.name, "points": drawing.points, "rules": drawing.rules, "drawn_at": now()}
    with store.session() as session:
        session.execute(update(Drawing).filter_by(id=drawing.id).values(values))


def erase(store: Store, camera_id: int, drawing_id: int) -> Drawing | None:
    with store.session() as session:
        if drawing := session.scalar(select(Drawing).filter_by(id=drawing_id, camera_id=camera_id)):
            session.delete(drawing)
        return drawing
