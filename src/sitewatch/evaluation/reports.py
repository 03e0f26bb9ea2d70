"""The reports of `data check` and `eval boxes`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import as_box
from sitewatch.core.sample import Dataset, Label, Sample
from sitewatch.datasets.checking import Findings, box_sizes, class_table
from sitewatch.drawing import plots
from sitewatch.drawing.overlay import ALERT
from sitewatch.drawing.page import TRUE, Page, marked
from sitewatch.evaluation.comparison import PROTOCOLS, Comparison
from sitewatch.evaluation.metrics.detection import Trial
from sitewatch.files.images import read_image

SHOWN = 12
WORST = 30
PLOTTED_CLASSES = 12


def _picture(sample: Sample) -> tuple[bytes, str]:
    return marked(read_image(sample.image), [(sample.labels, TRUE)]), f"{sample.split} {sample.image.name}"


def write_check_report(title: str, dataset: Dataset, findings: Findings, path: Path) -> None:
    page = Page(title)
    readable = findings.dataset
    page.heading("Classes", "How many pictures there are, and how many boxes of each class.")
    page.table(*class_table(dataset))
    if len(sizes := box_sizes(dataset.samples)):
        areas = sizes.prod(1)
        shares = [
            f"{np.mean(part):.0%}" for part in (areas < 32**2, (areas >= 32**2) & (areas < 96**2), areas >= 96**2)
        ]
        page.heading("Box sizes", "{} small (under 32x32 pixels), {} medium, {} large (from 96x96).".format(*shares))
        page.plot(plots.size_plot(sizes))
    page.heading("Some of the pictures", "Boxes that are beside their objects mean a wrong format, size or rotation.")
    page.gallery(map(_picture, readable.samples[:: max(1, len(readable.samples) // SHOWN)][:SHOWN]))

    page.heading(f"Broken labels and pictures: {len(readable.faults)}", "Other commands refuse these.")
    page.lines(readable.faults)
    page.heading(f"Remarks: {len(readable.remarks)}")
    page.lines(readable.remarks)
    page.heading(f"Blurred pictures: {len(findings.blurred)}", "The worst first.")
    page.gallery(map(_picture, findings.blurred[:SHOWN]))
    page.lines([str(sample.image) for sample in findings.blurred[SHOWN:]])
    for name, groups in (("Leaks between splits", findings.leaks), ("Groups of near-duplicates", findings.duplicates)):
        page.heading(f"{name}: {len(groups)}")
        for group in groups[:SHOWN]:
            one_of_each_split = list({sample.split: sample for sample in group}.values())
            page.gallery(map(_picture, one_of_each_split if len(one_of_each_split) > 1 else group[:4]))
        page.lines([", ".join(f"{each.split} {each.image.name}" for each in group[:10]) for group in groups[SHOWN:]])
    page.write(path)


def write_comparison_report(title: str, comparison: Comparison, path: Path) -> None:
    page = Page(title)
    page.heading("Scores", " ".join([PROTOCOLS, *comparison.notes]))
    for columns, rows in comparison.tables():
        page.table(columns, rows)
    for name in comparison.classes[:PLOTTED_CLASSES]:
        by_model = {each.name: each.trial.curves[name] for each in comparison.contenders}
        lines = {model: (curve.recall, curve.precision, curve.false_per_image) for model, curve in by_model.items()}
        page.plot(plots.detection_curves(name, lines))
    for each in comparison.contenders:
        trial = each.trial
        names = [*comparison.classes, "(nothing)"]
        total = np.zeros((len(names),) * 2, int)
        errors = []
        for picture in range(len(trial.samples)):
            total += (matrix := trial.confusion(picture))
            errors.append(int(matrix.sum() - matrix.trace()))
        page.heading(f"{each.name}: confusion", "A row for each true class, and a column for what the model found.")
        page.table(["", *names], [[name, *row] for name, row in zip(names, total.tolist(), strict=True)])
        page.heading(f"{each.name}: the worst cases", "Green is true, red is found, and grey is ignored.")
        worst = [index for index in np.argsort(errors, kind="stable")[::-1][:WORST].tolist() if errors[index]]
        page.gallery(
            (_judged(trial, index), f"{trial.samples[index].image.name}: {errors[index]} wrong") for index in worst
        )
    page.write(path)


def _judged(trial: Trial, index: int) -> bytes:
    sample = trial.samples[index]
    found = trial.believed(index)
    true: Sequence[Label] = [label for label in sample.labels if label.name in trial.classes]
    guessed = [
        Label(trial.classes[kind], as_box(box), score=float(score))
        for box, score, kind in zip(found.boxes, found.scores, found.classes, strict=True)
    ]
    return marked(read_image(sample.image), [(true, TRUE), (guessed, ALERT)], named=len(trial.classes) > 1)
