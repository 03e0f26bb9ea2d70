"""A camera's worker, in this process and with its own networks."""

import queue
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
from footage import write_video
from scenes import LEFT, camera

from sitewatch.core.packets import Packet
from sitewatch.inference.pool import ModelChoice
from sitewatch.motion.flow import FlowMeter
from sitewatch.service.messages import WorkerConfig
from sitewatch.service.worker import _Worker
from sitewatch.store import segments
from sitewatch.store.database import Store
from sitewatch.video.packets import decoded
from sitewatch.video.source import find_sources


def test_a_mask_that_comes_during_the_analysis_of_a_frame_covers_all_that_is_stored_after(tmp_path, monkeypatch):
    (source,) = find_sources(write_video(tmp_path / "white.mp4", np.full((40, 72, 96, 3), 255, np.uint8)))
    yard = camera(rules=[{"kind": "loiter"}], record={"hours": 1})
    commands, stored_before, measure = queue.SimpleQueue(), [], FlowMeter.measure

    def stored():
        entries = (entry for segment in segments.all_of(store, yard.id) for entry in segment.entries())
        return [entry for entry in entries if isinstance(entry, Packet)]

    def interrupted(meter, frame):
        if not stored_before and stored():
            stored_before.extend(stored())
            commands.put(replace(config, camera=yard.model_copy(update={"masks": {"window": LEFT["left"]}})))
            time.sleep(0.5)  # The camera goes on sending.
        elif len(stored()) > len(stored_before) + 2:
            commands.put("stop")
        return measure(meter, frame)

    monkeypatch.setattr(FlowMeter, "measure", interrupted)
    with closing(Store.open(tmp_path / "data", None)) as store:
        config = WorkerConfig(source, yard, ModelChoice(second_look=False), {}, store.folder, store.url)
        _Worker(config, commands).run(lambda status: None)
        pictures = [picture.to_ndarray(format="rgb24") for picture, _, _ in decoded(stored())]
    shows = [picture[:, :40].max() > 40 for picture in pictures]
    assert shows == [True] * len(stored_before) + [False] * (len(shows) - len(stored_before))
    assert not shows[-1] and pictures[-1][:, 60:].min() > 200
