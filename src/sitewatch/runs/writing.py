"""Runs a pipeline over one recording, and writes a folder of results for each of its files."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.result import FrameResult
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.runs.people import PeopleWriter
from sitewatch.runs.pictures import PictureWriter
from sitewatch.runs.preroll import LONGEST_CLIP
from sitewatch.runs.report import write_report
from sitewatch.runs.splitting import on_the_clock_of, part_at
from sitewatch.runs.summary import Summary
from sitewatch.runs.tables import TableWriter, write_totals
from sitewatch.video.joining import JoinedReader, Part


class RunWriter:
    """Writes all the files of one source's folder."""

    def __init__(self, part: Part, pipeline: CameraPipeline, folder: Path, render: bool) -> None:
        self.part = part
        self.folder = folder
        self.summary = Summary(part.reader, pipeline)
        self._pipeline = pipeline
        self._render = render
        self._files = ExitStack()

    def open(self) -> None:
        camera = self._pipeline.camera
        self.summary.write(self.folder)
        self._files.callback(write_report, self.folder, self.summary)
        self._files.callback(self.summary.write, self.folder)
        self._people = self._files.enter_context(closing(PeopleWriter(self.folder)))
        self._tables = self._files.enter_context(closing(TableWriter(self.folder, self._pipeline.scored_of_people)))
        pictures = PictureWriter(self.folder, camera, self._render, self.part.reader.live)
        self._pictures = self._files.enter_context(closing(pictures))
        if any(self._pipeline.kinds[rule.kind].counted_by_hour for rule in camera.rules):
            write_totals(self.folder, self.summary.totals)

    def add(self, result: FrameResult) -> None:
        self.summary.add_frame(result)
        self._tables.add_frame(result)
        self._people.add(result)
        self._add_events(result)

    def follow(self, result: FrameResult) -> bool:
        """Takes in a result from a later file, and says whether it needs more for the events that began in its own."""
        if result.scene.time > self.summary.seconds + LONGEST_CLIP:
            self._pictures.stop_rendering()
        self._add_events(result)
        return bool(result.ongoing or result.unraised_starts or self._pictures.has_open_clips)

    def close(self, complete: bool = False) -> None:
        self.summary.fault = self.summary.fault or self.part.fault
        self.summary.complete |= complete and not self.summary.fault
        self._files.close()

    def _add_events(self, result: FrameResult) -> None:
        for event in result.ended:
            self.summary.add_event(event, result.scene)
            self._tables.add_event(event)
        self._pictures.add(result)
        if any(self._pipeline.is_counted(event) for event in result.ended):
            write_totals(self.folder, self.summary.totals)


def write_recording(
    reader: JoinedReader,
    pipeline: CameraPipeline,
    claim: Callable[[str], Path],
    render: bool,
    report: Report = unreported,
) -> list[RunWriter]:
    """`claim` gives the folder for a source's name. A fault ends up in a summary, and what came before it is kept."""
    writers: list[RunWriter] = []
    following: list[RunWriter] = []

    def begin_up_to(part: Part) -> RunWriter:
        while not writers or writers[-1].part is not part:
            following.extend(writers[-1:])
            next_part = reader.parts[len(writers)]
            writers.append(RunWriter(next_part, pipeline, claim(next_part.reader.source.name), render))
            writers[-1].open()
        return writers[-1]

    def close_all() -> None:
        with ExitStack() as each_one:  # One that fails does not keep the others open.
            for writer in (*following, *writers[-1:]):
                each_one.callback(writer.close)

    name = reader.parts[0].reader.source.name
    try:
        with ExitStack() as cleaning:
            cleaning.callback(close_all)
            begin_up_to(reader.parts[0])
            for result in pipeline.run(reader, recording=not reader.live, all_pictures=render):
                current = begin_up_to(part_at(reader.parts, result.scene.time))
                current.add(on_the_clock_of(current.part, result, reader.parts, only_its_own=True))
                for writer in list(following):
                    if not writer.follow(on_the_clock_of(writer.part, result, reader.parts, only_its_own=True)):
                        following.remove(writer)
                        writer.close(complete=True)
                for note in result.notes or [""]:
                    about = current.part.reader.source.name
                    report(Progress(name, result.scene.time, reader.duration, note and f"{about}: {note}"))
            if not (stopped := reader.parts[0].reader.stopped):
                begin_up_to(reader.parts[-1])  # The last files may have had no frames.
            for writer in (*following, writers[-1]):
                writer.close(complete=writer is not writers[-1] or not stopped)
    except OSError as error:
        if not writers:
            raise
        writers[-1].summary.complete = False
        writers[-1].summary.fault = f"{writers[-1].folder}: {error.strerror}; the results so far are kept"
    report(Progress(name, 1, 1))
    return writers
