import numpy as np
import pytest

from sitewatch import assets
from sitewatch.core.errors import SettingsError
from sitewatch.inference import cache
from sitewatch.inference.model_file import ModelFile

PIXELS = np.random.default_rng(0).integers(0, 256, (2, 64, 32, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "sitewatch/models"


def embeddings():
    return ModelFile(assets.APPEARANCE).compile((-1, 64, 32))(PIXELS)


def test_a_second_start_reads_no_graph_and_gives_the_same(monkeypatch):
    first = embeddings()
    monkeypatch.setattr(ModelFile, "_graph", None)
    assert np.array_equal(embeddings(), first)


def test_a_damaged_or_unwritable_cache_changes_nothing(folder, monkeypatch):
    first = embeddings()
    for entry in folder.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert np.array_equal(embeddings(), first)
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))
    assert np.array_equal(embeddings(), first)


def test_a_model_in_use_outlives_an_upgrade_and_is_never_mixed_with_what_overwrites_it(tmp_path):
    path, new = tmp_path / "model.onnx", assets.PEOPLE_INT8.read_bytes()
    path.write_bytes(assets.APPEARANCE.read_bytes())
    replaced = ModelFile(path)
    path.unlink()
    path.write_bytes(assets.APPEARANCE.read_bytes())
    overwritten = ModelFile(path)
    path.write_bytes(new)
    with pytest.raises(SettingsError, match="overwritten while in use"):
        overwritten.compile((-1, 64, 32))
    assert np.array_equal(replaced.compile((-1, 64, 32))(PIXELS), embeddings())


def test_the_cache_keeps_to_its_size(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    for key in range(5):
        cache.write(key, bytes(100))
    assert len(list(folder.iterdir())) == 2
