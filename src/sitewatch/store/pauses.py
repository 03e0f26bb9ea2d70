"""Disarming, under which a camera's rules raise nothing, and snoozing, under which nobody is notified."""

from datetime import datetime, tzinfo
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sitewatch.store.database import Store
from sitewatch.store.schema import Pause, now

PauseKind = Literal["disarmed", "snoozed"]
SITE = ""
"""The camera of a pause that holds for all."""


def in_force(store: Store) -> list[Pause]:
    with store.session() as session:
        return _in_force(session)


def is_snoozed(session: Session, camera: str) -> bool:
    return covering(_in_force(session), camera, "snoozed") is not None


def covering(pauses: list[Pause], camera: str, kind: PauseKind) -> Pause | None:
    return next((pause for pause in pauses if pause.kind == kind and pause.camera in (SITE, camera)), None)


def in_words(pause: Pause, zone: tzinfo) -> str:
    until = f"{pause.until.astimezone(zone):%a %d %b, %H:%M}" if pause.until else "it is armed again"
    return f"{pause.kind} until {until}"


def begin(store: Store, camera: str, kind: PauseKind, until: datetime | None, account: str) -> None:
    with store.session() as session:
        session.merge(Pause(camera=camera, kind=kind, until=until, account=account))


def end(store: Store, camera: str, kind: PauseKind) -> None:
    with store.session() as session:
        session.execute(delete(Pause).filter_by(camera=camera, kind=kind))


def _in_force(session: Session) -> list[Pause]:
    lasting = Pause.until.is_(None) | (Pause.until > now())
    return list(session.scalars(select(Pause).where(lasting).order_by(Pause.camera, Pause.kind)))
