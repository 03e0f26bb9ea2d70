"""`sitewatch data`"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import complain, progress_bars, say, table
from sitewatch.core.errors import SettingsError

if TYPE_CHECKING:
    from sitewatch.core.sample import Dataset

app = typer.Typer(
    no_args_is_help=True, help="Check, convert and split labelled pictures. The original is never changed."
)


class Format(StrEnum):
    coco = "coco"
    voc = "voc"
    yolo = "yolo"
    csv = "csv"
    mot = "mot"


class Distance(StrEnum):
    ratio = "ratio"
    euclidean = "euclidean"


To = Annotated[Format, typer.Option(case_sensitive=False, help="The format to write.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for the labels and a copy of the pictures.")]


@app.command()
def check(
    labels: Annotated[
        list[Path], typer.Argument(help="A file or folder of labels, or one for each split, train first.")
    ],
    images: options.Images = None,
    report: Annotated[Path, typer.Option(metavar="FILE.html")] = Path("data-check.html"),
    clean: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a copy without the faults here.")] = None,
    keep_blurred: Annotated[bool, typer.Option("--keep-blurred", help="Keep blurred pictures in that copy.")] = False,
    to: To = Format.coco,
) -> None:
    """Count classes, and find broken labels, blurred pictures, near-duplicates and leaks between splits."""
    from sitewatch.datasets.checking import Findings, class_table, fingerprinted
    from sitewatch.datasets.writing import require_new
    from sitewatch.evaluation.reports import write_check_report

    options.prepare_output(report, ".html")
    if clean:
        require_new(clean)
    dataset = _read_splits(labels, images)
    with progress_bars() as progress:
        findings = Findings(*fingerprinted(dataset, progress))
    table(*class_table(dataset))
    faults = findings.dataset.faults
    leaks = findings.leaks
    options.say_some(dataset.remarks)
    options.say_some(faults, complain)
    places = ({each.split: f"{each.split} ({each.image.name})" for each in group}.values() for group in leaks)
    options.say_some([f"the same picture is in {' and '.join(each)}" for each in places], complain)
    say(
        f"broken: {len(faults)}; blurred: {len(findings.blurred)}; groups of near-duplicates: "
        f"{len(findings.duplicates)}; leaks between splits: {len(leaks)}"
    )
    write_check_report(", ".join(map(str, labels)), dataset, findings, report)
    say(f"Report: {report}")
    if clean:
        _write(findings.cleaned(keep_blurred), to, clean)
    raise typer.Exit(int(bool(faults or leaks) and not clean))


@app.command()
def convert(labels: options.Labels, to: To, out: Out, images: options.Images = None) -> None:
    """Write labels in another format."""
    _write(options.read_dataset(labels, images), to, out)


@app.command()
def split(
    labels: options.Labels,
    out: Out,
    images: options.Images = None,
    val: Annotated[float, typer.Option(min=0, max=1, help="The share to validate on.")] = 0.1,
    test: Annotated[float, typer.Option(min=0, max=1, help="The share to test on.")] = 0.1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    to: To = Format.coco,
) -> None:
    """Split evenly by class, keeping near-duplicates and the frames of one video together."""
    from sitewatch.core.errors import InputError
    from sitewatch.datasets.checking import class_table, fingerprinted
    from sitewatch.datasets.splitting import split_dataset
    from sitewatch.datasets.writing import require_new

    if val + test >= 1:
        raise SettingsError("--val and --test leave nothing to train on")
    require_new(out)
    with progress_bars() as progress:
        dataset, fingerprints = fingerprinted(options.read_dataset(labels, images).pictured(), progress)
    if dataset.faults:
        raise InputError(f"{dataset.faults[0]}; see 'sitewatch data check'")
    shares = {"train": 1 - val - test, "val": val, "test": test}
    dataset = split_dataset(dataset, fingerprints, shares, seed)
    table(*class_table(dataset))
    for name in sorted({name for name, share in shares.items() if share} - {each.split for each in dataset.samples}):
        say(f"{name} is empty: there are too few unrelated pictures to fill it")
    _write(dataset, to, out)


@app.command()
def anchors(
    labels: options.Labels,
    images: options.Images = None,
    count: Annotated[int, typer.Option(min=1, max=100, help="Three for each level of the network.")] = 9,
    size: Annotated[int, typer.Option(min=32, help="The network's input size.")] = 640,
    distance: Annotated[Distance, typer.Option(help="'euclidean' is the paper's.")] = Distance.ratio,
    plot: Annotated[Path, typer.Option(metavar="FILE.png")] = Path("anchors.png"),
) -> None:
    """Find anchors by k-means, and show how well they fit."""
    from sitewatch.datasets.anchors import anchor_fit, anchor_overlap, cluster_anchors
    from sitewatch.datasets.checking import box_sizes
    from sitewatch.drawing.plots import size_plot
    from sitewatch.files.atomic import write_whole

    options.prepare_output(plot, ".png")
    sizes = box_sizes(options.read_dataset(labels, images).samples, size)
    found = cluster_anchors(sizes, count, distance.value)
    say(" ".join(f"{width:.0f}x{height:.0f}" for width, height in found))
    fit = anchor_fit(sizes, found)
    overlap = anchor_overlap(sizes, found)
    say(f"They reach {fit:.1%} of the {len(sizes)} boxes; mean best IoU {overlap:.3f}")
    write_whole(plot, size_plot(sizes, found))
    say(f"Plot: {plot}")


def _read_splits(paths: list[Path], images: Path | None) -> "Dataset":
    from sitewatch.core.sample import Dataset
    from sitewatch.datasets.reading import read_labels

    parts = [read_labels(path, images, strict=False) for path in paths]
    if len(parts) == 1:
        return parts[0]
    if len(parts) > 3:
        raise SettingsError("name at most three sets of labels: train, val and test")
    named = zip(parts, ("train", "val", "test"), strict=False)
    return Dataset(
        tuple(dict.fromkeys(name for part in parts for name in part.classes)),
        [replace(sample, split=sample.split or name) for part, name in named for sample in part.samples],
        [fault for part in parts for fault in part.faults],
        [remark for part in parts for remark in part.remarks],
    )


def _write(dataset: "Dataset", to: Format, out: Path) -> None:
    from sitewatch.datasets.writing import write_dataset

    options.say_some(write_dataset(dataset, to.value, out))
    boxes = sum(len(each.labels) for each in dataset.samples)
    say(f"pictures: {len(dataset.samples)}; boxes: {boxes}; written to {out}")
