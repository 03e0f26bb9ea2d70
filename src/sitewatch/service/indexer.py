"""Indexes the people in stored events and recordings, with spare time. No camera's frame loop has any part in it."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta

from sitewatch.core.errors import StoreError
from sitewatch.evidence.indexing import people_in_picture, people_in_segment, subjects_of
from sitewatch.evidence.late_masks import masks_missing_from
from sitewatch.retrieval.views import ViewChooser
from sitewatch.service.supervisor import Supervisor
from sitewatch.service.verifier_process import VerifierProcess
from sitewatch.store import cameras, people, segments
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles, require_room
from sitewatch.store.people_search import PeopleSearch
from sitewatch.store.schema import StoredEvent, milliseconds, now
from sitewatch.store.segments import Segment
from sitewatch.store.video_retention import GRACE_SECONDS

POLL_SECONDS = 3.0
REST_SECONDS = 0.1
"""Finding and storing the work is done at the service's own priority, so it must not fill a core."""
REFRESH_SECONDS = 300.0
"""The vectors in memory are brought up to date at every search, and at least this often."""
LINGER_SECONDS = 60.0
MOST_LAG = 1.0
"""While a camera has lately been this many seconds behind, there is no time to spare."""
ATTEMPTS = 3
"""A picture or a segment that fails this often is passed over, so that it does not hold up the rest."""
_LOG = logging.getLogger(__name__)


class Indexer:
    def __init__(self, store: Store, supervisors: Callable[[], Collection[Supervisor]]) -> None:
        self.search = PeopleSearch(store)
        self._store = store
        self._supervisors = supervisors
        self._process = VerifierProcess(in_spare_time=True)
        self._choosers: dict[str, ViewChooser] = defaultdict(ViewChooser)
        self._failures: Counter[object] = Counter()
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True, name="indexer").start()

    def stop(self) -> None:
        self._stopping.set()
        self._process.cancel()

    def waiting_since(self, among: Collection[str] | None) -> datetime | None:
        """Gives the time of the oldest recorded video that has yet to be indexed."""
        starts = [each.start for name, each in self._next_segments().items() if among is None or name in among]
        return datetime.fromtimestamp(min(starts) / 1000, UTC) if starts else None

    def _step(self) -> bool:
        """Indexes the newest event and the oldest segment that wait, and says whether there was either."""
        if event := people.next_unindexed_event(self._store):
            self._index_event(event)
        if waiting := self._next_segments():
            self._index_segment(*min(waiting.items(), key=lambda item: item[1]))
        return bool(event or waiting)

    def _run(self) -> None:
        refreshed_at = -REFRESH_SECONDS
        worked = False
        while not self._stopping.wait(REST_SECONDS if worked else POLL_SECONDS):
            worked = False
            try:
                if time.monotonic() - refreshed_at > REFRESH_SECONDS:
                    self.search.refresh()
                    refreshed_at = time.monotonic()
                require_room(self._store.folder)
                worked = self.has_time and self._step()
            except (StoreError, OSError):
                pass  # The service's chores report a failing database and a full disk.
            except Exception as error:
                if not self._stopping.is_set():
                    _LOG.warning("indexing people for search failed: %s", error)
                    self._stopping.wait(10 * POLL_SECONDS)
            self._process.close(unused_for=LINGER_SECONDS)
        self._process.close()

    @property
    def has_time(self) -> bool:
        """A low priority is not enough where the service has a quota of processor time, which all its parts share."""
        return not any(each.status.shed or (each.rate_and_lag()[1] or 0) > MOST_LAG for each in self._supervisors())

    def _index_event(self, event: StoredEvent) -> None:
        found = []
        if (subjects := subjects_of(event)) and self._may_try(event.key):
            picture = EvidenceFiles(self._store, event).plain
            found = self._process.run(people_in_picture, picture, event.peak or event.start, subjects)
        del self._failures[event.key]
        people.add_of_event(self._store, event, found)

    def _index_segment(self, camera: str, segment: Segment) -> None:
        found: list[people.NewPerson] = []
        chooser = self._choosers[camera]
        if self._may_try(segment):
            masks = masks_missing_from(self._store, camera, datetime.fromtimestamp(segment.start / 1000, UTC))
            found, chooser = self._process.run(people_in_segment, segment, chooser, masks)
        del self._failures[segment]
        people.add_of_segment(self._store, camera, segment, found)
        self._choosers[camera] = chooser

    def _may_try(self, work: object) -> bool:
        """Counts an attempt as a failure until it is known to have worked."""
        self._failures[work] += 1
        return self._failures[work] <= ATTEMPTS

    def _next_segments(self) -> Mapping[str, Segment]:
        """Gives, for each camera that records, its oldest whole segment that has yet to be indexed."""
        configs = (each.config.camera for each in self._supervisors())
        rolling = {camera.id: timedelta(hours=camera.record.hours) for camera in configs if camera.record}
        rows = cameras.known(self._store) if rolling else {}
        waiting = {}
        for name, length in rolling.items():
            done = rows[name].indexed_segment or 0
            if done > milliseconds(now()):  # The clock was put back.
                done = milliseconds(now() - timedelta(seconds=2 * GRACE_SECONDS))
            following = segments.after(self._store, name, max(done, milliseconds(now() - length)), 2)
            if len(following) > 1 or (
                following and time.time() - following[0].size_and_last_write()[1] > GRACE_SECONDS
            ):
                waiting[name] = following[0]
        return waiting
