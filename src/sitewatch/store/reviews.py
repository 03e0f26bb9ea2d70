"""What people make of events: verdicts, notes and holds. Two who work at once do not overwrite each other."""

from dataclasses import dataclass

from sqlalchemy import update
from sqlalchemy.orm import Session

from sitewatch.store import corrections
from sitewatch.store.database import Store
from sitewatch.store.events import Verdict
from sitewatch.store.schema import LogEntry, StoredEvent, now


@dataclass(frozen=True)
class Changes:
    """What is None stays as it is."""

    verdict: Verdict | None = None
    note: str | None = None
    held: bool | None = None
    seen_verdict: Verdict | None = None
    seen_note: str | None = None
    """What the reviewer was looking at, by which another's change in the meantime is noticed."""


class ConflictError(Exception):
    """Someone else has given another verdict meanwhile. Nothing was changed."""

    def __init__(self, event: StoredEvent) -> None:
        done = "took back the verdict on" if event.verdict == "unreviewed" else event.verdict
        super().__init__(f"{event.verdict_by} {done} event {event.id} meanwhile")


def review(store: Store, event_id: int, account: str, changes: Changes) -> StoredEvent | None:
    """Applies the changes, and logs each."""
    with store.session() as session:
        # Writing first makes a second reviewer wait, and then read what the first one left.
        session.execute(update(StoredEvent).filter_by(id=event_id).values(held=StoredEvent.held))
        if not (event := session.get(StoredEvent, event_id)):
            return None
        if changes.verdict not in (None, event.verdict):
            if changes.seen_verdict not in (None, event.verdict):
                raise ConflictError(event)
            _judge(session, event, account, str(changes.verdict))
        if changes.note is not None and (note := _merged(event, account, changes)) != event.note:
            _log(session, event, account, "note", event.note, note)
            event.note = note
            event.note_by = account
        if changes.held is not None and changes.held != event.held:
            event.held = changes.held
            _log(session, event, account, "hold" if event.held else "release")
        return event


def _judge(session: Session, event: StoredEvent, account: str, verdict: str) -> None:
    _log(session, event, account, "verdict", event.verdict, verdict)
    event.verdict = verdict
    event.verdict_by = account
    event.verdict_at = now()
    event.silenced &= verdict != "confirmed"
    corrections.learn(session, event, account)


def _merged(event: StoredEvent, account: str, changes: Changes) -> str:
    """A note that the writer cannot have seen is kept, and theirs goes under it."""
    note = changes.note or ""
    if changes.seen_note is None:
        unseen = event.note_by not in (None, account) and bool(note)
    else:
        unseen = changes.seen_note != event.note
    return "\n\n".join(filter(None, (event.note, note))) if unseen and event.note not in note else note


def _log(session: Session, event: StoredEvent, account: str, action: str, old: str = "", new: str = "") -> None:
    about = {"event_id": event.id, "camera": event.camera}
    session.add(LogEntry(account=account, action=action, detail=new, old=old, new=new, **about))
