"""One camera's settings: as the site file writes them, and as they are in force."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BeforeValidator, Field, InstanceOf, ValidationInfo

from sitewatch.core.frame import Frame
from sitewatch.core.settings import Settings
from sitewatch.core.shapes import Polygon
from sitewatch.events.kind import Kinds, Occasion
from sitewatch.events.kinds import parse_rule
from sitewatch.events.regions import Regions
from sitewatch.events.rule import Rule
from sitewatch.video.masks import masked
from sitewatch.video.orientation import oriented

SHAPE_GROUPS = {"zone": "zones", "line": "lines", "ignore": "ignore", "mask": "masks"}
"""For each kind of drawing, the key of a camera under which the site file has such shapes."""
WHOLE_PICTURE = "picture"
"""The kind of a drawing that has no shape, and only holds rules."""


def _rule_of_its_kind(values: Any, info: ValidationInfo) -> Rule:
    assert info.context
    return parse_rule(values, info.context["kinds"])


WrittenRules = tuple[Annotated[Rule, BeforeValidator(_rule_of_its_kind)], ...]
"""Validating these needs the site's kinds, under `kinds` in the context."""


def _ratio(value: Any) -> Any:
    """Reads `16:9` and `16/9`, and leaves anything else to be read as a number."""
    match = re.fullmatch(r"\s*([\d.]+)\s*[:/x]\s*([\d.]+)\s*", str(value))
    return float(match[1]) / (float(match[2]) or math.nan) if match else value


class Recording(Settings):
    hours: float = Field(gt=0, le=24 * 366)


class ClipMargins(Settings):
    """The seconds of an event's clip before it starts, and after it ends."""

    before: float = Field(default=5, ge=0, le=300)
    after: float = Field(default=5, ge=0, le=300)


class _Camera(Regions):
    title: str | None = None
    """What people are shown. The camera's key in the site file is its id, under which its events are stored."""
    source: str | None = Field(default=None, repr=False)
    detect_source: str | None = Field(default=None, repr=False)
    """A smaller stream of the same view, which `serve` analyses in place of `source`."""
    fps: float = Field(default=5, ge=1, le=30)
    """How many frames a second `serve` analyses."""
    record: Recording | None = None
    """A rolling recording."""
    clip: ClipMargins = ClipMargins()
    rotate: Annotated[int, Field(ge=-270, le=270, multiple_of=90)] = 0
    """Degrees clockwise."""
    aspect: Annotated[float, BeforeValidator(_ratio), Field(ge=1 / 4, le=4)] | None = None
    """The picture's true width over its height, before it is turned."""
    motion: Path | None = None
    """Its file from `calibrate`."""
    masks: dict[str, Polygon] = Field(default_factory=dict)
    """Areas that are blacked out before anything is analysed or stored."""

    def as_seen(self, frame: Frame) -> Frame:
        """Gives a frame of its source upright, in true proportions, and masked."""
        return masked(oriented(frame, self.rotate, self.aspect), self.masks.values())


class CameraEntry(_Camera):
    """A camera as the site file has it."""

    rules: WrittenRules = ()


class CameraConfig(_Camera):
    """A camera as the pipeline runs it. Its rules are expanded, and each has its id."""

    id: str
    timezone: InstanceOf[tzinfo] | None = None
    rules: tuple[Rule, ...] = ()
    sentence_vectors: Mapping[str, bytes] = Field(default_factory=dict, repr=False, exclude=True)
    """Those that its rules in users' own words need."""


class DrawnShape(Protocol):
    """A shape that was drawn on the review page, with the rules that were given to it."""

    @property
    def id(self) -> int: ...
    @property
    def kind(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def points(self) -> Sequence[Any]: ...
    @property
    def rules(self) -> Sequence[Any]: ...


def configure_camera(
    camera_id: str,
    entry: CameraEntry,
    kinds: Kinds,
    timezone: tzinfo | None = None,
    drawings: Sequence[DrawnShape] = (),
    live: bool = False,
    default_rules: bool = True,
) -> CameraConfig:
    """Joins a camera's entry with its drawings. It raises `ValueError` if a rule cannot be placed.

    A drawing moves the file's shape of the same name, except that a drawn mask only ever adds to the file's masks.
    The file's rules are expanded over the file's own shapes, so drawing a zone never changes them.
    Without `default_rules`, an entry that has no rules gets none.
    """
    shapes = {group: dict(getattr(entry, group)) for group in SHAPE_GROUPS.values()}
    for drawing in (each for each in drawings if each.kind != WHOLE_PICTURE):
        name = f"drawn {drawing.id}" if drawing.kind == "mask" else drawing.name
        shapes[SHAPE_GROUPS[drawing.kind]][name] = drawing.points
    camera = CameraConfig.model_validate({**dict(entry), **shapes, "id": camera_id, "timezone": timezone, "rules": ()})

    rules = _written_rules(entry, kinds) if entry.rules or default_rules else []
    for drawing in drawings:
        rules += drawn_rules(drawing, kinds, camera)
    if live:
        rules += _default_rules("when live", kinds, entry, rules)
    return camera.model_copy(update={"rules": with_ids(rules)})


def drawn_rules(drawing: DrawnShape, kinds: Kinds, regions: Regions) -> list[Rule]:
    """A rule whose kind the present behaviour model lacks is left out, and comes back with that model."""
    usable = {name.lower() for name in kinds_placed_by(drawing.kind, kinds)}
    place = {} if drawing.kind == WHOLE_PICTURE else {drawing.kind: drawing.name}
    placed = [parse_rule(values | place, kinds) for values in drawing.rules if values["kind"].lower() in usable]
    return [each for rule in placed for each in kinds[rule.kind].expand(rule, regions, placed)]


def kinds_placed_by(drawing_kind: str, kinds: Kinds) -> list[str]:
    """Names the kinds of rule that a kind of drawing can have."""
    if drawing_kind == WHOLE_PICTURE:
        return [name for name, kind in kinds.items() if not kind.needs_shape]
    return [name for name, kind in kinds.items() if kind.drawn_as == drawing_kind]


def with_ids(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """Gives each rule that has no id one made from its subject, such as `loiter:yard`, and then `loiter:yard#2`."""
    counts: Counter[str] = Counter()
    named = []
    for rule in dict.fromkeys(rules):
        name = rule.id or ":".join(filter(None, rule.subject()))
        counts[name] += 1
        if rule.id and counts[name] > 1:
            raise ValueError(f"two rules have the id '{name}'")
        named.append(rule.model_copy(update={"id": name if counts[name] == 1 else f"{name}#{counts[name]}"}))
    return tuple(named)


def _written_rules(entry: CameraEntry, kinds: Kinds) -> list[Rule]:
    rules = []
    for rule in entry.rules:
        for shape in ("zone", "line"):
            name = getattr(rule, shape, None)
            if name is not None and name not in getattr(entry, SHAPE_GROUPS[shape]):
                raise ValueError(f"a rule names the {shape} '{name}', which is not among this camera's {shape}s")
        kind = kinds[rule.kind]
        expanded = kind.expand(rule, entry, entry.rules)
        if not expanded and kind.drawn_as:
            raise ValueError(f"a rule of kind '{rule.kind}' needs a {kind.drawn_as}")
        for each in expanded:
            added = [word for word in each.subject() if word and word not in rule.subject()]
            rules.append(each.model_copy(update={"id": rule.id and ":".join([rule.id, *added])}))
    return rules if entry.rules else _default_rules("without rules", kinds, entry, ())


def _default_rules(occasion: Occasion, kinds: Kinds, regions: Regions, others: Sequence[Rule]) -> list[Rule]:
    return [
        rule
        for name, kind in kinds.items()
        if kind.default == occasion
        for rule in kind.expand(kind.Params.model_validate({"kind": name}), regions, others)
    ]
