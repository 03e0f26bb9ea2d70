"""Builds the form for a rule from its kind's parameters."""

from dataclasses import dataclass

from sitewatch.events.rule import Rule

COMMON = "seconds", "hours", "days", "severity"


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    hint: str
    required: bool
    numeric: bool
    choices: list[str]
    default: object
    common: bool
    """Whether it is shown at once, and not under "More"."""


def form_fields(params: type[Rule]) -> list[FormField]:
    """Gives a field for each parameter that has a title, with those that the kind adds first."""
    schemas = params.model_json_schema()["properties"]
    fields = []
    for name, about in sorted(params.model_fields.items(), key=lambda item: item[0] in Rule.model_fields):
        if about.title:
            schema = schemas[name].get("anyOf", [schemas[name]])[0]
            numeric = schema.get("type") in ("number", "integer")
            hint = about.description or ""
            choices = schema.get("enum", [])
            common = name in COMMON or name not in Rule.model_fields
            required = about.is_required()
            fields.append(FormField(name, about.title, hint, required, numeric, choices, about.default, common))
    return fields
