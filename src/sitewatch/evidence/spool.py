"""Migrates the spools that version 0.1.0 left when it was killed: raw H.264, with a line of JSON for each frame."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import av

from sitewatch.core.footage import ClipIndex
from sitewatch.evidence.journal import spool_folder
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.video.writer import copy_packets


def migrate_spools(store: Store) -> None:
    """Gives each its event's clip. One that meets a full disk waits for the next start."""
    for lines in spool_folder(store).glob("*.jsonl"):
        with suppress(OSError):
            if event := events.by_key(store, lines.stem):
                with suppress(av.InvalidDataError, av.EOFError, FileNotFoundError, IndexError):
                    EvidenceFiles(store, event).add_clip(partial(_write_clip, lines))
            lines.with_suffix(".h264").unlink(missing_ok=True)
            lines.unlink()


def _write_clip(lines: Path, clip: Path) -> ClipIndex:
    rows = []
    with suppress(ValueError):  # The last line may be cut off.
        for line in lines.read_text().splitlines():
            rows.append(json.loads(line))
    unprobed = {"probesize": "32", "fpsprobesize": "0"}  # The frames' times are known.
    with av.open(f"file:{lines.with_suffix('.h264')}", format="h264", options=unprobed) as source:
        packets = (packet for packet in source.demux(video=0) if packet.size)
        times = copy_packets(source.streams.video[0], zip(packets, (row[0] for row in rows), strict=False), clip)
    return ClipIndex(
        datetime.fromtimestamp(rows[0][1], UTC),
        [round(time - times[0], 3) for time in times],
        [people for _, _, people in rows[: len(times)]],
    )
