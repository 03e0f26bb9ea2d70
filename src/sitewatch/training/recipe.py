"""The settings of one training run."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from sitewatch import assets
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import STRIDE
from sitewatch.core.sample import Dataset
from sitewatch.core.settings import Settings, validated
from sitewatch.datasets.reading import read_labels
from sitewatch.files.yaml_files import read_yaml
from sitewatch.inference.card import ModelInput
from sitewatch.networks.presets import NetworkSpec
from sitewatch.training.model_labels import labelled_by, unlabelled_pictures

_LOG = logging.getLogger(__name__)
PATH_SETTINGS = "data_folder", "start_from", "distil_from"
Chance = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=2 * STRIDE, le=4096, multiple_of=STRIDE)]


class DataSource(Settings):
    """One labelled data set, and how its classes relate to the model's."""

    labels: Path
    """A file or folder in any format that `read_labels` knows."""
    images: Path | None = None
    split: str | None = None
    """If the labels have splits. By default `train` under `train`, and `val` under `val`."""
    classes: dict[str, str] | None = None
    """Its class names to the model's. By default equal names are paired. The rest are left out."""
    absent: tuple[str, ...] = ()
    """Model classes that it does not label because they are not in it. Any others are unknown, not background."""
    crops: str | None = None
    """Its class of people. The examples are then their upper bodies, and a boxed object on one is a doubt."""
    find_people: bool = False
    """Its pictures are whole scenes. The examples are then the upper bodies that the shipped detector finds."""
    rebox: bool = False
    """Its boxes follow another convention than the model's, so the teacher draws them again."""
    labelled_by: str | None = None
    """A detector on the model hub. `labels` is then a folder of pictures or videos, in which that finds the people."""
    unlabelled: bool = False
    """`labels` is a folder of pictures or videos, about which only the model in `distil_from` has anything to teach."""
    weight: PositiveFloat = 1
    """How often its pictures are drawn, against those of other sources."""
    credit: str = ""

    def read(self, data_folder: Path, split: str = "train") -> Dataset:
        labels = data_folder / self.labels
        if self.unlabelled:
            return unlabelled_pictures(labels)
        if self.labelled_by:
            labels = labelled_by(self.labelled_by, labels, ["person"])
        dataset = read_labels(labels, self.images and data_folder / self.images, self.split or split)
        if dataset.remarks:
            _LOG.warning("%s (remarks: %d; see 'sitewatch data check')", dataset.remarks[0], len(dataset.remarks))
        return dataset.pictured()


def credits(sources: Iterable[DataSource]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(source.credit or source.labels.name for source in sources))


class TeacherSettings(Settings):
    model: str = "facebook/dinov2-small"
    """A DINOv2 model, by its name on the model hub or its folder."""
    classes: tuple[str, ...] = Field(min_length=1)
    innocent_step: PositiveInt = 1
    """Of the training examples that are labelled free of all its classes, it looks at one in this many."""
    second_look: bool = False
    """Whether the teacher goes into the model file, to check what the network suspects."""


class Augmentation(Settings):
    sizes: tuple[Side, ...] = ()
    """Long sides of the canvas, one drawn for each step. By default the model's input size."""
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.6, 1.4)
    """A picture's long side against that of the canvas."""
    mosaic: Chance = 0.5
    mosaic_until: Chance = 0.9
    """The share of the run after which there are no more mosaics."""
    stretch: Chance = 0.15
    rotate: float = Field(default=0, ge=0, le=45)
    """The greatest tilt, in degrees."""
    turn: Chance = 0
    """The chance of a turn by any angle in place of a tilt, which shows people lying down."""
    mirror: Chance = 0.5
    colour: Chance = 1
    grey: Chance = 0.1
    dim: Chance = 0.1
    blur: Chance = 0.15
    noise: Chance = 0
    compress: Chance = 0.1


class LossSettings(Settings):
    assignment: Literal["simota", "anchors"] = "simota"
    overlap: Literal["iou", "diou", "ciou"] = "diou"
    form: Literal["joint", "paper"] = "joint"
    """`paper` is YOLO's three terms per level. `joint` learns the final score, and learns it much sooner."""
    class_gain: float = Field(default=0, ge=0)
    """The weight of a further `joint` term, for telling the classes apart. Classes that look alike need it."""


class Schedule(Settings):
    epochs: PositiveInt = 30
    epoch_size: PositiveInt | None = None
    """The pictures drawn in an epoch. By default as many as there are."""
    frozen_epochs: int = Field(default=1, ge=0)
    """The first epochs, in which a pretrained backbone does not learn."""
    frozen_stride: int = Field(default=4, ge=0, le=32)
    """The layers of a pretrained backbone down to this stride never learn."""
    depthwise: bool = False
    """Whether a pretrained backbone's depthwise kernels learn. On a CPU that makes a step several times slower."""
    batch: PositiveInt = 16
    """Pictures in a step on the smallest canvas. Larger canvases take fewer."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    decay: Literal["cosine", "step"] = "cosine"
    rate: PositiveFloat = 0.002
    final_rate: Chance = 0.02
    """As a share of `rate`."""
    backbone_rate: Chance = 0.15
    """A pretrained backbone's share of `rate`."""
    weight_decay: float = Field(default=0.05, ge=0)
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    @model_validator(mode="after")
    def _stride_exists(self) -> Self:
        if self.frozen_stride not in (0, 4, 8, 16, 32):
            raise ValueError("frozen_stride must be 0, 4, 8, 16 or 32")
        return self


PRESETS: dict[str, dict[str, Any]] = {
    "paper-1": {
        "network": "tacr-x",
        "anchors": "euclidean",
        "balance": True,
        "augment": {"mosaic": 0.5, "mosaic_until": 0.7, "zoom": [0.25, 2], "stretch": 0.3, "noise": 0.2}
        | {"grey": 0, "dim": 0, "blur": 0, "compress": 0},
        "loss": {"form": "paper"},
        "schedule": {"epochs": 100, "frozen_epochs": 30, "frozen_stride": 0, "batch": 8, "optimiser": "sgd"}
        | {"rate": 0.01, "final_rate": 0.01, "backbone_rate": 1, "weight_decay": 0.0005},
    }
}


def changed(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Applies changes to settings. Groups are merged, and lists and single values are replaced."""
    merged = dict(values)
    for key, value in changes.items():
        before = values.get(key)
        if key == "network" and isinstance(value, dict) and value.keys() & {"preset", "family"}:
            before = None
        elif key == "network" and isinstance(before, str):
            before = {"preset": before}
        merged[key] = changed(before, value) if isinstance(before, dict) and isinstance(value, dict) else value
    return merged


class Recipe(Settings):
    name: str
    network: NetworkSpec
    classes: tuple[str, ...] = Field(min_length=1)
    input: ModelInput = ModelInput()
    pretrained: bool = True
    """Whether a timm backbone starts from its ImageNet weights."""
    start_from: Path | None = None
    """`people`, `behaviours` or a model file of the same network, whose weights are the starting point."""
    distil_from: Path | None = None
    """A larger model of the same classes and strides, whose answers are learned beside the labels."""
    anchors: Literal["ratio", "euclidean", "fixed"] = "ratio"
    """The distance that k-means uses, or no k-means."""
    data_folder: Path = Path()
    """What the sources' paths start from, itself counted from the recipe's folder."""
    train: tuple[DataSource, ...] = Field(min_length=1)
    val: tuple[DataSource, ...] = ()
    holdout: float = Field(default=0.1, gt=0, lt=1)
    """With no `val`, the share of the training pictures set aside for validation and thresholds."""
    empty_weight: PositiveFloat = 1
    """How often pictures with nothing in them are drawn, against the others."""
    balance: bool = False
    """Whether pictures of rare classes are drawn more often."""
    teacher: TeacherSettings | None = None
    verifier: bool = False
    """Whether the shipped verifier checks the classes that it knows, both in training and when the model runs."""
    augment: Augmentation = Augmentation()
    loss: LossSettings = LossSettings()
    schedule: Schedule = Schedule()
    seed: int = Field(default=0, ge=0)

    def lasting(self, epochs: int | None) -> Self:
        schedule = self.schedule.model_copy(update={"epochs": epochs or self.schedule.epochs})
        return self.model_copy(update={"schedule": schedule})

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "preset" not in values:
            return values
        changes = {key: value for key, value in values.items() if value is not None}
        if (name := str(changes.pop("preset", None))) not in PRESETS:
            raise ValueError(f"preset: choose from {', '.join(PRESETS)}; a network's name goes under 'network'")
        return changed(PRESETS[name], changes)

    @model_validator(mode="after")
    def _classes_agree(self) -> Self:
        if self.input.region == "body":
            raise ValueError("input.region 'body' is for 'network: appearance'")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        for source in self.train + self.val:
            if unknown := {*(source.classes or {}).values(), *source.absent} - set(self.classes):
                raise ValueError(f"{source.labels} names {', '.join(sorted(unknown))}, not one of the classes")
        if self.teacher and (self.input.region != "person" or set(self.teacher.classes) - set(self.classes)):
            raise ValueError("a teacher needs input.region 'person', and its classes must be among the model's")
        if self.distil_from and self.loss.form != "joint":
            raise ValueError("distil_from needs loss.form 'joint'")
        if any(source.unlabelled for source in self.val + (() if self.distil_from else self.train)):
            raise ValueError("an unlabelled source goes under 'train', and needs distil_from")
        if self.verifier and (self.input.region != "person" or (self.teacher and self.teacher.second_look)):
            raise ValueError("the verifier needs input.region 'person', and takes the place of teacher.second_look")
        return self


class VerifierRecipe(Settings):
    network: Literal["verifier"]
    model: str
    """A SigLIP model, by its name on the model hub or its folder."""
    tokens: tuple[PositiveInt, ...] = ()
    """How many tokens each layer of the image encoder leaves; by default all. Its time follows their sum."""
    data_folder: Path = Path()
    train: tuple[DataSource, ...] = ()
    """Pictures on which it learns to make up for merging and rounding. Most views are of a source's `crops`, if any."""
    steps: PositiveInt = 6000
    batch: PositiveInt = 192
    rate: PositiveFloat = 0.0001
    seed: int = Field(default=0, ge=0)
    questions: dict[str, dict[str, tuple[str, ...]]] = Field(min_length=1)
    """By question and by answer, the sentences that stand for that answer."""
    subjects: tuple[str, ...] = Field(("a person",), min_length=1)
    """A sentence with the word SOMEONE stands for one sentence with each of these."""

    def spelled_out(self) -> dict[str, dict[str, tuple[str, ...]]]:
        def spelled(sentences: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(each.replace("SOMEONE", who) for each in sentences for who in self.subjects))

        return {
            question: {answer: spelled(sentences) for answer, sentences in answers.items()}
            for question, answers in self.questions.items()
        }


class AppearanceRecipe(Settings):
    name: str
    network: Literal["appearance"]
    data_folder: Path = Path()
    train: tuple[DataSource, ...] = Field(min_length=1)
    """Each with `crops`, its class of people."""
    holdout: float = Field(default=0.1, gt=0, lt=1)
    steps: PositiveInt = 1000
    batch: int = Field(default=96, ge=2)
    rate: PositiveFloat = 0.004
    seed: int = Field(default=0, ge=0)


def read_recipe(path: Path, data_folder: Path | None = None) -> Recipe | AppearanceRecipe | VerifierRecipe:
    values = read_yaml(path)
    if isinstance(values, dict) and "names" in values:
        raise SettingsError(f"{path} holds labels, not a recipe; add --from people or --from behaviours to fine-tune")
    if isinstance(values, dict) and values.get("network") == "verifier":
        recipe = validated(VerifierRecipe, values, path)
        return recipe.model_copy(update={"data_folder": data_folder or path.parent / recipe.data_folder})
    return recipe_of(values, path, path.parent, data_folder)


def recipe_of(values: Any, origin: object, home: Path, data_folder: Path | None) -> Recipe | AppearanceRecipe:
    """Validates a recipe, whose paths count from `home`."""
    recipe: Recipe | AppearanceRecipe
    if isinstance(values, dict) and values.get("network") == "appearance":
        recipe = validated(AppearanceRecipe, values, origin)
    else:
        recipe = validated(Recipe, values, origin)
        if (start := recipe.start_from) is not None:
            recipe = recipe.model_copy(update={"start_from": home / assets.named(start)})
        if (larger := recipe.distil_from) is not None:
            recipe = recipe.model_copy(update={"distil_from": home / assets.named(larger)})
    return recipe.model_copy(update={"data_folder": data_folder or home / recipe.data_folder})


def as_yaml(recipe: Recipe) -> str:
    """Writes a recipe with every setting spelled out, and paths that hold from anywhere."""
    paths = {name: getattr(recipe, name) for name in PATH_SETTINGS}
    anchored = recipe.model_copy(update={name: path.absolute() for name, path in paths.items() if path})
    values = anchored.model_dump(mode="json", exclude_none=True)
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
