import json
import os
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from footage import NOISE_SEED, demo_frames, with_noise, write_video
from programs import Postgres

from sitewatch.cli import main
from sitewatch.inference.model_file import CompiledNetwork
from sitewatch.inference.text_encoder import load_text_encoder
from sitewatch.inference.text_encoder_files import TextEncoderMissing
from sitewatch.store.database import Store
from sitewatch.system.machine import cache_home

os.environ["OMP_NUM_THREADS"] = "1"  # The tests run in several processes, which already fill the cores.
os.environ.setdefault("HF_HOME", str(cache_home() / "huggingface"))  # Every checkout shares one text encoder.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / ".pytest_cache")

DATA = Path(os.environ.get("SITEWATCH_DATA", Path(__file__).resolve().parents[2] / "shared/data"))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the real data is absent; set SITEWATCH_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def text_encoder():
    """The real one. The hub's cache is locked while it is filled, so tests in several processes fetch it once."""
    try:
        return load_text_encoder()
    except TextEncoderMissing as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module", autouse=True)
def noise_in_every_network(request):
    """Only in this process, so not where its results are compared with those of another, nor with torch's."""
    with pytest.MonkeyPatch.context() as patch:
        if NOISE_SEED and request.path.stem not in ("test_cluster", "test_runs", "test_torch_backend"):
            run = CompiledNetwork.__call__
            patch.setattr(CompiledNetwork, "__call__", lambda network, pixels: run(network, with_noise(pixels)))
        yield


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capfd, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["sitewatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return Ran(leaving.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def street():
    """The first frames of the demo clip: people walking, ten frames a second."""
    return demo_frames(20)


@pytest.fixture(scope="session")
def street_clip(street, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clips") / "street.mp4", street, options={"movflags": "faststart"})


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with closing(Store.open(tmp_path / "sitewatch-data", url)) as opened:
        yield opened
