"""Several models on one labelled data set, side by side."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.core.progress import Progress, Report
from sitewatch.core.sample import Dataset
from sitewatch.evaluation.metrics.detection import Trial
from sitewatch.files.images import read_image
from sitewatch.inference.named_detector import NamedDetector

LEAST_SCORE = 0.001
PROTOCOLS = (
    "VOC AP is all-point at IoU 0.5. AP to large are COCO's, by pycocotools. "
    "Precision, recall and F1 are at IoU 0.5 and the model's own threshold. "
    "Miss rate is Caltech's log-average from 0.01 to 1 false box a picture, over all sizes."
)


@dataclass(frozen=True)
class Contender:
    name: str
    trial: Trial
    milliseconds: float


class Comparison:
    def __init__(
        self, dataset: Dataset, detectors: Sequence[NamedDetector], renames: Mapping[str, str], report: Report
    ) -> None:
        """Scores the classes that have a true box and that every model knows. `renames` is by label."""
        if unknown := set(renames) - set(dataset.classes):
            raise SettingsError(f"the labels have no class {min(unknown)}; they have {', '.join(dataset.classes)}")
        name_of = {name: renames.get(name, name) for name in dataset.classes}
        self.samples = [
            replace(sample, labels=[replace(label, name=name_of[label.name]) for label in sample.labels])
            for sample in dataset.samples
        ]
        present = {label.name for sample in self.samples for label in sample.labels if not label.ignored}
        known = set.intersection(*({name.casefold() for name in detector.classes} for detector in detectors))
        names = list(dict.fromkeys(name_of.values()))
        self.classes = [name for name in names if name in present and name.casefold() in known]
        if not self.classes:
            raise SettingsError(
                f"the labels have boxes of {', '.join(sorted(present)) or 'nothing'}, and the models know "
                f"{', '.join(sorted(known)[:20]) or 'no class in common'}; pair them with --rename"
            )
        reasons = {
            "with no true box": [name for name in names if name not in present],
            "as not known to every model": [name for name in names if name in present and name not in self.classes],
        }
        self.notes = [f"Left out {why}: {', '.join(left)}." for why, left in reasons.items() if left]
        self.contenders = [self._run(detector, report) for detector in detectors]

    def _run(self, detector: NamedDetector, report: Report) -> Contender:
        theirs = [[each.casefold() for each in detector.classes].index(name.casefold()) for name in self.classes]
        ours = np.full(len(detector.classes), -1)
        ours[theirs] = range(len(theirs))
        found = []
        seconds = []
        for count, sample in enumerate(self.samples, start=1):
            image = read_image(sample.image)
            began = time.perf_counter()
            each = detector.detect(image, LEAST_SCORE)
            seconds.append(time.perf_counter() - began)
            found.append(Detections(each.boxes, each.scores, ours[each.classes])[ours[each.classes] >= 0])
            report(Progress(detector.name, count, len(self.samples)))
        trial = Trial(self.classes, [detector.thresholds[index] for index in theirs], self.samples, found)
        return Contender(detector.name, trial, 1000 * float(np.median(seconds)))

    def figures(self) -> dict[str, dict[str, object]]:
        """Gives the scores with 95% bootstrap intervals. That of the gain is paired, and is against the first model."""
        first = self.contenders[0].trial
        return {
            each.name: {
                "classes": each.trial.figures,
                "mean": each.trial.mean,
                "AP50 interval": _interval(each.trial.resampled),
                "gain interval": None if each.trial is first else _interval(each.trial.resampled - first.resampled),
                "milliseconds": each.milliseconds,
            }
            for each in self.contenders
        }

    def tables(self) -> list[tuple[list[str], list[list[object]]]]:
        scores: list[list[object]] = []
        for each in self.contenders:
            rows = [*each.trial.figures.items(), *[("(mean)", each.trial.mean)] * (len(self.classes) > 1)]
            scores += [[each.name, name, *figures.values()] for name, figures in rows]
        spread: list[list[object]] = [
            [name, *(_shown(figures[key]) for key in ("AP50 interval", "gain interval")), figures["milliseconds"]]
            for name, figures in self.figures().items()
        ]
        return [
            (["model", "class", *self.contenders[0].trial.mean], scores),
            (["model", "mean AP50, 95% interval", "gain on the first, 95% interval", "median ms a picture"], spread),
        ]


def _interval(values: np.ndarray) -> list[float]:
    return np.quantile(values, [0.025, 0.975]).tolist()


def _shown(interval: object) -> str | None:
    return "{:.1f} to {:.1f}".format(*interval) if isinstance(interval, list) else None
