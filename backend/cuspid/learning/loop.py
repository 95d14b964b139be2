"""The training loop: bounded in time, resumable after a kill, and spread over processes by `torchrun`."""

import hashlib
import json
import logging
import math
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from cuspid_shared.errors import BadInput, CuspidError
from cuspid_shared.progress import Progress, silent

from . import processes
from .curves import History, write_curves
from .model_files import ModelFile
from .weights import load_weights, weights_of

CHECKPOINT = "training checkpoint"
LATEST = "checkpoint.safetensors"
ROWS = 200  # of the loss curves


@dataclass(frozen=True)
class Schedule:
    """AdamW with a warm-up and cosine decay, which ends at `steps` or after `minutes`, whichever comes first."""

    steps: int
    minutes: float | None = None  # counted over all resumed sittings
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    warm_up: float = 0.03  # share of the training
    largest_gradient: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 1 or not (self.minutes is None or self.minutes > 0):
            raise BadInput("Training needs steps and minutes above zero. Give larger ones.")

    def share(self, step: int, seconds: float) -> float:
        return max(step / self.steps, seconds / (60 * self.minutes) if self.minutes else 0)

    def rate(self, share: float) -> float:
        warm = min(1, 0.02 + share / self.warm_up) if self.warm_up else 1
        return self.learning_rate * warm * (1 + math.cos(math.pi * share)) / 2


def train(
    objective: torch.nn.Module,
    schedule: Schedule,
    run: Path | None = None,
    *,
    data_key: str = "",
    progress: Progress = silent,
    checkpoint_seconds: float = 20,
) -> History:
    """Train the parameters of `objective` in place, on the device where they are.

    `objective(random, share)` draws a batch with the numpy generator `random`, and returns scalar tensors by name,
    of which "loss" is minimized; `share` runs from 0 to 1. That generator and torch's are seeded by step and
    process, so a resumed run draws what an unbroken one would.

    The folder `run` gets the checkpoint and the loss curves. Its checkpoint is taken up again if it was made with
    the same `data_key` (a hash of the data and options) and optimizer settings; `steps` and `minutes` may change.
    """
    learned = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(learned, weight_decay=schedule.weight_decay, fused=True)
    key = [data_key, asdict(schedule) | {"steps": None, "minutes": None}]
    history = _resume(run, key, objective, optimizer) if run else []
    step, seconds = (int(history[-1]["step"]), history[-1]["seconds"]) if history else (0, 0.0)
    together = processes.join(learned[0].device)
    spread = DistributedDataParallel(objective, find_unused_parameters=True) if together else objective
    recent: dict[str, list[torch.Tensor]] = defaultdict(list)
    started, saved, logged = time.monotonic() - seconds, seconds, 0.0
    share = processes.leaders_number(schedule.share(step, seconds))
    objective.train()
    while share < 1:
        random = np.random.default_rng([schedule.seed, step, processes.rank()])
        torch.manual_seed(int(random.integers(2**62)))
        optimizer.param_groups[0]["lr"] = schedule.rate(share)
        losses = spread(random, share)
        optimizer.zero_grad()
        losses["loss"].backward()
        torch.nn.utils.clip_grad_norm_(learned, schedule.largest_gradient, foreach=True)
        optimizer.step()
        for name, loss in losses.items():
            recent[name].append(loss.detach())
        step, seconds = step + 1, time.monotonic() - started
        share = processes.leaders_number(schedule.share(step, seconds))
        due = share >= 1 or seconds - saved > checkpoint_seconds
        if due or share - logged >= 1 / ROWS:
            means = {name: torch.stack(values).float().mean().item() for name, values in recent.items()}
            if not all(map(math.isfinite, means.values())):
                raise CuspidError(f"The loss stopped being finite by step {step}. Lower the learning rate.")
            history.append({"step": step, "seconds": seconds, **means})
            recent.clear()
            logged = share
            if due and run and processes.is_leader():
                _checkpoint(run, key, objective, optimizer, history)
                saved = seconds
            progress(min(share, 1), f"Training: step {step}, loss {means['loss']:.4g}")
    objective.eval()
    return history


def _checkpoint(
    run: Path, key: list, objective: torch.nn.Module, optimizer: torch.optim.Optimizer, history: History
) -> None:
    moments = {
        f"optimizer/{index}/{name}": value.cpu().numpy()
        for index, state in optimizer.state_dict()["state"].items()
        for name, value in state.items()
    }
    arrays = weights_of(objective, "network/") | moments
    _make_way(run, key)
    ModelFile(CHECKPOINT, arrays, {"key": key, "history": history}).save(run / LATEST)
    write_curves(history, run)


def _own_checkpoint(run: Path, key: list) -> ModelFile | None:
    """The latest of this training, wherever another training may have set it aside."""
    for path in (run / LATEST, _set_aside(run, key)):
        if path.exists() and (file := ModelFile.load(path, CHECKPOINT)).settings["key"] == key:
            return file
    return None


def _make_way(run: Path, key: list) -> None:
    """Another training's checkpoint may hold hours of work, so it is kept under a name of its own."""
    if (run / LATEST).exists():
        other = ModelFile.load(run / LATEST, CHECKPOINT, prefix="no array").settings["key"]
        if other != key:
            kept = (run / LATEST).replace(_set_aside(run, other))
            logging.getLogger("cuspid").warning("The checkpoint of other data or options is kept as %s.", kept)


def _set_aside(run: Path, key: list) -> Path:
    return run / f"checkpoint-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]}.safetensors"


def _resume(run: Path, key: list, objective: torch.nn.Module, optimizer: torch.optim.Optimizer) -> History:
    if (file := _own_checkpoint(run, key)) is None:
        return []
    load_weights(objective, file.under("network/"))
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for name, value in file.under("optimizer/").items():
        index, moment = name.split("/")
        state[int(index)][moment] = torch.from_numpy(value)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return file.settings["history"]
