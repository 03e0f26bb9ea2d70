"""Adding, trying, changing and removing receivers."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field, SecretStr

from sitewatch.config.site_file import Receiver
from sitewatch.events import service_kinds
from sitewatch.service.notify.delivery import trial_message, try_sending
from sitewatch.service.notify.senders import is_mqtt, sender_for
from sitewatch.store import log, outbox, receivers
from sitewatch.web.context import Admin, Name, Text, Visitor

router = APIRouter(prefix="/api/receivers", tags=["Set-up"])
Named = Annotated[Text, Query()]


class _Choices(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name
    kinds: list[Text] = Field([], description="It is told only of these, if any are listed.")
    cameras: list[Text] = []
    ends: bool = False
    report: bool = False
    discovery: bool = True
    arming: bool = False


class ReceiverForm(_Choices):
    """Its keys are those of the site file."""

    url: SecretStr | None = Field(None, max_length=2000, description="In a change, leave it out to keep it.")


class PublicReceiver(_Choices):
    service: str = Field(description="The scheme of its URL. The rest may be secret, and is never given.")
    is_mqtt: bool
    from_site_file: bool
    failure: str | None = Field(description="Why its latest message was not taken.")


@router.get("")
def list_receivers(visit: Admin) -> list[PublicReceiver]:
    return [
        PublicReceiver(
            **each.receiver.model_dump(exclude={"name", "url"}),
            name=name,
            service=each.receiver.url.partition("://")[0],
            is_mqtt=is_mqtt(each.receiver.url),
            from_site_file=name not in visit.service.site.added_receivers,
            failure=each.failure,
        )
        for name, each in visit.service.deliveries.items()
    ]


@router.post("", status_code=204)
def add_receiver(visit: Admin, form: ReceiverForm) -> None:
    with visit.service.editing:
        queues = {each.queue for each in visit.service.receivers}
        if form.name in {*visit.service.deliveries, *queues} or form.name.endswith(service_kinds.ENDS):
            raise HTTPException(409, f"name: another receiver is called {form.name}")
        outbox.empty(visit.store, form.name)  # What waited for an earlier one of that name was not meant for this one.
        _save(visit, form, {})


@router.put("", status_code=204)
def change_receiver(visit: Admin, form: ReceiverForm) -> None:
    """Only a receiver that was added on the page can be changed here."""
    with visit.service.editing:
        _save(visit, form, _settings_of(visit, form.name))


@router.delete("", status_code=204)
def remove_receiver(visit: Admin, name: Named) -> None:
    with visit.service.editing:
        before = _settings_of(visit, name)
        receivers.remove(visit.store, name)
        _apply(visit, f"removed {name}", before, {})
        outbox.empty(visit.store, name)


@router.post("/trial", status_code=204)
def try_receiver(visit: Admin, name: Named) -> None:
    """Send it a test alert. If it does not take that, the answer is 424 with the cause."""
    if not (delivery := visit.service.deliveries.get(name)):
        raise HTTPException(404, f"there is no receiver called {name}")
    log.write(visit.store, visit.account, "receiver", detail=f"tried {name}")
    if failure := try_sending(delivery.receiver, trial_message()):
        raise HTTPException(424, f"{name} did not take the test: {failure}")


def _settings_of(visit: Visitor, name: str) -> dict[str, Any]:
    if name not in visit.service.site.added_receivers:
        raise HTTPException(404, f"no receiver called {name} was added here; change one from the site file there")
    return receivers.added(visit.store)[name].settings


def _save(visit: Visitor, form: ReceiverForm, before: dict[str, Any]) -> None:
    site = visit.service.site
    if not (url := form.url.get_secret_value().strip() if form.url else before.get("url")):
        raise HTTPException(422, "url: it is missing")
    if not url.isprintable():
        raise HTTPException(422, "url: it must be one line of text")
    sender_for(url)
    for key, known in (("kinds", visit.event_kinds), ("cameras", list(site.file.cameras))):
        if unknown := set(getattr(form, key)) - {*known, *before.get(key, ())}:
            raise HTTPException(422, f"{key}: there is none called {min(unknown)}")
    receiver = Receiver(url=url, **form.model_dump(exclude={"url", "name"}))
    receivers.save(visit.store, form.name, after := receiver.model_dump(mode="json", exclude_defaults=True))
    _apply(visit, f"{'changed' if before else 'added'} {form.name}", before, after)


def _apply(visit: Visitor, detail: str, before: dict[str, Any], after: dict[str, Any]) -> None:
    old, new = (
        json.dumps(each | {"url": f"{each['url'].partition('://')[0]}://***"}, ensure_ascii=False) if each else ""
        for each in (before, after)
    )
    moved = ", with a new address" * bool(before and after and before["url"] != after["url"])
    log.write(visit.store, visit.account, "receiver", detail=detail + moved, old=old, new=new)
    visit.service.reload()
