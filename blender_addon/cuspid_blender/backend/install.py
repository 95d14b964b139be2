"""Building the backend's own Python environment, from the wheel that the extension carries."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import bpy

from cuspid_shared.errors import BackendUnavailable
from cuspid_shared.windows import missing_runtime
from cuspid_shared.wire.client import Steps

from .process import NO_WINDOW, last_line, spawn

INDEXES = "https://download.pytorch.org/whl/"
# The CUDA builds, best first: the compute capabilities that each has kernels for, and the oldest driver that runs it.
CUDA_BUILDS = {"cu130": (7.5, 12.9, 580), "cu126": (5.0, 9.0, 528), "cu128": (10.0, 12.9, 570)}
_MADE_WITH = "made-with.json"
_DOWNLOAD = "Check the network and the free disk space, and press Install again."


class Card(NamedTuple):
    capability: float
    driver: int


def wheel() -> Path | None:
    """None where the package was not installed from the extension's zip."""
    return next(Path(__file__).parent.glob("cuspid-*.whl"), None)


def folder() -> Path:
    """Blender keeps its folder through updates of the extension, and removes it with the extension.

    On Windows that folder lies so deep that the paths of torch's files would pass 259 characters.
    """
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "Cuspid", "backend-{}.{}".format(*bpy.app.version))
    return Path(bpy.utils.extension_path_user(__package__.rpartition(".")[0])) / "backend"


def installed_command() -> list[str] | None:
    """None also where an installation was interrupted, or was made by another release or another Blender."""
    if not wheel() or not _receipt().exists() or not _python().exists() or _made_with()[:-1] != _interpreter():
        return None
    return _module("cuspid")


def nvidia_card() -> Card | None:
    """NVIDIA's driver brings this program, on Windows and Linux alike."""
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, check=True, timeout=10, creationflags=NO_WINDOW).stdout
        capability, driver = answer.splitlines()[0].split(b",")
        return Card(float(capability), int(driver.split(b".")[0]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return None


def cuda_build(card: Card | None) -> str | None:
    for build, (least, most, driver) in CUDA_BUILDS.items():
        if card and least <= card.capability <= most and card.driver >= driver:
            return build
    return None


def torch_index(platform: str, card: Card | None) -> str | None:
    """Where the right build of torch is; None for PyPI, whose torch has CUDA on Linux and none elsewhere."""
    build = cuda_build(card) or ("cpu" if platform == "linux" else None)
    return build and INDEXES + build


def install(index: str | None) -> Steps[None]:
    """Safe to run again after a failure: pip goes on from what is there, if that is for this Python and this build."""
    if lack := missing_runtime():
        raise BackendUnavailable(lack)
    pip = [*_module("pip"), "install", "--no-input", "--only-binary=:all:", "--progress-bar=off"]
    yield from _prepare_folder([*_interpreter(), index])
    yield from _run(0.02, "Making an environment", [*_module("venv", Path(sys.executable)), str(folder())], _DOWNLOAD)
    yield from _run(0.1, "Installing PyTorch", [*pip, "torch", *(["--index-url", index] if index else [])], _DOWNLOAD)
    yield from _run(0.6, "Installing Cuspid", [*pip, "--force-reinstall", "--no-deps", str(wheel())], _DOWNLOAD)
    yield from _run(0.65, "Installing its libraries", [*pip, str(wheel())], _DOWNLOAD)
    yield from _run(0.85, "Checking the installation", [*_module("cuspid"), "doctor"], "Then press Install again.")
    _receipt().touch()


def _prepare_folder(wanted: list[str | None]) -> Steps[None]:
    """A new Blender copies the old one's environment, which points at the old Python; and pip keeps any torch."""
    try:
        for receipt in folder().glob("*.installed"):
            receipt.unlink()
        if _made_with() != wanted and folder().exists():
            yield 0.01, "Removing the earlier environment"
            shutil.rmtree(folder())
        folder().mkdir(parents=True, exist_ok=True)
        (folder() / _MADE_WITH).write_text(json.dumps(wanted))
    except OSError as error:
        raise BackendUnavailable(
            f"Cannot renew {folder()}: {error.strerror}. Close Blender's other windows, and press Install again."
        ) from error


def _made_with() -> list[str | None]:
    try:
        return list(json.loads((folder() / _MADE_WITH).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []


def _interpreter() -> list[str | None]:
    return [sys.executable, "{}.{}".format(*sys.version_info)]


def _module(name: str, python: Path | None = None) -> list[str]:
    """-I shuts out the user's own packages, and PYTHONUTF8 with them."""
    return [str(python or _python()), "-I", "-X", "utf8", "-m", name]


def _python() -> Path:
    return folder() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _receipt() -> Path:
    """Named after the shared code's version, which carries a hash of everything in the zip."""
    return folder() / f"{next(Path(__file__).parents[1].glob('wheels/cuspid_shared-*')).stem}.installed"


def _run(share: float, doing: str, command: list[str], remedy: str) -> Steps[None]:
    log = folder() / "install.log"
    with spawn(command, log) as child:
        try:
            while child.poll() is None:
                yield share, f"{doing}: {line[:60]}" if (line := last_line(log)) else doing
                yield None
        finally:
            child.kill()
    if child.returncode:
        raise BackendUnavailable(f"{doing} failed: {last_line(log)} {remedy} The log is {log}.")
