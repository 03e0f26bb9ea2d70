"""Managing accounts."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field

from sitewatch.store import account_changes, accounts, cameras
from sitewatch.store.accounts import Role
from sitewatch.web.context import Admin, Text, Visitor

router = APIRouter(prefix="/api/accounts", tags=["Accounts"])
Named = Annotated[Text, Query()]


class PublicAccount(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True)

    name: Text
    role: Role = "reviewer"
    cameras: list[Text] | None = Field(None, min_length=1, description="The only cameras that it may see, or null.")


class Secret(BaseModel):
    secret: str = Field(description="It is never given again.")


@router.get("")
def list_accounts(visit: Admin) -> list[PublicAccount]:
    return [PublicAccount.model_validate(each) for each in accounts.listed(visit.store)]


@router.post("", status_code=201)
def add_account(visit: Admin, account: PublicAccount) -> Secret:
    """The answer is its password or, for the role `metrics`, its token."""
    _require_cameras(visit, account)
    password = account_changes.add(visit.store, visit.account, account.name, account.role, account.cameras)
    return issue_token(visit, account.name) if account.role == "metrics" else Secret(secret=password)


@router.put("", status_code=204)
def change_account(visit: Admin, account: PublicAccount) -> None:
    _require_cameras(visit, account)
    _require_another(visit, account.name)
    account_changes.set_rights(visit.store, visit.account, account.name, account.role, account.cameras)


@router.delete("", status_code=204)
def remove_account(visit: Admin, name: Named) -> None:
    _require_another(visit, name)
    account_changes.remove(visit.store, visit.account, name)


@router.post("/password")
def reset_password(visit: Admin, name: Named) -> Secret:
    """Its logins and its token stop working."""
    _require_another(visit, name)
    return Secret(secret=account_changes.reset_password(visit.store, visit.account, name))


@router.post("/token")
def issue_token(visit: Admin, name: Named) -> Secret:
    """Its earlier token stops working."""
    return Secret(secret=account_changes.issue_token(visit.store, visit.account, name))


def _require_another(visit: Visitor, name: str) -> None:
    """This also keeps a site from losing its last admin."""
    if accounts.canonical(name) == visit.account:
        raise HTTPException(409, "that is your own account; another admin can do this")


def _require_cameras(visit: Visitor, account: PublicAccount) -> None:
    if unknown := set(account.cameras or ()) - {*cameras.known(visit.store), *visit.service.site.file.cameras}:
        raise HTTPException(422, f"cameras: there is none called {min(unknown)}")
