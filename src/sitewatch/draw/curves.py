"""The plot of a training run."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def training_curves(history: Sequence[Mapping[str, float]]) -> bytes:
    """A PNG of the losses and the validation scores, epoch by epoch."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    for name in sorted(history[-1].keys() - {"epoch", "merit"}):
        rows = [row for row in history if name in row]
        axes = losses if name.startswith("loss ") else scores
        label = name.removeprefix("loss ").replace("$", r"\$")
        axes.plot([row["epoch"] for row in rows], [row[name] for row in rows], marker=".", label=label)
    for axes, title in ((losses, "Training loss"), (scores, "Validation (%)")):
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
