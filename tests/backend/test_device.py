import subprocess
import sys
from pathlib import Path

import pytest
import torch

import cuspid
from cuspid.learning import device
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth, random_motion


@pytest.mark.parametrize("layer", [torch.nn.Linear, torch.nn.GRU], ids=["finding frames", "sampling"])
def test_a_full_gpu_falls_back_to_the_cpu_and_says_so(monkeypatch, layer):
    forward = layer.forward

    def full_until_fallen_back(*arguments):
        if not device.notes:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return forward(*arguments)

    monkeypatch.setattr(device, "notes", [])
    monkeypatch.setattr(layer, "forward", full_until_fallen_back)
    made = cuspid.plan(mouth(UPPER_FRONT, BLOCKED_OUT, lying=random_motion(len(layer.__name__) + 40)))
    assert made.valid
    assert device.OUT_OF_MEMORY in made.notes
    assert device.best_device().type == "cpu"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_agrees_with_the_cpu():
    command = [sys.executable, "-m", "scripts.measure.gpu"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
