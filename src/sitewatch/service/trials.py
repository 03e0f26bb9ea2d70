"""Tries a camera, in a process of its own, since a decoder may crash or wait for ever."""

from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from multiprocessing.connection import Connection

from sitewatch.config.camera import CameraConfig
from sitewatch.core.boxes import Size
from sitewatch.core.errors import SitewatchError
from sitewatch.drawing.overlay import shown_size
from sitewatch.files.images import jpeg
from sitewatch.service.processes import end_process, start_process
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import Source

TRIAL_SECONDS = 25.0
_PLAIN_CAUSES = {
    "401": "it refuses the user name or password",
    "403": "it refuses this user",
    "404": "it answers, but has no stream at that path",
    "Connection refused": "nothing listens at that address and port",
    "No route to host": "no device answers at that address",
    "Input/output error": "it cannot be reached; check the host's name",
}


@dataclass(frozen=True)
class Trial:
    fault: str | None = None
    size: Size | None = None
    codec: str | None = None
    fps: float | None = None
    picture: bytes | None = field(default=None, repr=False)
    """A JPEG, upright and masked."""

    def __str__(self) -> str:
        return self.fault or "{}x{}".format(*self.size or ()) + f", {self.codec}, {self.fps:.3g} frames a second"


def try_camera(source: Source, camera: CameraConfig) -> Trial:
    process, pipe = start_process(_try, source, camera)
    try:
        with suppress(EOFError, OSError):
            return pipe.recv() if pipe.poll(TRIAL_SECONDS) else Trial(f"it sent no picture in {TRIAL_SECONDS:g} s")
        return Trial("its video cannot be decoded")
    finally:
        end_process(process, pipe)


def _try(source: Source, camera: CameraConfig, pipe: Connection) -> None:
    try:
        with closing(Decoder(source)) as decoder:
            (frame,) = map(camera.as_seen, islice(decoder.frames(), 1))
            pipe.send(Trial(None, frame.size, decoder.codec, decoder.rate, jpeg(shown_size(frame.image))))
    except SitewatchError as error:
        cause = str(error).removeprefix(f"{source.shown}: ")
        pipe.send(Trial(next((plain for sign, plain in _PLAIN_CAUSES.items() if sign in cause), cause)))
