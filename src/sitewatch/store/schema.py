"""The tables. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    ForeignKey,
    Index,
    LargeBinary,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_FRESH_IDS = {"sqlite_autoincrement": True}
"""A link or a log entry must never come to mean another row."""
_UNINDEXED = text("shot > indexed_shot")

now = partial(datetime.now, UTC)


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


class UtcTime(TypeDecorator[datetime]):
    """Milliseconds since 1970, which every database compares and divides alike."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else milliseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MILLISECOND


class Vector(TypeDecorator[np.ndarray]):
    """A vector of the verifier, as 16-bit floats."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: np.ndarray | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.astype("<f2").tobytes()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> np.ndarray | None:
        return None if value is None else np.frombuffer(value, "<f2").astype(np.float32)

    def compare_values(self, first: Any, second: Any) -> bool:
        return first is second


class Table(DeclarativeBase):
    type_annotation_map = {
        datetime: UtcTime,
        float: Double,
        np.ndarray: Vector,
        str: Text,
        list[Any]: JSON,
        dict[str, Any]: JSON,
    }


class StoredEvent(Table):
    __tablename__ = "events"
    __table_args__ = (
        Index(
            "ix_events_list",
            *("start", "id", "camera", "kind", "verdict", "held", "end", "silenced"),
            *("open", "severity", "zone", "rule_id", "verdict_at"),
        ),
        Index(
            "ix_events_gaps", "start", sqlite_where=text("kind = 'camera'"), postgresql_where=text("kind = 'camera'")
        ),
        Index("ix_events_noted", "id", sqlite_where=text("note != ''"), postgresql_where=text("note != ''")),
        Index("ix_events_unindexed", "id", sqlite_where=_UNINDEXED, postgresql_where=_UNINDEXED),
        _FRESH_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    """Chosen by whoever raised it, so that storing it twice is harmless. It also names its evidence."""
    stored: Mapped[datetime] = mapped_column(default=now, index=True)
    open: Mapped[bool] = mapped_column(default=False, index=True)
    camera: Mapped[str]
    kind: Mapped[str]
    start: Mapped[datetime]
    end: Mapped[datetime]
    reason: Mapped[str]
    rule: Mapped[str] = mapped_column(default="")
    """The rule that raised it, in words, as it stood then."""
    rule_id: Mapped[str] = mapped_column(default="")
    severity: Mapped[str] = mapped_column(default="medium")
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The fields that its kind adds."""
    zone: Mapped[str | None]
    scope: Mapped[str | None]
    score: Mapped[float | None]
    threshold: Mapped[float | None]
    track_ids: Mapped[list[Any]] = mapped_column(default=list)
    models: Mapped[dict[str, Any]] = mapped_column(default=dict)
    origin: Mapped[str | None]
    """For an imported event, its video and its place in it."""

    vector: Mapped[np.ndarray | None]
    silenced: Mapped[bool] = mapped_column(default=False)
    """Whether a correction holds it back."""

    shot: Mapped[int | None]
    """Counts the pictures taken, of which the latest is kept."""
    indexed_shot: Mapped[int] = mapped_column(default=0)
    """The picture whose people are in the index."""
    peak: Mapped[datetime | None]
    box: Mapped[list[Any] | None]
    size: Mapped[list[Any] | None]
    people: Mapped[list[Any]] = mapped_column(default=list)
    """Everyone in the picture, as in `core.footage.People`."""
    clip_start: Mapped[datetime | None]
    clip_end: Mapped[datetime | None]
    segmented: Mapped[bool] = mapped_column(default=False)
    """Whether its clip is a stretch of its camera's segments, and not a file of its own."""
    bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    """The size of its own files."""

    verdict: Mapped[str] = mapped_column(default="unreviewed")
    verdict_by: Mapped[str | None]
    verdict_at: Mapped[datetime | None]
    note: Mapped[str] = mapped_column(default="")
    note_by: Mapped[str | None]
    held: Mapped[bool] = mapped_column(default=False)


class IndexedPerson(Table):
    """One view of someone, in an event's picture or in a rolling recording."""

    __tablename__ = "people"
    __table_args__ = (Index("ix_people_segments", "camera", "segment"), _FRESH_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    camera: Mapped[str]
    time: Mapped[datetime]
    track_id: Mapped[int]
    box: Mapped[list[Any]]
    """In fractions of the picture."""
    event_id: Mapped[int | None] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), index=True)
    segment: Mapped[int | None] = mapped_column(BigInteger)
    """For someone in a recording, the start of their segment."""
    vector: Mapped[bytes]
    """As `retrieval.ranking.PACKED`."""


class PersonPicture(Table):
    """The small picture of a view. It is apart, so that the vectors can be read quickly."""

    __tablename__ = "people_pictures"

    person_id: Mapped[int] = mapped_column(
        ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    jpeg: Mapped[bytes]


class StoredVerdict(Table):
    """What is kept of a reviewed event after retention has removed it, so that corrections can be replayed."""

    __tablename__ = "verdicts"

    event_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    at: Mapped[datetime] = mapped_column(default=now)
    camera: Mapped[str]
    kind: Mapped[str]
    verdict: Mapped[str]
    score: Mapped[float]
    vector: Mapped[np.ndarray | None]


class StoredCorrection(Table):
    """A dismissed event that holds back its look-alikes or, with no event, a threshold."""

    __tablename__ = "corrections"
    __table_args__ = _FRESH_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    account: Mapped[str]
    camera: Mapped[str]
    kind: Mapped[str]
    event_id: Mapped[int | None]
    score: Mapped[float]
    vector: Mapped[np.ndarray | None]
    undone: Mapped[bool] = mapped_column(default=False)
    dismissed_silenced: Mapped[int] = mapped_column(default=0)
    confirmed_lost: Mapped[int] = mapped_column(default=0)
    """What its latest replay found."""


class Notification(Table):
    """One that its receiver has not yet taken."""

    __tablename__ = "notifications"
    __table_args__ = (Index("ix_notifications_due", "receiver", "due"),)

    event_id: Mapped[int] = mapped_column(ForeignKey("events.id", ondelete="CASCADE"), primary_key=True)
    receiver: Mapped[str] = mapped_column(primary_key=True)
    """The name of its receiver's queue."""
    due: Mapped[datetime]
    attempts: Mapped[int] = mapped_column(default=0)


class StoredCamera(Table):
    __tablename__ = "cameras"
    __table_args__ = _FRESH_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    watched: Mapped[datetime | None]
    """The latest time at which its worker was known to be running."""
    source_digest: Mapped[str | None]
    """A hash of its source without secrets, by which it is known again under another name."""
    settings: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """Those of a camera that was added on the page, as in a site file. They are emptied when it is removed."""
    indexed_segment: Mapped[int | None] = mapped_column(BigInteger)
    """The start of the latest segment whose people are in the index."""


class StoredReceiver(Table):
    """A receiver that was added on the page."""

    __tablename__ = "receivers"
    __table_args__ = _FRESH_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    settings: Mapped[dict[str, Any]]


class Pause(Table):
    """A camera, or with no camera the whole site, that is disarmed or snoozed."""

    __tablename__ = "pauses"

    camera: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    until: Mapped[datetime | None]
    account: Mapped[str]


class Drawing(Table):
    """A zone, line, ignore area or mask that was drawn on the review page, or the rules for the whole picture."""

    __tablename__ = "drawings"
    __table_args__ = (UniqueConstraint("camera_id", "kind", "name"), _FRESH_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    camera_id: Mapped[int] = mapped_column(ForeignKey("cameras.id"))
    kind: Mapped[str]
    name: Mapped[str]
    points: Mapped[list[Any]]
    rules: Mapped[list[Any]]
    drawn_at: Mapped[datetime | None] = mapped_column(default=now)


class Account(Table):
    __tablename__ = "accounts"

    name: Mapped[str] = mapped_column(primary_key=True)
    password_hash: Mapped[str]
    must_change_password: Mapped[bool] = mapped_column(default=False)
    """Its password has been printed where it may be kept, as in the system's journal."""
    role: Mapped[str] = mapped_column(default="reviewer")
    cameras: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """The only cameras that it may see, if it is limited."""


class Credential(Table):
    """A login or an API token. Only its hash is kept."""

    __tablename__ = "passes"

    digest: Mapped[str] = mapped_column(primary_key=True)
    account: Mapped[str] = mapped_column(ForeignKey("accounts.name", ondelete="CASCADE"))
    expires: Mapped[datetime | None]


class LogEntry(Table):
    __tablename__ = "log"
    __table_args__ = _FRESH_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now, index=True)
    account: Mapped[str]
    action: Mapped[str]
    event_id: Mapped[int | None] = mapped_column(index=True)
    detail: Mapped[str] = mapped_column(default="")
    camera: Mapped[str] = mapped_column(default="")
    old: Mapped[str] = mapped_column(default="")
    new: Mapped[str] = mapped_column(default="")
    """For a change, the values before and after it."""
