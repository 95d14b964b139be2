"""Training from a folder of cases to a model file."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from cuspid.learning import processes
from cuspid.learning.curves import History
from cuspid.learning.loop import Schedule
from cuspid.learning.model_files import run_folder
from cuspid_shared.files import require_replaceable
from cuspid_shared.progress import LeftOut, Progress, part_of

from ..model.denoiser import Design
from ..model.motion_model import KIND, SHIPPED, MotionModel
from .datasets import read_cases
from .lessons import Lesson, train_model
from .losses import LossWeights

STEPS_A_CASE, FEWEST_STEPS = 40, 1000


@dataclass(frozen=True)
class Training:
    origin: Design | Path | None  # a new network, a model file, or the shipped model
    weights: LossWeights
    minutes: float
    steps: int | None
    learning_rate: float
    mirror: bool
    seed: int


class Trained(NamedTuple):
    cases: int
    history: History
    patterns: tuple[str, ...]


def train_on_folder(
    folder: Path,
    out: Path,
    training: Training,
    device: torch.device,
    left_out: LeftOut,
    progress: Progress,
    **reading: Any,
) -> Trained | None:
    """Writes the model `out`, and says how it went. Under torchrun, only the leading process does either."""
    started, run, origin = time.monotonic(), run_folder(out), training.origin
    steps = FEWEST_STEPS if training.steps is None else training.steps
    schedule = Schedule(steps, training.minutes, training.learning_rate, seed=training.seed)
    require_replaceable(out, KIND)
    processes.join(device)
    torch.manual_seed(training.seed)
    model = (
        MotionModel.untrained(origin, device)
        if isinstance(origin, Design)
        else MotionModel.load(origin or SHIPPED, device)
    )
    told = left_out if processes.is_leader() else lambda name, cause: None
    cases = read_cases(folder, told, progress=part_of(progress, 0, 0.1), **reading)
    lessons = [Lesson.of(case, model.shapes, model.steps) for case in cases]

    minutes = max(training.minutes - (time.monotonic() - started) / 60, training.minutes / 4)
    schedule = replace(schedule, steps=training.steps or max(STEPS_A_CASE * len(lessons), steps), minutes=minutes)
    progress = part_of(progress, 0.1, 1)
    history = train_model(model, lessons, schedule, training.weights, run, mirror=training.mirror, progress=progress)
    if not processes.is_leader():
        return None
    model.save(out)
    return Trained(len(lessons), history, model.patterns)
