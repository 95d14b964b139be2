"""Training and evaluation from a folder of cases to their result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from cuspid.evaluation.motion.comparison import evaluate
from cuspid.evaluation.motion.scores import Scores
from cuspid.learning import processes
from cuspid.learning.device import falls_back_to_cpu
from cuspid.learning.loop import Schedule
from cuspid.learning.model_files import require_replaceable
from cuspid_shared.progress import Progress, part_of
from cuspid_shared.settings import Settings

from ..model.denoiser import Design
from ..model.motion_model import KIND, SHIPPED, MotionModel, motion_model
from .datasets import read_cases
from .lessons import Lesson, train_model
from .losses import LossWeights

STEPS_A_CASE, FEWEST_STEPS = 40, 1000
LeftOut = Callable[[str, str], None]  # told a case's name, and why it is unusable


@dataclass(frozen=True)
class Training:
    origin: Design | Path | None  # a new network, a model file, or the shipped model
    weights: LossWeights
    minutes: float
    steps: int | None
    learning_rate: float
    mirror: bool
    seed: int


@falls_back_to_cpu
def train_on_folder(
    folder: Path, out: Path, training: Training, left_out: LeftOut, progress: Progress, **reading: Any
) -> str | None:
    """Writes the model `out`, and says how it went. Under torchrun, only the leading process does either."""
    started, run, origin = time.monotonic(), out.with_name(out.name + ".run"), training.origin
    steps = FEWEST_STEPS if training.steps is None else training.steps
    schedule = Schedule(steps, training.minutes, training.learning_rate, seed=training.seed)
    require_replaceable(out, KIND)
    processes.join()
    torch.manual_seed(training.seed)
    model = MotionModel.untrained(origin) if isinstance(origin, Design) else MotionModel.load(origin or SHIPPED)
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
    return (
        f"Trained on {len(lessons)} cases for {history[-1]['step']:.0f} steps; the loss went from "
        f"{history[0]['loss']:.3g} to {history[-1]['loss']:.3g}. Curves: {run / 'losses.png'}\n"
        f"Plan with --model {out}" + f" --pattern {model.patterns[0]}" * (Settings.pattern not in model.patterns)
    )


@falls_back_to_cpu
def evaluate_on_folder(
    folder: Path,
    model: Path | None,
    seed: int,
    post_process: bool,
    left_out: LeftOut,
    progress: Progress,
    **reading: Any,
) -> Scores:
    return evaluate(motion_model(model), read_cases(folder, left_out, progress=progress, **reading), seed, post_process)
