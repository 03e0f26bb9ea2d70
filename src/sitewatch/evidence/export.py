"""Events as a zip that can be handed over."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import IO

import av
import numpy as np

from sitewatch.core.errors import InputError
from sitewatch.evidence.blur import HeadFinder, blurred
from sitewatch.evidence.clips import StoredClip, Stretch, clip_of
from sitewatch.evidence.manifest import write_zip
from sitewatch.files.images import jpeg, read_image
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import public_event
from sitewatch.store.schema import StoredEvent, now
from sitewatch.video.writer import VideoWriter

EXPORT_VERSION = 1
BLUR_NOTICE = "The head of each person that was detected is blurred. A person who was missed is not blurred."
BLUR_OFFSETS = np.array([-0.5, -0.25, 0, 0.2, 0.4])
"""A frame is also blurred where people were this many seconds away, which covers a brief miss."""


def export_events(
    store: Store, events: Sequence[StoredEvent], account: str, blur: HeadFinder | None, out: IO[bytes]
) -> str:
    """Writes the events as a zip, and returns the SHA-256 of its manifest. With `blur`, heads are blurred."""

    def files() -> Iterator[tuple[str, bytes | Path]]:
        about = {"version": EXPORT_VERSION, "sitewatch": version("sitewatch"), "by": account, "at": now().isoformat()}
        yield "export.json", json.dumps(about | {"blurred": bool(blur) and BLUR_NOTICE}, indent=2).encode()
        for event in events:
            evidence = EvidenceFiles(store, event)
            folder = f"event-{event.id}"
            yield f"{folder}/event.json", public_event(event).model_dump_json(indent=2).encode()
            for name, path in (("picture", evidence.picture), ("plain", evidence.plain)) if event.shot else ():
                yield f"{folder}/{name}.jpg", _blurred_picture(path, evidence, event, blur) if blur else path
            clip = clip_of(store, event)
            if clip and blur:
                with tempfile.TemporaryDirectory() as scratch:
                    yield f"{folder}/clip.mp4", _blurred_clip(clip, blur, Path(scratch, "clip.mp4"))
            elif clip:
                yield f"{folder}/clip.mp4", clip.clip()
            elif event.clip_start:
                raise FileNotFoundError

    try:
        return write_zip(out, files())
    except FileNotFoundError:
        raise InputError("some of this evidence was replaced or removed during the export; try again") from None


def _blurred_picture(path: Path, evidence: EvidenceFiles, event: StoredEvent, finder: HeadFinder) -> bytes:
    """Heads are found in the plain picture, since the marked one may be smaller and has boxes drawn over them."""
    plain = read_image(evidence.plain)
    image = read_image(path)
    return jpeg(blurred(image, finder.heads(plain, event.people) * image.shape[1] / plain.shape[1]))


def _blurred_clip(source: Stretch | StoredClip, finder: HeadFinder, out: Path) -> Path:
    with av.open(f"file:{source.clip()}") as clip:
        index = json.loads(source.index())
        stream = clip.streams.video[0]
        times = np.array(index["times"])
        with closing(VideoWriter(out, (stream.width, stream.height))) as writer:
            for frame, time in zip(clip.decode(stream), times, strict=False):
                near = np.unique(times.searchsorted(time + BLUR_OFFSETS).clip(max=len(times) - 1))
                people = [person for row in near for person in index["people"][row]]
                image = frame.to_ndarray(format="rgb24")
                writer.write(blurred(image, finder.heads(image, people)), time)
    return out
