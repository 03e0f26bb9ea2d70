"""The networks of a job, loaded once and shared by its sources."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch import assets
from sitewatch.detect.appearance import AppearanceModel
from sitewatch.detect.behaviours import BehaviourModel
from sitewatch.detect.people import PeopleModel, load_people
from sitewatch.detect.runtime import Engine, integers_are_faster
from sitewatch.track import colours


@dataclass(frozen=True)
class Appearance:
    embed: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """From a picture and boxes to a unit vector for each box."""
    same_person: float
    """The cosine distance that two sightings of one person should stay under."""
    sha256: str | None = None


COLOURS = Appearance(colours.colour_histograms, colours.SAME_PERSON)


@dataclass(frozen=True)
class Models:
    people: PeopleModel
    behaviours: BehaviourModel

    @classmethod
    def load(
        cls,
        people: str | Path | None,
        behaviours: str | Path | None,
        tiles: bool = False,
        second_look: bool = True,
        engine: Engine | None = None,
    ) -> "Models":
        """None stands for the shipped model."""
        return cls(
            load_people(Path(people or assets.PEOPLE), tiles, engine),
            BehaviourModel(Path(behaviours or assets.BEHAVIOURS), second_look, engine),
        )


def people_for_video(engine: Engine | None = None) -> Path:
    """In video, the tracker makes up for the little that 8 bits lose."""
    return assets.PEOPLE_INT8 if engine is None and integers_are_faster() else assets.PEOPLE


def load_appearance(choice: str | Path | None, engine: Engine | None = None) -> Appearance:
    """A model file, `colours` for histograms, or None for the shipped model."""
    if str(choice) == "colours":
        return COLOURS
    model = AppearanceModel(Path(choice or assets.APPEARANCE), engine)
    return Appearance(model, model.same_person, model.sha256)
