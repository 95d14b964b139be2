"""What is installed and whether it works, for `cuspid doctor` and the add-on's preferences."""

import platform
import shutil
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuspid.workspace import Workspace
from cuspid_shared import __version__
from cuspid_shared.errors import CuspidError
from cuspid_shared.windows import missing_runtime
from cuspid_shared.wire.packets import PROTOCOL

HANDSHAKE_MS = 10_000


class Verdict(NamedTuple):
    label: str
    text: str
    is_well: bool


def verdicts(workspace: Workspace) -> Iterator[Verdict]:
    """Each check imports what it needs, so that a broken library is reported and is not a crash."""
    for label, check in _CHECKS.items():
        try:
            yield Verdict(label, check(workspace), True)
        except CuspidError as error:
            yield Verdict(label, str(error), False)
        except Exception as error:
            remedy = missing_runtime() or "Install Cuspid again."
            yield Verdict(label, f"{type(error).__name__}: {error}. {remedy}", False)


def _version(workspace: Workspace) -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"Cuspid {__version__}, protocol {PROTOCOL}, Python {platform.python_version()}, {system}"


def _device(workspace: Workspace) -> str:
    import torch

    device = workspace.device.current
    torch.ones(1, device=device).sum().item()
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return f"{card.name}, {card.total_memory >> 30} GB; PyTorch {torch.__version__}"
    unused = shutil.which("nvidia-smi") and not torch.cuda.is_available()
    hint = ". The NVIDIA card is unused: install a CUDA build of PyTorch, or update the driver" if unused else ""
    if failure := workspace.device.cuda_failure:
        hint = f". The NVIDIA card is unused ({failure}): install a build of PyTorch that supports it"
    return f"{device.type.upper()}, threads: {torch.get_num_threads()}; PyTorch {torch.__version__}{hint}"


def _encryption(workspace: Workspace) -> str:
    import zmq

    from .gate import Gate
    from .keys import Keys

    if not zmq.has("curve"):
        raise CuspidError("This pyzmq was built without CURVE. Install pyzmq from its wheel.")
    keys = Keys.new()
    with (
        zmq.Context() as context,
        (gate := Gate(context, keys.client_key)).socket,
        gate.server(keys.server_secret) as server,
        context.socket(zmq.DEALER) as client,
    ):
        client.linger, client.curve_serverkey = 0, keys.server_key.encode()
        client.curve_publickey, client.curve_secretkey = keys.client_key.encode(), keys.client_secret.encode()
        client.connect(f"tcp://127.0.0.1:{server.bind_to_random_port('tcp://127.0.0.1')}")
        client.send(b"")
        if gate.socket.poll(HANDSHAKE_MS):
            gate.answer()
        if not server.poll(HANDSHAKE_MS):
            raise CuspidError("A connection to this machine itself failed. Let Python through the firewall.")
    return f"CURVE, tried over loopback; ZeroMQ {zmq.zmq_version()}"


def _motion_model(workspace: Workspace) -> str:
    from cuspid.motion.model.motion_model import motion_model

    return f"patterns {', '.join(motion_model(None, workspace).patterns)}"


def _crown_model(workspace: Workspace) -> str:
    from cuspid.crowns import dentition

    return f"generated {len(dentition(0, coarse=True))} crowns"


def _planner(workspace: Workspace) -> str:
    from .self_test import self_test_plan

    made = self_test_plan(workspace)
    return f"a valid trial plan of {made.stages} stages, by {made.settings.method}"


_CHECKS: dict[str, Callable[[Workspace], str]] = {
    "Version": _version,
    "Device": _device,
    "Encryption": _encryption,
    "Motion model": _motion_model,
    "Crown model": _crown_model,
    "Planner": _planner,
}
CHECK_COUNT = len(_CHECKS)
