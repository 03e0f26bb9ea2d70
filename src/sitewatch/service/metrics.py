"""Figures for Prometheus."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from sitewatch.service.messages import Status

LAG_BUCKETS = (0.05, 0.1, 0.15, 0.25, 0.5, 0.75, 1, 2, 5)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(name, about, labels, namespace="sitewatch", registry=registry)

        def counter(name: str, about: str) -> Counter:
            return Counter(name, about, ["camera"], namespace="sitewatch", registry=registry)

        self._up = gauge("camera_up", "1 while the camera is watched and can see.", "camera")
        self._degraded = gauge("camera_degraded", "How many causes keep the camera's rules from working.", "camera")
        self._people = gauge("people", "People in view.", "camera")
        self._dropped = counter(
            "frames_dropped", "Frames that were due for analysis, and were overtaken by newer ones."
        )
        self._shed = counter("frames_hurried", "Analysed frames on which the detector was skipped, to catch up.")
        self._crashes = counter("worker_crashes", "Times that the camera's worker had to be started again.")
        about = "From when a frame was due to arrive until it was analysed. The count is that of analysed frames."
        self._lag = Histogram("sitewatch_lag_seconds", about, ["camera"], buckets=LAG_BUCKETS, registry=registry)
        self._waiting = gauge("notifications_waiting", "Notifications that the receiver has not yet taken.", "receiver")
        self._evidence = gauge("evidence_bytes", "The size of all pictures and clips.")
        self._free = gauge("disk_free_bytes", "Room left on the data folder's disk.")
        self._problems = gauge("problems", "How many problems the review page is showing.")

    def text(self, waiting: Mapping[str, int], evidence_bytes: int, folder: Path, problems: int) -> bytes:
        """Gives the cameras' figures with these of the whole service. `waiting` counts notifications by receiver."""
        self._waiting.clear()
        for receiver, count in waiting.items():
            self._waiting.labels(receiver).set(count)
        self._evidence.set(evidence_bytes)
        self._free.set(shutil.disk_usage(folder).free)
        self._problems.set(problems)
        return generate_latest(self._registry)

    def forget(self, camera: str) -> None:
        """A camera that was removed is not one that is down."""
        for gauge in (self._up, self._degraded, self._people):
            gauge.labels(camera)
            gauge.remove(camera)

    def observe(self, camera: str, status: Status) -> None:
        self._up.labels(camera).set(status.state == "watching")
        self._degraded.labels(camera).set(len(status.degraded))
        self._people.labels(camera).set(status.people)
        self._dropped.labels(camera).inc(status.dropped)
        self._crashes.labels(camera).inc(status.state == "crashed")
        self._shed.labels(camera).inc(status.shed)
        if status.lag is not None:
            self._lag.labels(camera).observe(status.lag)
