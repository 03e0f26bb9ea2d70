"""Fights caught and calm clips raised, on fights/val. Each clip is played forwards, backwards and forwards again."""

import numpy as np
from harness import watched_with
from versions import folder_in

from sitewatch.cli.terminal import table
from sitewatch.evaluation.metrics.roc import Roc

TO_AND_FRO = "split=3[first][second][third];[second]reverse[back];[first][back][third]concat=n=3"

raised, scores = {}, {}
for label in ("fight", "calm"):
    raised[label], scores[label] = [], []
    for run in watched_with([{"kind": "fight"}], folder_in("to-and-fro", f"fights/val/{label}", TO_AND_FRO)):
        raised[label].append(bool(run.events))
        readings = (reading for scene in run.scenes() for reading in scene.signal("fight").readings)
        scores[label].append(max((reading.score for reading in readings), default=0))

right = [*raised["fight"], *np.logical_not(raised["calm"])]
table(
    ("fights/val", "value"),
    [
        (f"fights caught, of {len(raised['fight'])}", sum(raised["fight"])),
        (f"calm clips raised, of {len(raised['calm'])}", sum(raised["calm"])),
        ("accuracy", 100 * np.mean(right)),
        ("AUC of a clip's highest score", 100 * Roc.of(np.array(scores["fight"]), np.array(scores["calm"])).area),
    ],
)
