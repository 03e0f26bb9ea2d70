import os
import subprocess
import sys

import pytest
import torch
from programs import free_port
from shapes import write_recipe

from sitewatch.inference.torch_weights import read_tensors


def test_two_processes_learn_what_one_does(cli, tmp_path):
    """With an odd batch, and so many empty pictures that a process often has no box at all."""
    schedule = {"epochs": 2, "epoch_size": 9, "batch": 3, "optimiser": "sgd", "rate": 0.0001}
    recipe = write_recipe(tmp_path, schedule=schedule, anchors="fixed")
    for labels in sorted(tmp_path.glob("train/labels/*"))[::2]:
        labels.write_text("")
    assert cli("train", recipe, "--out", "one", "--device", "cpu").status == 0

    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"]
    command = [*launch, "--master-addr=127.0.0.1", "-m", "sitewatch", "train", recipe, "--out=two", "--device=cpu"]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert (ran.returncode, ran.stdout.count("The best model is")) == (0, 1), ran.stderr

    one, two = (read_tensors(tmp_path / name / "checkpoint.safetensors")[0] for name in ("one", "two"))
    assert one.keys() == two.keys()
    # The momentum holds the gradients themselves, so a wrong share or scale of them would show in full.
    for part in ("momentum_buffer", "running_var", "weight"):
        first, second = (
            torch.cat([each[name].flatten() for name in one if name.endswith(part)]) for each in (one, two)
        )
        assert float((first - second).norm() / first.norm()) == pytest.approx(0, abs=0.01)
