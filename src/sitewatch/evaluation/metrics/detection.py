"""Everything that is reported of one detector on one data set."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sitewatch.core.boxes import as_boxes, inside, iou
from sitewatch.core.detections import Detections
from sitewatch.core.sample import UNLABELLED, Label, Sample
from sitewatch.evaluation.metrics.precision import MAX_PER_IMAGE, Matches, Picture, PrecisionCurve

RESAMPLES = 500
COCO_FIGURES = ("AP", "AP50", "AP75", "small", "medium", "large")


@dataclass(frozen=True)
class Trial:
    """Detections are numbered by `classes`, each of which has a true box somewhere."""

    classes: Sequence[str]
    thresholds: Sequence[float]
    samples: Sequence[Sample]
    found: Sequence[Detections]

    def _truth(self, sample: Sample, name: str) -> list[Label]:
        return [label for label in sample.labels if label.name == name or (label.name == UNLABELLED and label.ignored)]

    def _pictures(self, index: int) -> list[Picture]:
        pictures = []
        for sample, found in zip(self.samples, self.found, strict=True):
            labels = self._truth(sample, self.classes[index])
            true, ignored = (as_boxes([each.box for each in labels if each.ignored == flag]) for flag in (False, True))
            pictures.append((found[found.classes == index], true, ignored))
        return pictures

    @cached_property
    def _matches(self) -> list[Matches]:
        return [Matches.of(self._pictures(index)) for index in range(len(self.classes))]

    @cached_property
    def curves(self) -> dict[str, PrecisionCurve]:
        return {name: curve for name, each in zip(self.classes, self._matches, strict=True) if (curve := each.curve())}

    @cached_property
    def figures(self) -> dict[str, dict[str, float | None]]:
        """In percent, for each class. A size with no true box has None."""
        figures = {}
        for index, (name, curve) in enumerate(self.curves.items()):
            voc = Matches.of(self._pictures(index), "voc").curve()
            values = {
                "VOC AP": voc.area if voc else None,
                **dict(zip(COCO_FIGURES, self._by_pycocotools(index), strict=True)),
                **dict(zip(("precision", "recall", "F1"), curve.at(self.thresholds[index]), strict=True)),
                "miss rate": curve.log_average_miss_rate,
            }
            figures[name] = {figure: value and 100 * value for figure, value in values.items()}
        return figures

    @property
    def mean(self) -> dict[str, float | None]:
        columns = {name: [each[name] for each in self.figures.values()] for name in self.figures[self.classes[0]]}
        known = {name: [value for value in values if value is not None] for name, values in columns.items()}
        return {name: float(np.mean(values)) if values else None for name, values in known.items()}

    @cached_property
    def resampled(self) -> np.ndarray:
        """Mean AP50 on pictures drawn with replacement. Every trial on one data set gets the same draws."""
        rng = np.random.default_rng(0)
        count = len(self.samples)
        means = []
        for _ in range(RESAMPLES):
            repeats = np.bincount(rng.integers(count, size=count), minlength=count)
            if curves := [curve for matches in self._matches if (curve := matches.curve(repeats))]:
                means.append(100 * np.mean([curve.average_precision for curve in curves]))
        return np.array(means)

    def believed(self, picture: int) -> Detections:
        found = self.found[picture]
        return found[found.scores >= np.array(self.thresholds)[found.classes]]

    def confusion(self, picture: int) -> np.ndarray:
        """Counts true classes against found ones, at the thresholds. The last row and column stand for nothing."""
        sample = self.samples[picture]
        found = self.believed(picture)
        nothing = len(self.classes)
        true = [label for label in sample.labels if label.name in self.classes and not label.ignored]
        classes = np.array([self.classes.index(label.name) for label in true], int)
        overlaps = iou(found.boxes, as_boxes([label.box for label in true]))
        # A pair that agrees on the class goes before any that does not.
        merits = np.where(overlaps >= 0.5, overlaps + (found.classes[:, None] == classes), 0)
        matrix = np.zeros((nothing + 1,) * 2, int)
        paired = np.zeros(len(found), bool)
        matrix[:, nothing] = np.bincount(classes, minlength=nothing + 1)
        while merits.any():
            row, column = np.unravel_index(merits.argmax(), merits.shape)
            matrix[classes[column], [found.classes[row], nothing]] += 1, -1
            merits[row] = 0
            merits[:, column] = 0
            paired[row] = True
        for box, index in zip(found.boxes[~paired], found.classes[~paired], strict=True):
            crowds = as_boxes([each.box for each in self._truth(sample, self.classes[index]) if each.ignored])
            matrix[nothing, index] += inside(box[None], crowds).max(initial=0) < 0.5
        return matrix

    def _by_pycocotools(self, index: int) -> list[float | None]:
        true = []
        found = []
        for image, (sample, detections) in enumerate(zip(self.samples, self.found, strict=True)):
            for label in self._truth(sample, self.classes[index]):
                true.append(_annotation(image, label.box, label.area) | {"iscrowd": label.ignored})
            own = detections[detections.classes == index]
            found += [
                _annotation(image, box) | {"score": score} for box, score in zip(own.boxes, own.scores, strict=True)
            ]
        with contextlib.redirect_stdout(io.StringIO()):
            scoring = COCOeval(_indexed(true, len(self.samples)), _indexed(found, len(self.samples)), "bbox")
            scoring.params.maxDets = [MAX_PER_IMAGE]
            scoring.evaluate()
            scoring.accumulate()
        precision = np.asarray(scoring.eval["precision"])[:, :, 0, :, 0]
        parts = precision[..., 0], precision[0, :, 0], precision[5, :, 0], *(precision[..., size] for size in (1, 2, 3))
        return [float(part.mean()) if part.min() >= 0 else None for part in parts]


def _annotation(image: int, box: Sequence[float], area: float | None = None) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, box)
    return {
        "image_id": image,
        "category_id": 1,
        "bbox": [x1, y1, x2 - x1, y2 - y1],
        "area": area or (x2 - x1) * (y2 - y1),
        "iscrowd": False,
    }


def _indexed(annotations: Sequence[Mapping[str, Any]], image_count: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(image_count)],
        "categories": [{"id": 1}],
        "annotations": [{**each, "id": number} for number, each in enumerate(annotations, start=1)],
    }
    coco.createIndex()
    return coco
