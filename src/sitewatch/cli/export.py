"""`sitewatch export`"""

from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import say


def export(
    run: Annotated[Path, typer.Argument(help="A training run's folder, or its best.safetensors.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The ONNX file to write.")],
) -> None:
    """Write a trained model as one ONNX file with its card, checked against torch."""
    with options.needing_train_extra():
        from sitewatch.training import export as exporting

    options.prepare_output(out)
    card = exporting.export(run, out)
    say(f"Exported {card.name} to {out}, {out.stat().st_size / 1e6:.1f} MB; it agrees with torch")
