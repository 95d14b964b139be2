"""The figures of the motion model's card that rest on simulated cases.

python -m scripts.measure.motion PART

test             the shipped model on the frozen test set
ablation         short trainings of the baselines and of each component, judged on that set
rule RULE OUT    writes OUT/training and OUT/unseen, staged by a rule that the simulator lacks
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cuspid.evaluation.motion.baselines import Inpainting, StepByStep
from cuspid.evaluation.motion.comparison import evaluate, noise_for
from cuspid.evaluation.motion.metrics import Errors, errors
from cuspid.evaluation.motion.scores import STEP_COUNTS
from cuspid.learning.loop import Schedule, train
from cuspid.learning.precision import fast_arithmetic
from cuspid.motion.model.batch import Batch, joined
from cuspid.motion.model.denoiser import Design
from cuspid.motion.model.motion_model import STEPS, MotionModel, motion_model
from cuspid.motion.training.datasets import StagedCase
from cuspid.motion.training.lessons import Lesson, Objective, train_model
from cuspid.motion.training.losses import LossWeights
from cuspid.simulation.cases import simulate
from cuspid.simulation.sets import frozen, write_case
from cuspid.staging.problem import StagingProblem
from cuspid.staging.timing import PACE, Timing, timing
from cuspid_shared import fdi
from scripts.train.motion import RUNS, TRAINING, frozen_test_files, lessons_of

BUDGET = Schedule(steps=300, learning_rate=3e-3)
BASE = Design(width=64, layers=2, shape=False, interaction=False, timing=False, contacts=False)
BARE = LossWeights(frame=0, chamfer=0, collision=0, increment=0, signed=False)
PAPER, PAPERS_LOSSES = replace(BASE, shape=True, interaction=True), LossWeights(increment=0, signed=False)
SEEING, SIGNED = replace(PAPER, timing=True, contacts=True), LossWeights(increment=0)
ABLATIONS = {
    "direct regression": (replace(BASE, diffusion=False), BARE),
    "base, without frames": (replace(BASE, frames=False), BARE),
    "base": (BASE, BARE),
    "base + shape code": (replace(BASE, shape=True), BARE),
    "base + interaction": (replace(BASE, interaction=True), BARE),
    "base + frame loss": (BASE, replace(BARE, frame=LossWeights.frame)),
    "base + chamfer vector loss": (BASE, replace(BARE, chamfer=LossWeights.chamfer)),
    "base + collision loss": (BASE, replace(BARE, collision=LossWeights.collision)),
    "all of the paper": (PAPER, PAPERS_LOSSES),
    "+ signed collision loss": (PAPER, SIGNED),
    "+ the pattern's timed line": (replace(PAPER, timing=True), SIGNED),
    "+ contacts": (SEEING, SIGNED),
    "+ increment loss (the default)": (SEEING, LossWeights()),
}
RULE_CASES = {"training": range(4000, 4040), "unseen": range(4100, 4112)}
# Which movements (T, 6) of an arch's teeth go first. The others start when those have ended.
RULES: dict[str, Callable[[list[int]], np.ndarray]] = {
    "right-then-left": lambda teeth: np.array([[not fdi.is_left(tooth)] * 6 for tooth in teeth]),
    "turn-then-shift": lambda teeth: np.array([[False] * 3 + [True] * 3] * len(teeth)),
}


def test_cases() -> Iterator[StagedCase]:
    return (case for file in frozen_test_files() for case in frozen(file))


def test() -> None:
    print(evaluate(motion_model(), test_cases(), post_process=True))


def ablation() -> None:
    lessons, shapes = lessons_of(TRAINING), motion_model().shapes
    tests = [Lesson.of(case, shapes, STEPS).batch for case in test_cases()]

    def print_row(name: str, sample: Callable[[Batch, torch.Tensor], torch.Tensor]) -> None:
        cells = []
        for steps in STEP_COUNTS:
            cases = [test.with_steps(steps) for test in tests]
            batch = joined(cases)
            samples = sample(batch, noise_for(batch, 0)).split([len(case.kinds) for case in cases], 1)
            motions = zip(cases, samples, strict=True)
            cells.append(str(Errors(*np.mean([errors(*each) for each in motions], axis=0))))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print_row("interpolation", lambda batch, noise: batch.straight)
    print_row("interpolation, timed by the pattern", lambda batch, noise: batch.guide)
    for name, kind in (("MDM-style inpainting", Inpainting), ("TANet-style, step by step", StepByStep)):
        torch.manual_seed(0)
        network = kind(BASE)

        def losses(batch: Batch, *_: object, network: Any = network) -> dict[str, torch.Tensor]:
            with fast_arithmetic(batch.truth.device):
                return {"loss": network.loss(batch)}

        train(Objective(network, losses, lessons, mirror=True), BUDGET, RUNS / "ablation" / name)
        print_row(name, network.sample)
    for name, (design, weights) in ABLATIONS.items():
        torch.manual_seed(0)
        model = MotionModel.untrained(design, torch.device("cpu"))
        train_model(model, lessons, BUDGET, weights, RUNS / "ablation" / name, mirror=True)
        print_row(name, model.denoiser.sample)


def by_rule(problem: StagingProblem, rule: str) -> Timing:
    needs = timing(problem).needs
    durations, early = np.ceil(needs / PACE).clip(min=1), RULES[rule](problem.numbers)
    first, last = np.zeros_like(needs), np.zeros_like(needs)
    for own in problem.arches.values():
        one, other = durations[own][early[own]].max(), durations[own][~early[own]].max()
        first[own], last[own] = np.where(early[own], 0, one), np.where(early[own], one, one + other)
    return Timing(problem, first, last, needs, problem.stage_counts(last.max(1)))


def rule(name: str, out: str) -> None:
    for part, dentitions in RULE_CASES.items():
        for dentition in dentitions:
            problem = simulate(dentition).problem()
            write_case(problem, by_rule(problem, name).motion(), Path(out) / part / str(dentition))


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"test": test, "ablation": ablation, "rule": rule}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
