"""Keeps verdicts beyond retention, and the corrections that come from them.

Every correction is replayed on its camera's verdicts whenever those change, and is in force only while it would have
lost no confirmed event.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from sitewatch.events.corrections import Cases, Correction, suggested_threshold
from sitewatch.store.database import Store
from sitewatch.store.schema import LogEntry, StoredCorrection, StoredEvent, StoredVerdict

MAX_DISMISSALS = 300
"""For each camera and kind, only this many of the latest dismissals are kept. Confirmations are all kept."""


@dataclass(frozen=True)
class Suggestion:
    camera: str
    kind: str
    threshold: float
    dismissed_silenced: int
    confirmed_kept: int


def silences(session: Session, event: StoredEvent) -> bool:
    """Says whether a correction that is in force holds this event back."""
    if event.score is None or event.threshold is None:
        return False
    case = Cases.of([(event.score, event.vector)])
    in_force = map(_correction, _corrections(session, event.camera, event.kind, in_force=True))
    if not (holding := [each for each in in_force if each.count_silenced(case)]):
        return False
    confirmed = _cases(session, event.camera, event.kind, "confirmed")
    return any(each.silences(event.score, event.vector, confirmed) for each in holding)


def learn(session: Session, event: StoredEvent, account: str) -> None:
    """Takes in an event's new verdict, in place of any that it had."""
    if event.score is None or event.threshold is None:
        return
    session.execute(delete(StoredVerdict).filter_by(event_id=event.id))
    session.execute(delete(StoredCorrection).filter_by(event_id=event.id))
    about = {"event_id": event.id, "camera": event.camera, "kind": event.kind, "score": event.score}
    if event.verdict != "unreviewed":
        session.add(StoredVerdict(**about, verdict=event.verdict, vector=event.vector))
    if event.verdict == "dismissed" and event.vector is not None:
        session.add(StoredCorrection(**about, vector=event.vector, account=account))
    _forget_oldest(session, event.camera, event.kind)
    _replay(session, _corrections(session, event.camera, event.kind))


def set_threshold(store: Store, camera: str, kind: str, threshold: float, account: str) -> StoredCorrection:
    """Stores it, and undoes the threshold before it, only if it would have lost no confirmed event."""
    row = StoredCorrection(camera=camera, kind=kind, score=threshold, account=account, undone=False)
    with store.session() as session:
        _replay(session, [row])
        if not row.confirmed_lost:
            for earlier in _corrections(session, camera, kind):
                earlier.undone |= earlier.event_id is None
            session.add(row)
            session.add(
                LogEntry(
                    account=account, action="threshold", camera=camera, detail=f"{kind} on {camera}: {threshold:g}"
                )
            )
    return row


def undo(store: Store, correction_id: int, account: str) -> StoredCorrection | None:
    with store.session() as session:
        if (row := session.get(StoredCorrection, correction_id)) and not row.undone:
            row.undone = True
            detail = f"correction {row.id}, of {row.kind} on {row.camera}"
            session.add(
                LogEntry(account=account, action="undo", event_id=row.event_id, camera=row.camera, detail=detail)
            )
        return row


def latest(
    store: Store,
    limit: int,
    before: int | None = None,
    event_id: int | None = None,
    among: Collection[str] | None = None,
) -> list[StoredCorrection]:
    query = select(StoredCorrection).order_by(StoredCorrection.id.desc()).limit(limit)
    if among is not None:
        query = query.where(StoredCorrection.camera.in_(among))
    if before:
        query = query.where(StoredCorrection.id < before)
    with store.session() as session:
        return list(session.scalars(query.filter_by(event_id=event_id) if event_id else query))


def suggestions(store: Store) -> list[Suggestion]:
    """Confirmations are kept for ever, so the database sums them up, and no vector is read."""
    group = StoredVerdict.camera, StoredVerdict.kind
    confirmations = select(*group, func.count(), func.min(StoredVerdict.score)).filter_by(verdict="confirmed")
    thresholds = select(StoredCorrection.camera, StoredCorrection.kind, StoredCorrection.score)
    thresholds = thresholds.filter_by(event_id=None, undone=False, confirmed_lost=0).order_by(StoredCorrection.score)
    dismissals = defaultdict(list)
    with store.session() as session:
        connection = session.connection()
        confirmed = sorted(connection.execute(confirmations.group_by(*group)))
        in_force = {(camera, kind): score for camera, kind, score in connection.execute(thresholds)}
        useful = StoredVerdict.score < max((lowest for *_, lowest in confirmed), default=0)
        query = select(*group, StoredVerdict.score).filter_by(verdict="dismissed").where(useful)
        for camera, kind, score in connection.execute(query):
            dismissals[camera, kind].append((score, None))
    found = []
    for camera, kind, count, lowest in confirmed:
        dismissed = Cases.of(dismissals[camera, kind])
        if (threshold := suggested_threshold(dismissed, count, lowest)) and threshold > in_force.get((camera, kind), 0):
            found.append(Suggestion(camera, kind, threshold, Correction(threshold).count_silenced(dismissed), count))
    return found


def _replay(session: Session, rows: Sequence[StoredCorrection]) -> None:
    """The rows are all of one camera and kind."""
    if rows:
        camera, kind = rows[0].camera, rows[0].kind
        dismissed, confirmed = (_cases(session, camera, kind, verdict) for verdict in ("dismissed", "confirmed"))
        for row in rows:
            row.dismissed_silenced = _correction(row).count_silenced(dismissed)
            row.confirmed_lost = _correction(row).count_silenced(confirmed)


def _forget_oldest(session: Session, camera: str, kind: str) -> None:
    dismissals = select(StoredVerdict.event_id).filter_by(camera=camera, kind=kind, verdict="dismissed")
    oldest = session.scalars(dismissals.order_by(StoredVerdict.at.desc()).offset(MAX_DISMISSALS)).all()
    session.execute(delete(StoredVerdict).where(StoredVerdict.event_id.in_(oldest)))
    session.execute(delete(StoredCorrection).where(StoredCorrection.event_id.in_(oldest)))


def _corrections(session: Session, camera: str, kind: str, in_force: bool = False) -> Sequence[StoredCorrection]:
    query = select(StoredCorrection).filter_by(camera=camera, kind=kind, undone=False)
    return session.scalars(query.filter_by(confirmed_lost=0) if in_force else query).all()


def _correction(row: StoredCorrection) -> Correction:
    return Correction(row.score, row.vector)


def _cases(session: Session, camera: str, kind: str, verdict: str) -> Cases:
    query = select(StoredVerdict.score, StoredVerdict.vector).filter_by(camera=camera, kind=kind, verdict=verdict)
    return Cases.of([(score, vector) for score, vector in session.execute(query)])
