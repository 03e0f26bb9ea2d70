"""Loads the text encoder in the background, so that no request hangs while it is fetched."""

import threading
from concurrent.futures import Future, wait

from sitewatch.core.errors import SitewatchError
from sitewatch.core.progress import Progress
from sitewatch.inference.text_encoder import load_text_encoder
from sitewatch.inference.text_encoder_files import FETCHING, local_folder
from sitewatch.retrieval.ranking import plain_vector

PATIENCE_SECONDS = 3.0


class StillLoading(SitewatchError):
    """The text encoder is on its way, and the same request will work once it is there."""


class TextEncoderLoader:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loading: Future[None] | None = None
        self._progress = FETCHING

    def require(self) -> None:
        """Waits until it is ready, but for a download only briefly. After a failure, the next call tries again."""
        patience = None if local_folder() else PATIENCE_SECONDS
        with self._lock:
            if not (loading := self._loading):
                loading = self._loading = Future()
                threading.Thread(target=self._load, args=[loading], daemon=True, name="text encoder").start()
        if not wait([loading], patience).done:
            raise StillLoading(f"{self._progress}. It is needed once, for your own words; try again shortly")
        if error := loading.exception():
            with self._lock:
                self._loading = None if self._loading is loading else self._loading
            raise error

    def _load(self, loading: Future[None]) -> None:
        try:
            load_text_encoder(self._note)
            plain_vector()
            loading.set_result(None)
        except Exception as error:
            loading.set_exception(error)

    def _note(self, progress: Progress) -> None:
        self._progress = f"{progress.task}: {progress.done / (progress.total or 1):.0%}"
