"""Settings files: YAML checked against a pydantic model, with errors that name the key."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from sitewatch.core.errors import SettingsError

MAX_BYTES = 10_000_000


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


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as typed, for the model to convert.

    YAML's own guesses would turn a camera named `010` into 8 and a zone named `no` into False.
    """

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            mapping = {**base, **mapping}
        return {key: None if value in ("", "~", "null") else value for key, value in mapping.items()}


def read_yaml(path: Path) -> Any:
    """Read a YAML file whose scalars all stay text. A key with no value has None."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"{path}: a settings file may hold at most {MAX_BYTES // 10**6} MB")
        return yaml.load(path.read_bytes(), _TextLoader) or {}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line}: {error.problem}") from None
    except (yaml.YAMLError, TypeError, RecursionError):
        raise SettingsError(f"{path}: not a YAML file saved as UTF-8") from None


def validated(kind: type[S], values: Any, origin: object) -> S:
    """Build `kind` from plain values, or say which key of `origin` is wrong and why."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise SettingsError(f"{origin}: {described(error.errors())}") from None


def described(faults: Sequence[Mapping[str, Any]]) -> str:
    """pydantic's first few complaints, each with its key and none with the value, which may be a secret."""
    lines = []
    for fault in faults[:5]:
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        key = ".".join(map(str, fault["loc"]))
        lines.append(f"{key}{': ' if key else ''}{cause.removeprefix('Value error, ')}")
    return "; ".join(lines)


def read_settings(kind: type[S], path: Path) -> S:
    return validated(kind, read_yaml(path), path)
