"""Validates settings against a pydantic model, with errors that name the key."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from sitewatch.core.errors import SettingsError


class Settings(BaseModel):
    """An immutable group of settings that refuses keys it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, values: Any) -> Any:
        if isinstance(values, dict):
            return {key: value for key, value in values.items() if value is not None or key not in cls.model_fields}
        return {} if values is None else values


S = TypeVar("S", bound=BaseModel)


def validated(kind: type[S], values: Any, origin: object, context: Any = None) -> S:
    """Builds `kind` from plain values, or says which key of `origin` is wrong and why."""
    try:
        return kind.model_validate(values, context=context)
    except ValidationError as error:
        raise SettingsError(f"{origin}: {described(error.errors())}") from None


def described(faults: Sequence[Mapping[str, Any]]) -> str:
    """Gives pydantic's first few complaints, each with its key and none with the value, which may be a secret."""
    lines = []
    for fault in faults[:5]:
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        key = ".".join(map(str, fault["loc"]))
        lines.append(f"{key}{': ' if key else ''}{cause.removeprefix('Value error, ')}")
    return "; ".join(lines)
