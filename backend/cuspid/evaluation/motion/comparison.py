"""Judging a model on staged cases, beside interpolation."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from cuspid.motion.model.batch import Batch
from cuspid.motion.model.conditions import example, resampled_movements
from cuspid.motion.model.motion_model import MotionModel
from cuspid.motion.model.sampling import motion_of, sampled
from cuspid.motion.training.datasets import StagedCase, worst_overlap_mm
from cuspid.staging.clearance import Clearance
from cuspid.staging.solve import refine
from cuspid.staging.timing import timing

from .metrics import Errors, errors
from .postprocessing import separated
from .scores import INTERPOLATION, POST_PROCESSED, REFINED, SAMPLE, STEP_COUNTS, TIMED, Score, Scores


def noise_for(batch: Batch, seed: int) -> Tensor:
    return torch.randn(batch.truth.shape, generator=torch.Generator().manual_seed(seed)).to(batch.truth.device)


def evaluate(model: MotionModel, cases: Iterable[StagedCase], seed: int = 0, post_process: bool = False) -> Scores:
    """As in the paper, methods are told the true stage counts. Only the refined plan, which users get, is not."""
    scores = Scores()
    for case in cases:
        problem, stages = case.problem, case.motion.stages
        clearance, timed = Clearance(problem), timing(problem)
        plan, valid = refine(clearance, sampled(model, [timed.within(model.stages(timed))], seed)[0])
        scores.invalid += not valid
        scores.stages.append((max(plan.stages.values()), max(stages.values())))

        full = example(timed, case.motion, model.shapes, STEP_COUNTS[-1]).to(model.device)
        found: dict[str, dict[int, Errors]] = defaultdict(dict)
        for steps in STEP_COUNTS:
            batch = full.with_steps(steps)
            sample = model.denoiser.sample(batch, noise_for(batch, seed))
            moves = {INTERPOLATION: batch.straight, TIMED: batch.guide, SAMPLE: sample}
            moves |= {POST_PROCESSED: separated(problem, batch, sample)} if post_process else {}
            for method, own in (moves | {REFINED: resampled_movements(problem, plan, steps)}).items():
                found[method][steps] = errors(batch, own)
        motions = {name: motion_of(timed.within(stages), full.clock, own - full.guide) for name, own in moves.items()}
        for method, motion in (motions | {INTERPOLATION: problem.straight(stages), REFINED: plan}).items():
            scores.rows.append(
                Score(method, problem.settings.pattern, found[method], worst_overlap_mm(clearance, motion))
            )
    return scores
