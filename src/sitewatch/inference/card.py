"""What a model file says about itself, so that nobody retypes what it needs."""

import json
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sitewatch.core.boxes import Size
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import STRIDE, Letterbox
from sitewatch.core.settings import Settings, validated

CARD_KEY = "sitewatch"
"""The metadata entry of an ONNX or safetensors file that holds the card as JSON."""
CARD_VERSION = 2


class ModelInput(Settings):
    size: int = Field(default=640, ge=STRIDE, le=4096, multiple_of=STRIDE)
    region: Literal["frame", "person", "body"] = "frame"
    """The whole picture, one person's upper body, or for appearance a whole body stretched to half as wide as tall."""
    pixels: Literal["rgb-0-1"] = "rgb-0-1"

    def letterbox(self, source: Size) -> Letterbox:
        if self.region == "person":
            return Letterbox.onto(source, (self.size, self.size))
        return Letterbox.within(source, self.size)


class SecondLook(Settings):
    """A slower network in the same file, which checks the crops that the detector suspects."""

    size: int
    """Crops are stretched to a square of this side."""
    suspicion: dict[str, float]
    """Per class that it knows, the detector's score from which it is asked."""
    thresholds: dict[str, float]
    """The thresholds of the combined scores."""
    floor: float = 0
    """The detector's score counts as at least this, since on unfamiliar footage it misses what the teacher sees."""

    def combined(self, detector: np.ndarray, teacher: np.ndarray) -> np.ndarray:
        """Combines the two scores by a geometric mean that leans on the stronger network."""
        return np.maximum(detector, self.floor) ** 0.3 * teacher**0.7


class ModelCard(Settings):
    version: int = CARD_VERSION
    name: str
    classes: tuple[str, ...]
    input: ModelInput
    thresholds: dict[str, float]
    """Per class, the score from which a detection is believed. For appearance, the distance that parts two people."""
    second_look: SecondLook | None = None
    verified: bool = False
    """Whether the shipped verifier is the second look, for the classes that it knows."""
    quantised: bool = False
    network: dict[str, Any] = {}
    anchors: tuple[tuple[float, float], ...] = ()
    data: tuple[str, ...] = ()
    """What the model was trained on, with its terms."""
    scores: dict[str, float] = {}
    """Measured on the validation part of that data."""

    @model_validator(mode="after")
    def _every_class_has_a_threshold(self) -> Self:
        if missing := set(self.classes) - set(self.thresholds):
            raise ValueError(f"no threshold for {', '.join(sorted(missing))}")
        return self

    @classmethod
    def parse(cls, text: str, origin: object) -> "ModelCard":
        try:
            values = json.loads(text)
            newer = values["version"] > CARD_VERSION
        except (ValueError, KeyError, TypeError):
            raise SettingsError(f"{origin}: its model card is damaged") from None
        if newer:
            raise SettingsError(f"{origin}: made by a newer Sitewatch (model format {values['version']}); upgrade")
        return validated(cls, values, origin)
