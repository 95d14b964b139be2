"""What is installed and whether it works, for `cuspid doctor` and the add-on's preferences."""

import platform
import shutil
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuspid_shared import __version__
from cuspid_shared.errors import CuspidError
from cuspid_shared.wire.packets import PROTOCOL


class Check(NamedTuple):
    label: str
    text: str
    is_well: bool


def checks() -> Iterator[Check]:
    """Each check imports what it needs, so that a broken library is a check and not a crash."""
    for label, check in _CHECKS.items():
        try:
            yield Check(label, check(), True)
        except CuspidError as error:
            yield Check(label, str(error), False)
        except Exception as error:
            yield Check(label, f"{type(error).__name__}: {error}. Install Cuspid again.", False)


def _version() -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"Cuspid {__version__}, protocol {PROTOCOL}, Python {platform.python_version()}, {system}"


def _device() -> str:
    import torch

    from cuspid.learning.device import best_device

    device = best_device()
    torch.ones(1, device=device).sum().item()
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return f"{card.name}, {card.total_memory >> 30} GB; PyTorch {torch.__version__}"
    unused = shutil.which("nvidia-smi") and not torch.cuda.is_available()
    hint = ". The NVIDIA card is unused: install a CUDA build of PyTorch, or update the driver" if unused else ""
    return f"{device.type.upper()}, threads: {torch.get_num_threads()}; PyTorch {torch.__version__}{hint}"


def _encryption() -> str:
    import zmq

    if not zmq.has("curve"):
        raise CuspidError("This pyzmq was built without CURVE. Install pyzmq from its wheel.")
    return f"CURVE; ZeroMQ {zmq.zmq_version()}"


def _motion_model() -> str:
    from cuspid.motion.model.motion_model import motion_model

    return f"patterns {', '.join(motion_model().patterns)}"


def _crown_model() -> str:
    from cuspid.crowns import dentition

    return f"generated {len(dentition(0, coarse=True))} crowns"


def _planner() -> str:
    from .self_test import self_test_plan

    made = self_test_plan()
    return f"a valid trial plan of {made.stages} stages, by {made.settings.method}"


_CHECKS: dict[str, Callable[[], str]] = {
    "Version": _version,
    "Device": _device,
    "Encryption": _encryption,
    "Motion model": _motion_model,
    "Crown model": _crown_model,
    "Planner": _planner,
}
CHECK_COUNT = len(_CHECKS)
