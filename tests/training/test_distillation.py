"""Learning from a larger model, also on pictures and videos that have no labels."""

import numpy as np
import pytest
import torch
from footage import write_video
from shapes import write_recipe

from sitewatch.core.boxes import as_boxes
from sitewatch.core.errors import SettingsError
from sitewatch.inference.torch_weights import read_network
from sitewatch.networks.presets import PRESETS
from sitewatch.training.corpus import Truth, read_corpus
from sitewatch.training.loss import detection_loss
from sitewatch.training.recipe import LossSettings, read_recipe
from sitewatch.training.run import Run

CPU = torch.device("cpu")


def test_on_an_unlabelled_picture_the_loss_leads_to_the_guides_scores_and_boxes():
    network = PRESETS["yolov5-n"].build(1)
    guide = [torch.full((1, 64 // stride, 64 // stride, 3, 6), -9.0) for stride in network.strides]
    guide[0][0, 3, 4, 1] = torch.tensor([0.5, -0.5, 0.3, 0.6, 1.0, 0.0])
    levels = [torch.zeros_like(level, requires_grad=True) for level in guide]
    unknown = Truth(as_boxes([]), np.zeros(0, int), np.zeros(0, bool), np.array([False]), np.array([np.nan]))
    optimiser = torch.optim.Adam(levels, 0.05)
    for _ in range(200):
        optimiser.zero_grad()
        sum(detection_loss(network, levels, [unknown], LossSettings(), guide=guide).values()).backward()
        optimiser.step()
    assert levels[0][0, 3, 4, 1, :5].tolist() == pytest.approx([0.5, -0.5, 0.3, 0.6, 1.0], abs=0.1)
    assert sum(int((level[..., 4] > -2).sum()) for level in levels) == 1


def test_a_run_distils_from_a_video_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    schedule = {"epochs": 1, "epoch_size": 8, "batch": 4}
    Run(read_recipe(write_recipe(tmp_path, schedule=schedule)), tmp_path / "large", CPU).train()
    (tmp_path / "footage").mkdir()
    write_video(tmp_path / "footage/yard.mp4", [np.full((64, 96, 3), 90, np.uint8)] * 25)
    train = [{"labels": "data.yaml"}, {"labels": "footage", "unlabelled": True}]
    with pytest.raises(SettingsError, match="needs distil_from"):
        read_recipe(write_recipe(tmp_path, train=train))

    recipe = read_recipe(write_recipe(tmp_path, schedule=schedule, train=train, distil_from="large/best.safetensors"))
    assert sum(not each.truth.boxed.any() for each in read_corpus(recipe).train) == 3
    for epochs in (1, 2):
        Run(recipe.lasting(epochs), tmp_path / "small", CPU).train()
    assert (tmp_path / "small/history.jsonl").read_text().count("loss distilled score") == 2
    assert torch.equal(*(read_network(tmp_path / name / "best.safetensors")[0].anchors for name in ("large", "small")))
