"""Finds the text encoder's two files: in a folder that the user names, or on the model hub."""

import os
import sys
from pathlib import Path
from typing import Any

from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.core.progress import Progress, Report

FOLDER_VARIABLE = "SITEWATCH_TEXT_ENCODER"
MODEL = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
WEIGHTS_BYTES = 812_672_320
FETCHING = f"Fetching the text encoder ({WEIGHTS_BYTES / 1e6:.0f} MB)"
HUB_TIMEOUT = 10.0
WHAT_TO_FETCH = (
    f"fetch {WEIGHTS} ({WEIGHTS_BYTES / 1e6:.0f} MB) and {TOKENIZER} from https://huggingface.co/{MODEL}/tree/{REVISION}"
    f" on any machine, put them in one folder here, and set {FOLDER_VARIABLE} to that folder"
)


class TextEncoderMissing(SitewatchError):
    """The text encoder is not on this machine, and the hub does not give it."""


def local_folder() -> Path | None:
    """Gives the folder that holds both files, or None if they have yet to be fetched. It never uses the network."""
    if named := os.environ.get(FOLDER_VARIABLE):
        folder = Path(named).expanduser()
        for name in (WEIGHTS, TOKENIZER):
            if not (folder / name).is_file():
                raise SettingsError(f"{FOLDER_VARIABLE}: {folder} has no {name}; {WHAT_TO_FETCH}")
        return folder
    weights, tokenizer = (
        _hub().try_to_load_from_cache(MODEL, name, revision=REVISION) for name in (WEIGHTS, TOKENIZER)
    )
    return Path(weights).parent if isinstance(weights, str) and isinstance(tokenizer, str) else None


def fetch(report: Report) -> Path:
    """Downloads both files into the hub's cache, with a progress bar on standard error, and gives their folder."""
    hub = _hub()
    try:
        # A download would try again for minutes where there is no network, so one question goes first.
        hub.get_hf_file_metadata(hub.hf_hub_url(MODEL, TOKENIZER, revision=REVISION), token=False, timeout=HUB_TIMEOUT)
        for name in (TOKENIZER, WEIGHTS):
            path = hub.hf_hub_download(MODEL, name, revision=REVISION, token=False, tqdm_class=_bar(name, report))
    except Exception as error:  # The hub passes on the errors of its HTTP client, which changes between releases.
        reason = str(error).partition("\n")[0][:120] or type(error).__name__
        raise TextEncoderMissing(
            f"your own words need SigLIP's text encoder, which could not be fetched ({reason}); {WHAT_TO_FETCH}"
        ) from None
    return Path(path).parent


def _bar(name: str, report: Report) -> type:
    """Makes the class of progress bar for one file. Only the weights take long enough to be shown."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            seconds_between_lines = 0.2 if sys.stderr.isatty() else 30
            shown = {"desc": FETCHING, "disable": name != WEIGHTS, "mininterval": seconds_between_lines}
            super().__init__(**(options | shown))

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if name == WEIGHTS:
                report(Progress(FETCHING, self.n, WEIGHTS_BYTES))

    return Bar


def _hub() -> Any:
    import huggingface_hub
    from huggingface_hub import constants

    # These are set here, since the hub reads its variables only once, and the caller may have imported it already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True  # That transport is a program of its own, with its own reports.
    return huggingface_hub
