"""The registry of the kinds of event. Each has one file in this folder."""

from collections.abc import Iterable
from typing import Any

from sitewatch.events.kind import EventKind, Kinds
from sitewatch.events.kinds import (
    behaviour,
    camera,
    crowd,
    drink,
    fall,
    fight,
    line,
    loiter,
    motion,
    no_helmet,
    no_vest,
    phone,
    phrase,
    smoke,
    zone,
)
from sitewatch.events.rule import Rule

KINDS: Kinds = {
    "zone": zone.ZoneEntry,
    "loiter": loiter.Loitering,
    "line": line.LineCrossing,
    "crowd": crowd.Crowd,
    "phone": phone.PhoneUse,
    "smoke": smoke.Smoking,
    "drink": drink.Drinking,
    "motion": motion.UnusualMotion,
    "fall": fall.Fall,
    "fight": fight.Fight,
    "no-helmet": no_helmet.NoHelmet,
    "no-vest": no_vest.NoVest,
    "phrase": phrase.Phrase,
    "camera": camera.CameraFault,
}
DETAILS = {name: meaning for kind in KINDS.values() for name, meaning in kind.details.items()}
"""Every event has all of these fields, and those that its kind does not fill are null."""
_RESERVED = ("zone", "loiter", "motion", "camera")
"""A behaviour model's class replaces any built-in kind of its name but these."""


def kinds_for(behaviours: Iterable[str]) -> Kinds:
    """Gives the kinds that a site can use with a behaviour model of these classes."""
    kinds = {name: kind for name, kind in KINDS.items() if not issubclass(kind, behaviour.Behaviour)}
    for name in behaviours:
        if name.lower() not in _RESERVED:
            kinds.pop(name.lower(), None)
            known = kind_called(name)
            kinds[name] = known if issubclass(known, behaviour.Behaviour) else behaviour.custom(name)
    return kinds


def kind_called(name: str) -> type[EventKind[Any]]:
    """Gives a title and a colour even to a phrase's event, or to one whose model is no longer in use."""
    return KINDS.get(name) or behaviour.custom(name)


def parse_rule(values: Any, kinds: Kinds) -> Rule:
    """Validates a rule by its kind's parameters. Letter case does not matter in the kind's name."""
    if not isinstance(values, dict) or not isinstance(values.get("kind"), str):
        raise ValueError("a rule needs a kind, as in {kind: smoke}")
    by_lower_case = {name.lower(): name for name in kinds}
    if not (name := by_lower_case.get(values["kind"].strip().lower())):
        raise ValueError(f"a rule has the kind '{values['kind']}'; choose from {', '.join(kinds)}")
    return kinds[name].Params.model_validate(values | {"kind": name})
