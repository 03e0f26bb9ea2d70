"""`sitewatch train`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.export import export
from sitewatch.cli.terminal import progress_bars, say
from sitewatch.core.errors import SettingsError


def train(
    recipe: Annotated[Path, typer.Argument(help="A YAML file that names the network, the data and the schedule.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. A run that is in it already is resumed.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Replaces the recipe's data_folder.")] = None,
    export_to: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Export the best model at the end.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda or cuda:N; auto takes a GPU if there is one.")] = "auto",
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads. By default one for each core.")] = None,
) -> None:
    """Train a model on labelled pictures."""
    with options.needing_train_extra():
        import torch

        from sitewatch.training.appearance import train_appearance
        from sitewatch.training.recipe import AppearanceRecipe, read_recipe
        from sitewatch.training.run import BEST_FILE, Run

    settings = read_recipe(recipe, data)
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = [*(["cuda"] if gpus else []), *gpus, "cpu"]
    if device not in ("auto", *devices):
        raise SettingsError(f"this machine has no device {device}; it has {', '.join(devices)}")
    chosen = torch.device(devices[0] if device == "auto" else device)
    if threads:
        torch.set_num_threads(threads)
    if export_to:
        options.prepare_output(export_to)
    with progress_bars() as report:
        if isinstance(settings, AppearanceRecipe):
            train_appearance(settings, out, chosen, report)
        else:
            Run(settings, out, chosen, report).train()
    say(f"The best model is {out / BEST_FILE}")
    if export_to:
        export(out, export_to)
