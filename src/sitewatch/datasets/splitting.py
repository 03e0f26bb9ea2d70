"""Seeded, stratified splits that keep related pictures together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sitewatch.core.sample import Dataset
from sitewatch.datasets.fingerprints import Fingerprint, join_relatives, near_duplicates


def split_dataset(
    dataset: Dataset, fingerprints: Sequence[Fingerprint], shares: Mapping[str, float], seed: int
) -> Dataset:
    """Splits a data set. Each group of pictures, rarest class first, goes to the split that most lacks its classes."""
    samples = dataset.samples
    related = near_duplicates(fingerprints)
    join_relatives(related, [sample.image for sample in samples], fingerprints)
    groups = related.listed()

    column = {name: index for index, name in enumerate(dataset.classes, start=1)}
    counts = np.zeros((len(groups), 1 + len(column)))
    for row, group in zip(counts, groups, strict=True):
        row[0] = len(group)
        for index in group:
            for name in (*samples[index].tags, *(label.name for label in samples[index].labels)):
                row[column[name]] += 1
    counts /= np.maximum(counts.sum(0), 1)

    names = [name for name, share in shares.items() if share > 0]
    wanted = np.array([shares[name] for name in names])[:, None] / sum(shares.values())
    filled = np.zeros((len(names), counts.shape[1]))
    placed = list(samples)
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    for row in shuffled[np.argsort(-counts[shuffled].max(1), kind="stable")]:
        # The split in which it adds least to the squared shortfalls and excesses.
        best = ((2 * (filled - wanted) + counts[row]) * counts[row] / wanted).sum(1).argmin()
        filled[best] += counts[row]
        for index in groups[row]:
            placed[index] = replace(samples[index], split=names[best])
    return replace(dataset, samples=placed)
