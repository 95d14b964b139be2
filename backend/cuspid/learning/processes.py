"""Training in several processes, as `torchrun` starts them."""

import atexit
import os

import torch
import torch.distributed as dist


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def is_leader() -> bool:
    """Whether this is the one process that prints and writes files."""
    return rank() == 0


def join(device: torch.device) -> bool:
    """Join the other processes, if `torchrun` started any, and take this one's GPU. Call before using the device."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        dist.init_process_group("nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo")
        atexit.register(dist.destroy_process_group)
    return _joined()


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def leaders_number(number: float) -> float:
    """The leader's `number` in every process: clocks differ, and all must stop at the same step."""
    if not _joined():
        return number
    shared = torch.tensor(number, dtype=torch.float64, device="cuda" if dist.get_backend() == "nccl" else "cpu")
    dist.broadcast(shared, 0)
    return shared.item()
