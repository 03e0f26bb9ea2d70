"""The files that `watch` writes for one source."""

from contextlib import ExitStack, closing
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.pipeline.outputs.pictures import Pictures
from sitewatch.pipeline.outputs.report import write_report
from sitewatch.pipeline.outputs.summary import Summary
from sitewatch.pipeline.outputs.tables import Tables
from sitewatch.pipeline.watcher import Watcher


def record(watcher: Watcher, folder: Path, render: bool, report: Report = unreported) -> Summary:
    """Run a watcher to its end. A fault on the way ends up in the summary, and what came before it is kept."""
    source, summary = watcher.reader.source, Summary(watcher)
    try:
        with ExitStack() as files:
            summary.write(folder)
            files.callback(write_report, folder, summary)
            files.callback(summary.write, folder)
            tables = files.enter_context(closing(Tables(folder, watcher.job.models.behaviours)))
            pictures = files.enter_context(closing(Pictures(folder, watcher, render)))
            try:
                for result in watcher:
                    summary.add(result)
                    tables.add(result)
                    pictures.add(result)
                    for note in result.notes or [""]:
                        report(
                            Progress(
                                source.name,
                                result.frame.time,
                                watcher.reader.duration,
                                note and f"{source.name}: {note}",
                            )
                        )
                summary.complete = not watcher.reader.stopped
            except InputError as error:
                summary.fault = str(error)
    except OSError as error:
        summary.complete = False
        summary.fault = f"{folder}: {error.strerror}; the results so far are kept"
    report(Progress(source.name, 1, 1))
    return summary
