"""Building the backend's own Python environment, from the wheel that the extension carries."""

import os
import shutil
import sys
from pathlib import Path

import bpy

from cuspid_shared.errors import BackendUnavailable
from cuspid_shared.wire.client import Steps

from .process import last_line, spawn

# PyPI's torch for Linux has CUDA and is large, and its torch for Windows has none. PyTorch's own indexes have the rest.
CUDA_INDEX = "https://download.pytorch.org/whl/cu128"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def wheel() -> Path | None:
    """None where the package was not installed from the extension's zip."""
    return next(Path(__file__).parent.glob("cuspid-*.whl"), None)


def folder() -> Path:
    """Blender keeps this folder through updates of the extension, and removes it with the extension."""
    return Path(bpy.utils.extension_path_user(__package__.rpartition(".")[0])) / "backend"


def installed_command() -> list[str] | None:
    """None also where an installation was interrupted, or was made by another release of the extension."""
    if not wheel() or not _receipt().exists() or not _python().exists():
        return None
    return [str(_python()), "-I", "-m", "cuspid"]


def has_nvidia_card() -> bool:
    """NVIDIA's driver brings this program, on Windows and Linux alike."""
    return shutil.which("nvidia-smi") is not None


def torch_index(platform: str, nvidia: bool) -> str | None:
    """Where the right build of torch is; None for PyPI."""
    return {("win32", True): CUDA_INDEX, ("linux", False): CPU_INDEX}.get((platform, nvidia))


def install(index: str | None) -> Steps[None]:
    """Safe to run again after a failure: pip goes on from what is there."""
    pip = [str(_python()), "-I", "-m", "pip", "install", "--no-input", "--only-binary=:all:", "--progress-bar=off"]
    for receipt in folder().glob("*.installed"):
        receipt.unlink()
    yield from _run(0.02, "Making an environment", [sys.executable, "-I", "-m", "venv", str(folder())])
    yield from _run(0.1, "Installing PyTorch", [*pip, "torch", *(["--index-url", index] if index else [])])
    yield from _run(0.6, "Installing Cuspid", [*pip, "--force-reinstall", "--no-deps", str(wheel())])
    yield from _run(0.65, "Installing its libraries", [*pip, str(wheel())])
    yield from _run(0.85, "Checking the installation", [str(_python()), "-I", "-m", "cuspid", "doctor"])
    _receipt().touch()


def _python() -> Path:
    return folder() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _receipt() -> Path:
    """Named after the shared code's version, which carries a hash of everything in the zip."""
    return folder() / f"{next(Path(__file__).parents[1].glob('wheels/cuspid_shared-*')).stem}.installed"


def _run(share: float, doing: str, command: list[str]) -> Steps[None]:
    folder().mkdir(parents=True, exist_ok=True)
    log = folder() / "install.log"
    with spawn(command, log) as child:
        try:
            while child.poll() is None:
                yield share, f"{doing}: {line[:60]}" if (line := last_line(log)) else doing
                yield None
        finally:
            child.kill()
    if child.returncode:
        raise BackendUnavailable(
            f"{doing} failed: {last_line(log)} Check the network and the free disk space, and press Install again. "
            f"The log is {log}."
        )
