"""`sitewatch train` and `sitewatch ablate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitewatch import assets
from sitewatch.cli import options
from sitewatch.cli.export import export
from sitewatch.cli.terminal import progress_bars, say, table
from sitewatch.core.errors import SettingsError

if TYPE_CHECKING:
    import torch

Data = Annotated[Path | None, typer.Option(metavar="DIR", help="Replaces the recipe's data_folder.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N; auto takes a GPU if there is one.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads. By default one for each core.")]


def train(
    recipe: Annotated[
        Path, typer.Argument(help="A YAML file that names network, data and schedule. With --from, just the labels.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. A run that is in it already is resumed.")],
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune 'people' or 'behaviours' as shipped, or a model file."),
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="With --from, learn only these. Repeat it.")
    ] = None,
    images: options.Images = None,
    size: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="With --from, the input's long side, a multiple of 32.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Replaces the recipe's.")] = None,
    data: Data = None,
    export_to: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Export the best model at the end.")
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Train a model on labelled pictures."""
    with options.needing_extra("train"):
        from sitewatch.training.appearance import train_appearance
        from sitewatch.training.fine_tuning import fine_tuning
        from sitewatch.training.process_group import ProcessGroup
        from sitewatch.training.recipe import AppearanceRecipe, Recipe, VerifierRecipe, read_recipe
        from sitewatch.training.run import BEST_FILE, Run

    if (classes or images or size) and not start:
        raise SettingsError("--class, --images and --size go with --from; a recipe names its own")
    if data and start:
        raise SettingsError("--data goes with a recipe; with --from, give the path of the labels")
    settings: Recipe | AppearanceRecipe | VerifierRecipe
    if start:
        settings = fine_tuning(assets.named(start), recipe, images, classes or (), out.resolve().name, size)
    else:
        settings = read_recipe(recipe, data)
    if isinstance(settings, VerifierRecipe):
        with options.needing_extra("train"):
            from sitewatch.training.verifier import make_verifier
        with progress_bars() as report:
            make_verifier(settings, out, _prepared(device, threads), report)
        say(f"The verifier's files are in {out}")
        return
    group = ProcessGroup(_prepared(device, threads))
    if export_to:
        options.prepare_output(export_to)
    with progress_bars() as report:
        if isinstance(settings, Recipe):
            Run(settings.lasting(epochs), out, group.device, report).train()
        elif epochs:
            raise SettingsError("an appearance recipe counts steps, not epochs")
        elif group.is_main:
            train_appearance(settings, out, group.device, report)
    if group.is_main:
        say(f"The best model is {out / BEST_FILE}")
        if export_to:
            export(out, export_to)


def ablate(
    study: Annotated[Path, typer.Argument(help="A YAML file with a recipe, the rows that change it, and the seeds.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Holds the runs. Those in it already are resumed.")],
    data: Data = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Train variants of a recipe, and print what each change is worth."""
    with options.needing_extra("train"):
        import numpy as np

        from sitewatch.training.ablation import Ablation

    ablation = Ablation(study, out, data)
    with progress_bars() as report:
        ablation.run(_prepared(device, threads), report)

    rows = ablation.rows()
    classes = list(dict.fromkeys(name for row in rows for scores in row.runs for name in scores))
    lines = []
    for index, row in enumerate(rows):
        by_class = [[scores[name] for scores in row.runs if name in scores] for name in classes]
        line = [row.name, *(float(np.mean(each)) if each else None for each in by_class)]
        if len(means := row.means):
            line += [float(means.mean()), ", ".join(f"{mean:.1f}" for mean in means)]
            base = rows[index - 1 if ablation.study.cumulative else 0]
            if index and len(base.means):
                line.append(f"{means.mean() - base.means.mean():+.1f}, {row.verdict(base)}")
        lines.append(line)
    table(("AP50", *classes, "mean", "by seed", "change"), lines)


def _prepared(name: str, threads: int | None) -> "torch.device":
    import cv2
    import torch

    from sitewatch.networks.devices import device_called

    if threads:
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
    return device_called(name)
