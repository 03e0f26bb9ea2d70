"""The papers' recipes, switches and studies."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from shapes import write_recipe

from sitewatch.training.ablation import Ablation, Variant
from sitewatch.training.batches import Batches
from sitewatch.training.corpus import read_corpus
from sitewatch.training.process_group import ProcessGroup
from sitewatch.training.recipe import read_recipe
from sitewatch.training.trainer import Trainer, scheduler_for

CPU = torch.device("cpu")


def unchanged_by_a_step(recipe):
    """The names of the parameters that one step leaves as they were, and of all."""
    torch.manual_seed(0)
    network = recipe.network.build(len(recipe.classes))
    before = {name: parameter.detach().clone() for name, parameter in network.named_parameters()}
    losses = Trainer(network, recipe, 1, ProcessGroup(CPU)).learn(Batches(read_corpus(recipe).train, recipe)[0])
    assert np.isfinite(list(losses.values())).all()
    return [name for name, parameter in network.named_parameters() if torch.equal(parameter, before[name])], before


def paper_1(root, **changes):
    values = yaml.safe_load((path := write_recipe(root)).read_text())
    kept = {key: values[key] for key in ("name", "classes", "input", "train", "val")}
    path.write_text(yaml.safe_dump({"preset": "paper-1", **kept, **changes}))
    return read_recipe(path)


def test_tacr_yolo_at_size_x_takes_a_step_under_paper_1s_recipe(tmp_path):
    recipe = paper_1(tmp_path, schedule={"batch": 2, "precision": "float32"})
    schedule = recipe.schedule
    assert (schedule.epochs, schedule.frozen_epochs, schedule.optimiser, schedule.decay) == (100, 30, "sgd", "cosine")
    unchanged, parameters = unchanged_by_a_step(recipe)
    assert sum(each.numel() for each in parameters.values()) > 78e6
    assert len(unchanged) < 0.1 * len(parameters)


@pytest.mark.parametrize(
    "changes",
    [
        *({"network": {"preset": "enhanced-v5-n", "activation": name}} for name in ("leaky", "relu", "mish", "swish")),
        {"network": {"preset": "yolov5-n", "neck": "fpn"}},
        {"network": "enhanced-v5-resnet", "pretrained": False},
        {"schedule": {"optimiser": "adam", "decay": "step", "batch": 2}},
        {"schedule": {"precision": "float16", "batch": 2}, "augment": {"noise": 1}},
    ],
    ids=str,
)
def test_each_switch_learns(tmp_path, changes):
    recipe = read_recipe(write_recipe(tmp_path, **{"schedule": {"batch": 4, "rate": 0.002}} | changes))
    torch.manual_seed(0)
    trainer = Trainer(recipe.network.build(len(recipe.classes)), recipe, 25, ProcessGroup(CPU))
    batch = Batches(read_corpus(recipe).train, recipe)[0]
    first, *_, last = (trainer.learn(batch) for _ in range(25))
    assert (last["box"] < 0.8 * first["box"], sum(last.values()) < sum(first.values())) == (True, True)


def test_step_decay_falls_in_ten_steps_to_the_final_rate():
    scheduler = scheduler_for(torch.optim.SGD([torch.zeros(1)], lr=1), 1000, 0.01, "step")
    rates = sorted({round(scheduler.lr_lambdas[0](step), 6) for step in range(50, 1000)})
    assert (len(rates), rates[0], rates[-1]) == (10, 0.01, 1)


def test_balancing_draws_a_rare_class_more_often(tmp_path):
    write_recipe(tmp_path)
    for labels in [path for path in sorted(tmp_path.glob("train/labels/*")) if path.read_text()[0] == "1"][3:]:
        labels.write_text("0" + labels.read_text()[1:])

    def rare_share(balance):
        examples = read_corpus(read_recipe(write_recipe(tmp_path, balance=balance))).train
        return np.average([1 in each.truth.classes for each in examples], weights=[each.weight for each in examples])

    assert rare_share(False) == pytest.approx(3 / 64)
    assert rare_share(True) > 0.15


def test_a_study_trains_each_row_and_seed_once_and_prints_the_table(cli, tmp_path):
    recipe = yaml.safe_load(write_recipe(tmp_path, schedule={"epochs": 1, "epoch_size": 32}).read_text())
    study = {"recipe": recipe, "rows": {"plain": None, "+ [Mish]": {"network": {"activation": "mish"}}}, "seeds": [0]}
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    assert "too few seeds to tell" in cli("ablate", "study.yaml", "--out", "runs").out
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/*/checkpoint.safetensors")}

    (tmp_path / "study.yaml").write_text(json.dumps(study | {"seeds": [0, 1]}))
    ran = cli("ablate", "study.yaml", "--out", "runs")
    assert (ran.status, "+ [Mish]" in ran.out.splitlines()[-2], "too few" in ran.out) == (0, True, False)
    assert (len(done), len(list(tmp_path.glob("runs/*/*/checkpoint.safetensors")))) == (2, 4)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    used = yaml.safe_load((tmp_path / "runs/row-2/seed-1/used-recipe.yaml").read_text())
    assert (used["seed"], used["network"]["activation"], used["network"]["widths"]) == (1, "mish", [16, 16, 32, 32])


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [((53, 54), "higher with every seed"), ((51, 60), "within the spread"), ((40, 49), "lower with every seed")],
)
def test_a_change_counts_only_if_it_is_beyond_the_seeds_spread(scores, verdict):
    base, row = (Variant("", [{"phone": score} for score in each]) for each in ((50, 52), scores))
    assert row.verdict(base) == verdict


@pytest.mark.parametrize(("name", "rows"), [("paper-1", 6), ("paper-2", 4)])
def test_the_published_studies_can_be_read(tmp_path, name, rows):
    assert len(Ablation(Path(__file__).parents[2] / f"recipes/studies/{name}.yaml", tmp_path).rows()) == rows
