"""What is in a data set, and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sitewatch.core.boxes import sides
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report
from sitewatch.core.sample import Dataset, Sample
from sitewatch.datasets.fingerprints import BLURRED, Fingerprint, near_duplicates

_JUDGING_FIRST = {"test": 0, "val": 1}


def fingerprinted(dataset: Dataset, report: Report) -> tuple[Dataset, list[Fingerprint]]:
    """Gives the samples whose pictures can be decoded, and how each looks. The others join the faults."""

    def fingerprint(sample: Sample) -> Fingerprint | InputError:
        try:
            return Fingerprint.of(sample.image)
        except InputError as error:
            return error

    present = [sample for sample in dataset.samples if sample.image.is_file()]
    samples = []
    fingerprints = []
    faults = list(dataset.faults)
    with ThreadPoolExecutor(4) as pool:
        for count, (sample, seen) in enumerate(zip(present, pool.map(fingerprint, present), strict=True), start=1):
            if isinstance(seen, Fingerprint):
                samples.append(sample)
                fingerprints.append(seen)
            else:
                faults.append(str(seen))
            report(Progress("pictures", count, len(present)))
    return replace(dataset, samples=samples, faults=faults), fingerprints


def class_table(dataset: Dataset) -> tuple[list[str], list[list[object]]]:
    """Counts the pictures, and the boxes of each class, in each split, as paper 1's Table I does."""
    splits = sorted({sample.split for sample in dataset.samples})
    counts = Counter(
        (name, sample.split)
        for sample in dataset.samples
        for name in (None, *sample.tags, *(label.name for label in sample.labels))
    )
    shown = splits if splits != [""] else []
    rows: list[list[object]] = [
        [name or "(pictures)", sum(counts[name, split] for split in splits), *(counts[name, split] for split in shown)]
        for name in (None, *dataset.classes)
    ]
    return ["class", "total", *shown], rows


def box_sizes(samples: Sequence[Sample], long_side: int | None = None) -> np.ndarray:
    """Gives widths and heights, as they are or once each picture is shrunk to fit `long_side`."""
    return np.concatenate(
        [
            sides(sample.boxes[~sample.ignored]) * min(1, (long_side or np.inf) / max(*sample.size, 1))
            for sample in samples
        ]
    )


@dataclass(frozen=True)
class Findings:
    dataset: Dataset
    fingerprints: Sequence[Fingerprint]

    @cached_property
    def blurred(self) -> list[Sample]:
        """The worst first."""
        order = np.argsort([fingerprint.sharpness for fingerprint in self.fingerprints])
        return [self.dataset.samples[index] for index in order if self.fingerprints[index].sharpness < BLURRED]

    @cached_property
    def duplicates(self) -> list[list[Sample]]:
        groups = (group for group in near_duplicates(self.fingerprints).listed() if len(group) > 1)
        return [[self.dataset.samples[index] for index in group] for group in groups]

    @property
    def leaks(self) -> list[list[Sample]]:
        return [group for group in self.duplicates if len({sample.split for sample in group}) > 1]

    def cleaned(self, keep_blurred: bool) -> Dataset:
        """Removes exact copies, and pictures that leak between splits. The copy in a judging split stays.

        Frames of a fixed camera are near-duplicates too, so within a split a copy must also have the same boxes.
        """
        dropped = set() if keep_blurred else {id(sample) for sample in self.blurred}
        for group in self.duplicates:
            home = min((sample.split for sample in group), key=lambda split: _JUDGING_FIRST.get(split, 2))
            seen = set()
            for sample in group:
                places = (sample.boxes / (sample.size * 2)).round(2).tolist()
                content = (
                    sample.tags,
                    tuple(sorted(zip((each.name for each in sample.labels), map(tuple, places), strict=True))),
                )
                if sample.split != home or content in seen:
                    dropped.add(id(sample))
                elif id(sample) not in dropped:
                    seen.add(content)
        return replace(self.dataset, samples=[sample for sample in self.dataset.samples if id(sample) not in dropped])
