"""Reads YAML files, with errors that name the line and never quote it."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from sitewatch.core.errors import SettingsError

MAX_BYTES = 10_000_000
MAX_VALUES = 2_000_000
"""With its aliases spelled out, by which a small file can stand for billions of values."""


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as typed, for the model to convert.

    YAML's own guesses would turn a camera named `010` into 8 and a zone named `no` into False.
    """

    def construct_document(self, node: yaml.Node) -> Any:
        if _count_values(node, {}) > MAX_VALUES:
            raise yaml.MarkedYAMLError(problem=f"with its aliases, it has more than {MAX_VALUES:,} values")
        return super().construct_document(node)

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


def _count_values(node: yaml.Node, counted: dict[int, int]) -> int:
    if id(node) not in counted:
        children = [] if isinstance(node, yaml.ScalarNode) else node.value
        if isinstance(node, yaml.MappingNode):
            children = [each for pair in children for each in pair]
        counted[id(node)] = 1 + sum(_count_values(child, counted) for child in children)
    return counted[id(node)]


def read_yaml(path: Path) -> Any:
    """Reads a YAML file whose scalars all stay text. A key with no value has None."""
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
