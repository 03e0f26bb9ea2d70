"""The truth about videos: episodes, abnormal frames, and where in those frames."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from sitewatch.core.boxes import Box
from sitewatch.files.tables import read_table


@dataclass(frozen=True)
class TrueEpisode:
    source: str
    kind: str
    start: float
    end: float


def read_episodes(path: Path) -> list[TrueEpisode]:
    episodes = []
    for row in read_table(path, ("source", "kind", "start", "end")):
        if row.seconds("end") < row.seconds("start"):
            raise row.fault("end", "after the start")
        episodes.append(
            TrueEpisode(row.text("source"), row.text("kind").lower(), row.seconds("start"), row.seconds("end"))
        )
    return list(dict.fromkeys(episodes))


def read_abnormal_frames(path: Path) -> dict[str, dict[int, bool]]:
    """Reads whether each frame is abnormal, by clip and then by frame from 0."""
    clips: dict[str, dict[int, bool]] = defaultdict(dict)
    for row in read_table(path, ("clip", "frame", "abnormal")):
        if clips[row.text("clip")].setdefault(row.count("frame"), row.flag("abnormal")) != row.flag("abnormal"):
            raise row.fault("abnormal", "what an earlier line says of this frame")
    return dict(clips)


def read_regions(path: Path) -> dict[tuple[str, int], list[Box]]:
    """Reads the true regions, by clip and frame."""
    regions = defaultdict(list)
    for row in read_table(path, ("clip", "frame", "x", "y", "width", "height")):
        x, y, width, height = (row.number(column) for column in ("x", "y", "width", "height"))
        regions[row.text("clip"), row.count("frame")].append((x, y, x + width, y + height))
    return dict(regions)
