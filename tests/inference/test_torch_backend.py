"""The GPU's way of running the shipped files, on whatever device there is."""

import numpy as np
import pytest
import torch

from sitewatch.core.boxes import iou
from sitewatch.core.crops import cut
from sitewatch.inference.appearance import load_appearance
from sitewatch.inference.model_file import ModelFile, OpenVinoDevice
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.inference.torch_backend import TorchBackend


def test_torch_in_half_precision_sees_what_openvino_sees(street):
    backend, image = TorchBackend("cuda" if torch.cuda.is_available() else "cpu"), street[10][120:376, 200:584]
    ours, theirs = (ModelPool(ModelChoice(second_look=False, backend=each), video=False) for each in (None, backend))
    people, same = (models.people.detect(image, 0.5) for models in (ours, theirs))
    assert len(people) > 0
    assert iou(people.boxes, same.boxes).max(1).min() > 0.9

    crops = [cut(image, people.boxes[0]), image]
    first, second = (
        np.array([[*each.scores.values()] for each in models.behaviours.screen(crops)]) for models in (ours, theirs)
    )
    assert second == pytest.approx(first, abs=0.05)
    first, second = (load_appearance(None, each).embed(image, people.boxes) for each in (None, backend))
    assert (first * second).sum(1).min() > 0.98


def test_a_device_of_openvino_takes_the_networks_and_sees_the_same(street, monkeypatch, tmp_path):
    """The CPU stands in for the GPU, by the GPU's way of compiling."""
    image = street[10][120:376, 200:584]
    people = ModelPool(ModelChoice(second_look=False), video=False).people.detect(image, 0.5)
    monkeypatch.setattr(ModelFile, "device", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    models = ModelPool(ModelChoice(second_look=False, backend=OpenVinoDevice("CPU")), video=False)
    assert iou(people.boxes, models.people.detect(image, 0.5).boxes).max(1).min() > 0.9
    assert list((tmp_path / "sitewatch/devices").iterdir())


@pytest.mark.parametrize(
    ("device", "cause"),
    [("cuda:99", "has no device cuda:99"), ("gpu:99", "finds no GPU.99 here"), ("tpu", "gpu:N, cuda or cuda:N")],
)
def test_a_device_that_is_not_there_is_refused(cli, street_clip, device, cause):
    ran = cli("watch", street_clip, "--device", device)
    assert (ran.status, cause in ran.err) == (2, True)
