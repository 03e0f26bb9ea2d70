"""Has a model label the pictures and videos of a recipe's source."""

import hashlib
import shutil
from pathlib import Path

from sitewatch.core.progress import unreported
from sitewatch.datasets.labelling import Labelling, pictures_and_videos
from sitewatch.inference.hub_detector import load_hub_detector
from sitewatch.system.machine import cache_home

MIN_SCORE = 0.3
TRUSTED_SCORE = 0.9
"""A box with a score between the two is ignored, so it is neither a target nor background."""
FRAME_INTERVAL = 1.0


def labelled_by(model: str, folder: Path, classes: list[str]) -> Path:
    """Gives a folder of VOC labels with their pictures. It is made once, and kept in the user's cache."""
    paths = pictures_and_videos([folder])
    identity = model, classes, [(path.name, path.stat().st_size) for path in paths]
    out = cache_home() / "sitewatch/labels" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    if not out.exists():
        shutil.rmtree(partial := out.with_suffix(".partial"), ignore_errors=True)
        labelling = Labelling(load_hub_detector(model), classes, MIN_SCORE, None, partial)
        for path in paths:
            labelling.add(path, FRAME_INTERVAL, unreported)
        labelling.write()
        partial.rename(out)
    return out
