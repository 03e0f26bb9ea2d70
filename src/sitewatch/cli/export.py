"""`sitewatch export`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import say
from sitewatch.core.errors import SettingsError


def export(
    run: Annotated[Path, typer.Argument(help="A training run's folder, or its best.safetensors.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to write.")],
    int8: Annotated[bool, typer.Option("--int8", help="Quantise it, which about doubles its speed on x86.")] = False,
    max_loss: Annotated[
        float, typer.Option(min=0, help="With --int8, the points of AP50 on the validation pictures that it may cost.")
    ] = 1.0,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --int8, names the pictures. By default the run's.")
    ] = None,
) -> None:
    """Write a trained model as one ONNX file, checked against torch."""
    with options.needing_extra("train"):
        from sitewatch.training import export as exporting
        from sitewatch.training.recipe import Recipe, read_recipe
        from sitewatch.training.run import RECIPE_FILE

    options.prepare_output(out)
    if int8:
        recipe = recipe or (run if run.is_dir() else run.parent) / RECIPE_FILE
        if not recipe.exists() or not isinstance(settings := read_recipe(recipe), Recipe):
            raise SettingsError(f"{recipe}: no detector's recipe is there; --int8 needs one, for its pictures")
        card, before, after = exporting.export_int8(run, out, settings, max_loss)
        verdict = f"its AP50 is {after:.1f}, against {before:.1f} in floats"
    else:
        card = exporting.export(run, out)
        verdict = "it agrees with torch"
    say(f"Exported {card.name} to {out}, {out.stat().st_size / 1e6:.1f} MB; {verdict}")
