"""`sitewatch eval`"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import progress_bars, say, table
from sitewatch.core.errors import SettingsError
from sitewatch.files.atomic import write_whole

app = typer.Typer(no_args_is_help=True, help="Score models, or the results of 'watch', against the truth.")

Runs = Annotated[
    list[Path], typer.Argument(metavar="RESULTS...", help="Folders that 'watch' wrote, or its --out folder.")
]
Json = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Also write the figures here.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the curve.")]


@app.command()
def boxes(
    labels: options.Labels,
    model: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help=f"{options.ANY_MODEL} Repeat it to compare.")
    ] = None,
    images: options.Images = None,
    split: Annotated[str, typer.Option(help="If the labels have splits.")] = "val",
    rename: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=CLASS", help="Pair a label with a model's class.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Curves, confusion and worst cases.")] = None,
    out: Json = None,
) -> None:
    """AP by VOC and COCO, precision, recall, F1 and miss rate of one model or several, with intervals and speed."""
    from sitewatch.evaluation.comparison import PROTOCOLS, Comparison
    from sitewatch.evaluation.reports import write_comparison_report

    if any("=" not in pair for pair in rename or []):
        raise SettingsError("--rename takes a label and a class, such as mobile=phone")
    for path, suffix in ((report, ".html"), (out, None)):
        if path:
            options.prepare_output(path, suffix)
    if out and out.exists() and out.samefile(labels):
        raise SettingsError(f"{out} holds the labels, and will not be overwritten")
    dataset = options.read_dataset(labels, images, split).pictured()
    detectors = [options.any_detector(name) for name in dict.fromkeys(model or ["people"])]
    with progress_bars() as progress:
        comparison = Comparison(dataset, detectors, dict(pair.split("=", 1) for pair in rename or []), progress)
    for columns, rows in comparison.tables():
        table(columns, rows)
    options.say_some([PROTOCOLS, *comparison.notes])
    if out:
        write_whole(out, json.dumps(comparison.figures(), indent=2) + "\n")
    if report:
        write_comparison_report(str(labels), comparison, report)
        say(f"Report: {report}")


@app.command()
def tracks(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULTS...", help="Each a source's folder, or a file of tracks.")
    ],
    truth: Annotated[list[Path], typer.Option(metavar="GT.txt", help="MOTChallenge ground truth, once for each.")],
    out: Json = None,
) -> None:
    """HOTA, MOTA and IDF1, by the MOTChallenge protocol."""
    from sitewatch.evaluation.scoring import score_tracks

    if len(truth) != len(results):
        raise SettingsError("give one --truth for each result, in the same order")
    rows = {
        str(path): asdict(score_tracks(path / "tracks.txt" if path.is_dir() else path, true))
        for path, true in zip(results, truth, strict=True)
    }
    if len(rows) > 1:
        rows["mean"] = {key: sum(row[key] for row in rows.values()) / len(rows) for key in rows[str(results[0])]}
    _show(rows, ("tracks", "HOTA", "DetA", "AssA", "MOTA", "IDF1", "id switches"), out)


@app.command()
def motion(
    results: Runs,
    truth: Annotated[Path, typer.Option(metavar="CSV", help="Columns clip, frame (from 0) and abnormal (0 or 1).")],
    regions: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Columns clip, frame, x, y, width, height.")
    ] = None,
    plot: Plot = None,
    out: Json = None,
) -> None:
    """Frame ROC AUC, equal error rate, and how often the top region is on a true one."""
    from sitewatch.evaluation.scoring import score_motion
    from sitewatch.runs.reading import find_runs

    scores = score_motion(find_runs(results), truth, regions)
    roc = scores.roc
    on_target = scores.on_target
    row = {
        "auc": 100 * roc.area,
        "equal_error_rate": 100 * roc.equal_error_rate,
        "frames": scores.frames,
        "unscored": scores.unscored,
        "flagged": scores.flagged,
        "on_target": 100 * on_target / scores.flagged if on_target is not None and scores.flagged else None,
    }
    _show({"motion": row}, ("", "AUC", "EER", "frames", "not scored", "abnormal flagged", "on a true region %"), out)
    if plot:
        from sitewatch.drawing.plots import roc_curve

        _write_plot(plot, roc_curve(roc.false_rate, roc.true_rate, roc.area, roc.equal_error_rate))


@app.command()
def alerts(
    results: Runs,
    truth: Annotated[Path, typer.Option(metavar="CSV", help="True episodes: columns source, kind, start and end.")],
    threshold: Annotated[
        list[str] | None, typer.Option(metavar="KIND=VALUE", help="Replay under this threshold.")
    ] = None,
    plot: Plot = None,
    out: Json = None,
) -> None:
    """The share of true episodes caught, false alerts per camera-hour, and time to alert."""
    from sitewatch.evaluation.scoring import AlertTrial
    from sitewatch.runs.reading import find_runs

    thresholds = dict(map(_parse_threshold, threshold or []))
    trial = AlertTrial(find_runs(results), truth)
    rows = {
        kind: {
            "episodes": scores.episodes,
            "caught": scores.caught_percent,
            "false_alerts": scores.false_alerts,
            "false_per_hour": scores.false_per_hour,
            "seconds_to_alert": scores.median_delay,
        }
        for kind, scores in trial.scores(thresholds).items()
    }
    _show(rows, ("kind", "episodes", "caught %", "false alerts", "per camera-hour", "median s to alert"), out)
    if plot:
        from sitewatch.drawing.plots import trade_off_curves

        _write_plot(plot, trade_off_curves(trial.trade_off(thresholds)))


def _parse_threshold(text: str) -> tuple[str, float]:
    kind, _, value = text.partition("=")
    try:
        if float(value) > 0:
            return kind.strip(), float(value)
    except ValueError:
        pass
    raise SettingsError(f"--threshold takes a kind and a number over 0, such as phone=0.6, not {text}")


def _show(rows: Mapping[str, Mapping[str, object]], columns: tuple[str, ...], out: Path | None) -> None:
    table(columns, ((name, *row.values()) for name, row in rows.items()))
    if out:
        options.prepare_output(out)
        write_whole(out, json.dumps(rows, indent=2) + "\n")


def _write_plot(path: Path, png: bytes) -> None:
    options.prepare_output(path, ".png")
    write_whole(path, png)
    say(f"Plot: {path}")
