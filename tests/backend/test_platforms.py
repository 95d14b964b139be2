"""Machines other than the one that runs the tests, played by stand-ins for what differs on them."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from cuspid.learning import processes
from cuspid.learning.precision import fast_arithmetic
from cuspid.motion.model.denoiser import Layer
from cuspid.planning import workers
from cuspid.server.diagnosis import verdicts
from cuspid.teeth.encoders.inference import encode_frames, shipped_encoders
from cuspid.workspace import Workspace
from cuspid_shared import windows


def test_a_card_without_kernels_is_passed_over_and_named(monkeypatch):
    ones = torch.ones

    def without_kernels(*size, device):
        if "cuda" in str(device):
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")
        return ones(*size, device=device)

    monkeypatch.delenv("CUSPID_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True), monkeypatch.setattr(torch, "ones", without_kernels)
    device = next(found for found in verdicts(Workspace()) if found.label == "Device")
    assert device.is_well and device.text.startswith("CPU") and "no kernel image" in device.text


def test_emulated_bfloat16_is_not_used(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    monkeypatch.setattr(torch, "autocast", lambda *_, enabled: enabled)
    assert not fast_arithmetic(torch.device("cuda")) and not fast_arithmetic(torch.device("mps"))


def test_the_gru_runs_outside_cudas_autocast():
    layer, seen = Layer(16, interaction=False), []
    layer.gru.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)
    try:
        layer(torch.zeros(3, 2, 16), None)
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [False]


def test_without_nccl_cards_are_joined_by_gloo(monkeypatch):
    chosen = []
    monkeypatch.setenv("WORLD_SIZE", "2"), monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setattr(torch.cuda, "set_device", id), monkeypatch.setattr(processes.atexit, "register", id)
    monkeypatch.setattr(processes.dist, "is_nccl_available", lambda: False)
    monkeypatch.setattr(processes.dist, "init_process_group", chosen.append)
    processes.join(torch.device("cuda"))
    assert chosen == ["gloo"]


def test_workers_leave_the_card_alone_and_are_no_more_than_windows_allows(monkeypatch):
    monkeypatch.delenv("CUSPID_DEVICE", raising=False)
    assert dict(workers.each(os.getenv, ["CUSPID_DEVICE"])) == {"CUSPID_DEVICE": "cpu"}
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers, "ProcessPoolExecutor", lambda count, *_: count)
    assert workers._processes(128) == 61


def test_frames_are_found_on_a_device_without_doubles(monkeypatch):
    """Apple's has none, so only what was brought to the CPU may become one."""
    on_cpu, double = [], torch.Tensor.double
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: on_cpu.append(tensor) or tensor)
    monkeypatch.setattr(torch.Tensor, "double", lambda it: double(it) if any(it is own for own in on_cpu) else None)
    cloud = np.random.default_rng(0).normal(size=(1, 512, 6))
    assert encode_frames([11], cloud, shipped_encoders(torch.device("cpu"))[0], np.eye(3)[None]).shape == (1, 4, 4)


@pytest.mark.skipif(os.name == "nt", reason="it finds its cache by other variables")
def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "own.py").write_text("from cuspid.geometry.compiled import kernel\n@kernel\ndef one(): return 1\n")
    (blocked := tmp_path / "__pycache__").touch()  # permissions would not stop root
    environment = os.environ | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    assert subprocess.call([sys.executable, "-c", "import own; assert own.one()"], cwd=tmp_path, env=environment) == 0


def test_a_windows_without_the_cpp_library_is_told_so(monkeypatch, tmp_path):
    monkeypatch.setattr(windows, "sys", SimpleNamespace(platform="win32", base_prefix=tmp_path))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    assert "Visual C++ Redistributable" in windows.missing_runtime()
    (tmp_path / "System32").mkdir(), (tmp_path / "System32" / "msvcp140.dll").touch()
    assert windows.missing_runtime() is None
