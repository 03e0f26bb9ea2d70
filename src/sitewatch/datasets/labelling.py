"""Pre-labelling pictures and video frames with a model, beside the boxes that a person has drawn."""

import itertools
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import as_box, size_of
from sitewatch.core.detections import Detections
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.frame import Frame
from sitewatch.core.progress import Progress, Report
from sitewatch.core.sample import Dataset, Label, Sample
from sitewatch.datasets.formats.collector import written
from sitewatch.datasets.formats.csv import write_csv_labels
from sitewatch.datasets.formats.voc import write_voc
from sitewatch.datasets.merging import Disagreement, merge
from sitewatch.files.atomic import FreeNames
from sitewatch.files.images import IMAGE_SUFFIXES, files_under, jpeg, read_image
from sitewatch.files.tables import EXCEL_UTF8, csv_line
from sitewatch.inference.appearance import load_appearance
from sitewatch.inference.named_detector import NamedDetector
from sitewatch.inference.ultralytics import PERSON_NAMES
from sitewatch.system.rate_limiter import RateLimiter
from sitewatch.tracking.settings import TRACKERS
from sitewatch.tracking.tracker import Tracker
from sitewatch.video.reader import Reader
from sitewatch.video.source import VIDEO_SUFFIXES, Source, find_sources

TRACKING_SECONDS = 0.2
"""People are followed this often, however seldom a frame is kept."""


def pictures_and_videos(inputs: Sequence[Path]) -> list[Path]:
    """An empty folder stays in the list, to be reported as any other bad input is."""
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    return [path for given in inputs for path in (given.is_dir() and files_under(given, suffixes)) or [given]]


class Labelling:
    def __init__(
        self, detector: NamedDetector, classes: Sequence[str], min_score: float | None, drawn: Dataset | None, out: Path
    ) -> None:
        """Only these `classes` of the model's are kept, if any are named. `drawn` are a person's labels."""
        if unknown := set(classes) - set(detector.classes):
            raise SettingsError(
                f"{detector.name} has no class {min(unknown)}; it has {', '.join(detector.classes[:80])}"
            )
        self._detector = detector
        self._out = out
        self._classes = list(classes or detector.classes)
        levels = [min_score or threshold for threshold in detector.thresholds]
        self._least = np.where(np.isin(detector.classes, self._classes), levels, np.inf)
        self._is_person = np.array([name.lower() in PERSON_NAMES for name in detector.classes])

        # A box that still bears a model's score is an earlier guess, not a person's work.
        samples = drawn.samples if drawn else []
        self._unmet = {
            each.image.resolve(): [label for label in each.labels if label.score is None] for each in samples
        }
        self._by_stem = {path.stem: path for path in self._unmet}
        self._spelling = {name.casefold(): name for name in (drawn.classes if drawn else ())}
        used = (label.id for labels in self._unmet.values() for label in labels if label.id)
        self._ids = itertools.count(max(used, default=0) + 1)
        self._stems = FreeNames()
        self.samples: list[Sample] = []
        self.doubts: list[tuple[str, Disagreement]] = []
        (out / "images").mkdir(parents=True, exist_ok=True)

    @property
    def unmet(self) -> int:
        """How many of the person's pictures were not among those given."""
        return len(self._unmet)

    def add(self, path: Path, every: float, report: Report) -> None:
        """Labels a picture, or a frame of a video `every` so many seconds."""
        if path.suffix.lower() in IMAGE_SUFFIXES:
            self._add_picture(path)
        else:
            self._add_video(find_sources(path)[0], every, report)

    def _add_picture(self, path: Path) -> None:
        image = read_image(path)
        found = self._found(image)
        labels = self._labels(found, [next(self._ids) if self._is_person[index] else None for index in found.classes])
        target = self._place(path.stem, path.suffix)
        shutil.copyfile(path, target)
        self._keep(path.resolve(), Sample(target, size_of(image), labels))

    def _add_video(self, source: Source, every: float, report: Report) -> None:
        appearance = load_appearance(None)
        following = RateLimiter(TRACKING_SECONDS)
        keeping = RateLimiter(every)
        # Every box that is kept needs its id at once, so a track is confirmed by its first.
        settings = replace(TRACKERS["default"], new_track_margin=0, min_hits=1)
        tracker = Tracker(settings, float(self._least.min()), appearance.same_person, self._ids)
        with Reader(source) as reader:
            if reader.live:
                raise InputError(f"{source.shown}: record it first, and label the recording")
            for frame in reader.recording():
                keep = keeping.due(frame.time, exact=True)
                if following.due(frame.time) or keep:
                    found = self._found(frame.image)
                    people = found[self._is_person[found.classes]]
                    sightings = tracker.update(frame.time, people, appearance.embed(frame.image, people.boxes))
                    if keep:
                        self._add_frame(source, frame, found, {track.box: track.id for _, track in sightings})
                    report(Progress(source.name, frame.time, reader.duration))

    def write(self) -> None:
        classes = tuple(dict.fromkeys(label.name for sample in self.samples for label in sample.labels))
        for write in (write_voc, write_csv_labels):
            write(Dataset(classes, self.samples), self._out)
        rows = [
            [name, each.reason, each.label.name, *written(each.label.box), each.label.score]
            for name, each in self.doubts
        ]
        lines = [csv_line(["picture", "disagreement", "class", "x1", "y1", "x2", "y2", "score"]), *map(csv_line, rows)]
        (self._out / "review.csv").write_text(EXCEL_UTF8 + "".join(lines), encoding="utf-8", errors="replace")

    def _found(self, image: np.ndarray) -> Detections:
        found = self._detector.detect(image, float(self._least.min()))
        return found[found.scores >= self._least[found.classes]].suppressed()

    def _labels(self, found: Detections, ids: Sequence[int | None]) -> list[Label]:
        names = [self._detector.classes[index] for index in found.classes]
        return [
            Label(
                self._spelling.get(name.casefold(), name),
                as_box(box.round()),
                id=track_id,
                score=round(float(score), 3),
            )
            for name, box, score, track_id in zip(names, found.boxes, found.scores, ids, strict=True)
        ]

    def _add_frame(self, source: Source, frame: Frame, found: Detections, ids: dict[tuple[float, ...], int]) -> None:
        target = self._place(f"{source.name}-frame-{frame.index:06}", ".jpg")
        target.write_bytes(jpeg(frame.image))
        labels = self._labels(found, [ids.get(as_box(box)) for box in found.boxes])
        self._keep(self._by_stem.get(target.stem), Sample(target, frame.size, labels))

    def _place(self, stem: str, suffix: str) -> Path:
        return self._out / "images" / (self._stems.take(stem) + suffix)

    def _keep(self, original: Path | None, sample: Sample) -> None:
        if original in self._unmet:
            merged, doubts = merge(self._unmet.pop(original), sample.labels, self._classes)
            needs_id = [label.id is None and label.name.lower() in PERSON_NAMES for label in merged]
            merged = [
                replace(each, id=next(self._ids)) if need else each for each, need in zip(merged, needs_id, strict=True)
            ]
            sample = replace(sample, labels=merged)
            self.doubts += [(sample.image.name, doubt) for doubt in doubts]
        self.samples.append(sample)
