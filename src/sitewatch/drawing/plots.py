"""Plots, each as the bytes of a PNG."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def training_curves(history: Sequence[Mapping[str, float]]) -> bytes:
    """Plots the losses and the validation scores, epoch by epoch."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    for name in sorted(history[-1].keys() - {"epoch", "merit"}):
        rows = [row for row in history if name in row]
        axes = losses if name.startswith("loss ") else scores
        label = _literal(name.removeprefix("loss "))
        axes.plot([row["epoch"] for row in rows], [row[name] for row in rows], marker=".", label=label)
    for axes, title in ((losses, "Training loss"), (scores, "Validation (%)")):
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _png(figure)


def roc_curve(false_rate: np.ndarray, true_rate: np.ndarray, area: float, equal_error: float) -> bytes:
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="grey")
    axes.plot(100 * false_rate, 100 * true_rate, label=f"AUC {area:.1%}")
    axes.plot(100 * equal_error, 100 - 100 * equal_error, "o", label=f"equal error rate {equal_error:.1%}")
    axes.set(title="Unusual motion", xlabel="normal frames flagged (%)", ylabel="abnormal frames flagged (%)")
    return _png(figure)


def trade_off_curves(curves: Mapping[str, Sequence[tuple[float, float]]]) -> bytes:
    """Plots episodes caught against false alerts. The middle point of each curve is at the thresholds in use."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for kind, points in curves.items():
        (line,) = axes.plot(*zip(*points, strict=True), marker=".", alpha=0.8, label=_literal(kind))
        axes.plot(*points[len(points) // 2], "o", markersize=11, fillstyle="none", color=line.get_color())
    axes.set(xlabel="false alerts per camera-hour", ylabel="episodes caught (%)", ylim=(-4, 104))
    axes.set_title("From half to twice the thresholds; the ring is the one in use")
    return _png(figure)


def size_plot(sizes: np.ndarray, anchors: np.ndarray | None = None) -> bytes:
    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes = figure.subplots()
    shown = sizes[:: max(1, len(sizes) // 10_000)]
    axes.scatter(shown[:, 0], shown[:, 1], s=8, alpha=min(0.7, 12 / len(shown) ** 0.5), linewidths=0, label="boxes")
    if anchors is not None:
        axes.scatter(anchors[:, 0], anchors[:, 1], s=90, marker="x", color="crimson", label="anchors")
    axes.set(xscale="log", yscale="log", xlabel="width in pixels", ylabel="height in pixels")
    return _png(figure)


def detection_curves(title: str, lines: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]]) -> bytes:
    """Plots each model's recall against its precision, and against its false boxes a picture."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, (recall, precision, false_rate) in lines.items():
        left.plot(100 * recall, 100 * precision, label=_literal(name))
        right.plot(false_rate.clip(1e-3), 100 - 100 * recall, drawstyle="steps-post")
    left.set(title=_literal(title), xlabel="recall (%)", ylabel="precision (%)", xlim=(0, 100), ylim=(0, 102))
    right.set(xlim=(0.01, 10), xscale="log", xlabel="false boxes a picture", ylabel="miss rate (%)", ylim=(0, 102))
    return _png(figure)


def _literal(text: str) -> str:
    return text.replace("$", r"\$")


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            axes.legend()
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
