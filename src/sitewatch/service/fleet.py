"""The supervisors of all the live cameras, which are started, changed and stopped as the settings require."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial

from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.handle import Launch
from sitewatch.service.messages import Status, WorkerConfig
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import cameras
from sitewatch.store.database import Store


class Fleet:
    def __init__(
        self, store: Store, launch: Launch, observe: Callable[[str, Status], None], forget: Callable[[str], None]
    ) -> None:
        """`observe` gets each status of each camera, and `forget` the name of one whose supervisor has been stopped."""
        self.supervisors: Mapping[int, Supervisor] = {}
        """By the id of the camera's row. It is replaced whole, so any thread may walk through it."""
        self._store = store
        self._launch = launch
        self._observe = observe
        self._forget = forget
        self._writer = DatabaseWriter()

    @property
    def problems(self) -> list[str]:
        found = self._writer.problem, *(each.status.problem for each in self.supervisors.values())
        return [problem for problem in found if problem]

    @property
    def watched(self) -> list[int]:
        """The cameras whose workers are running."""
        return [each.id for each in self.supervisors.values() if each.running]

    def update(self, configs: Mapping[int, WorkerConfig], unwatched_since: Mapping[int, datetime | None]) -> None:
        """Runs exactly these cameras. A worker is started again only if what it captures has changed."""
        running = dict(self.supervisors)
        outdated = [
            running.pop(key)
            for key, each in self.supervisors.items()
            if key not in configs or configs[key].capture != each.config.capture
        ]
        _stop_all(outdated)
        for supervisor in outdated:
            self._forget(supervisor.config.camera.id)
        for key, config in configs.items():
            if key not in running:
                running[key] = Supervisor(
                    key, unwatched_since.get(key), config, self._store, self._writer, self._observe, self._launch
                )
                running[key].start()
            elif running[key].config != config:
                running[key].reconfigure(config)
        self.supervisors = {key: running[key] for key in configs}

    def stop(self) -> None:
        self._writer.submit(partial(cameras.mark_watched, self._store, self.watched))
        _stop_all(list(self.supervisors.values()))
        self._writer.finish(timeout=5)


def _stop_all(supervisors: Sequence[Supervisor]) -> None:
    for supervisor in supervisors:
        supervisor.stop()
    for supervisor in supervisors:
        supervisor.join()
