import gc
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import torch

import cuspid
from cuspid.learning.device import OUT_OF_MEMORY
from cuspid.setup import auto_setup
from cuspid.teeth import prepare
from cuspid.workspace import DEFAULT_WORKSPACE, Cache, Workspace
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth, random_motion


@pytest.mark.parametrize("layer", [torch.nn.Linear, torch.nn.GRU], ids=["finding frames", "sampling"])
def test_a_full_gpu_falls_back_to_the_cpu_and_says_so(monkeypatch, layer):
    forward, workspace = layer.forward, Workspace()

    def full_until_fallen_back(*arguments):
        if not workspace.device.fell_back:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
        return forward(*arguments)

    monkeypatch.setattr(layer, "forward", full_until_fallen_back)
    made = cuspid.plan(mouth(UPPER_FRONT, BLOCKED_OUT), workspace=workspace)
    assert made.valid
    assert OUT_OF_MEMORY in made.notes
    assert workspace.device.current.type == "cpu" and not DEFAULT_WORKSPACE.device.fell_back


def test_a_patient_is_forgotten_with_the_workspace():
    workspace, case = Workspace(), mouth([12, 11, 22], lying=random_motion(77))
    cuspid.plan(case, workspace=workspace)
    tooth = weakref.ref(prepare(case.teeth, workspace)[11])
    assert tooth() is not None
    del workspace
    gc.collect()
    assert tooth() is None


def test_two_clients_setups_do_not_push_each_other_out():
    workspace, steps = Workspace(), []
    cases = [prepare(mouth(UPPER_FRONT, lying=random_motion(seed)).teeth, workspace) for seed in (1, 2)]
    for teeth in cases:
        auto_setup(teeth, cuspid.Settings(), workspace=workspace, progress=lambda *step: steps.append(step))
    first_time = len(steps)
    for teeth in cases:
        auto_setup(teeth, cuspid.Settings(), workspace=workspace, progress=lambda *step: steps.append(step))
    assert 0 < first_time == len(steps)


def test_a_cache_keeps_the_latest_whatever_it_weighs():
    cache = Cache(5, len)
    cache.add({1: "ab"}), cache.add({2: "abcd", 3: "efgh"})
    assert [cache.get(key) for key in (1, 2, 3)] == [None, "abcd", "efgh"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_agrees_with_the_cpu():
    command = [sys.executable, "-m", "scripts.measure.gpu"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
