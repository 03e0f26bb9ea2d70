"""Runs a pipeline over one source, and writes all the files of its results."""

from contextlib import ExitStack, closing
from pathlib import Path

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.runs.pictures import PictureWriter
from sitewatch.runs.report import write_report
from sitewatch.runs.summary import Summary
from sitewatch.runs.tables import TableWriter, write_totals
from sitewatch.video.reader import Reader


def write_run(
    reader: Reader, pipeline: CameraPipeline, folder: Path, render: bool, report: Report = unreported
) -> Summary:
    """Watches one source. A fault on the way ends up in the summary, and what came before it is kept."""
    name = reader.source.name
    summary = Summary(reader, pipeline)
    try:
        with ExitStack() as files:
            summary.write(folder)
            files.callback(write_report, folder, summary)
            files.callback(summary.write, folder)
            tables = files.enter_context(closing(TableWriter(folder, pipeline.models.behaviours.behaviours)))
            pictures = files.enter_context(closing(PictureWriter(folder, pipeline.camera, render, reader.live)))
            if any(pipeline.kinds[rule.kind].counted_by_hour for rule in pipeline.camera.rules):
                write_totals(folder, summary.totals)
            try:
                for result in pipeline.run(reader, recording=not reader.live, all_pictures=render):
                    summary.add(result)
                    tables.add(result)
                    pictures.add(result)
                    if any(pipeline.kinds[event.kind].counted_by_hour for event in result.ended):
                        write_totals(folder, summary.totals)
                    for note in result.notes or [""]:
                        report(Progress(name, result.scene.time, reader.duration, note and f"{name}: {note}"))
                summary.complete = not reader.stopped
            except InputError as error:
                summary.fault = str(error)
    except OSError as error:
        summary.complete = False
        summary.fault = f"{folder}: {error.strerror}; the results so far are kept"
    report(Progress(name, 1, 1))
    return summary
