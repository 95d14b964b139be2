"""Judging a model on staged cases, beside interpolation."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from ..device import best_device
from ..planning.clearance import Clearance
from ..planning.staging import refine
from ..proposal.diffusion import motion_of, sampled
from ..proposal.patterns import timing
from .batch import Batch
from .conditions import example, resampled_movements
from .datasets import StagedCase, worst_overlap_mm
from .metrics import Errors, errors
from .model import MotionModel
from .postprocessing import separated
from .scores import INTERPOLATION, POST_PROCESSED, REFINED, SAMPLE, STEP_COUNTS, TIMED, Score, Scores


def noise_for(batch: Batch, seed: int) -> Tensor:
    return torch.randn(batch.truth.shape, generator=torch.Generator().manual_seed(seed)).to(batch.truth.device)


def evaluate(model: MotionModel, cases: Iterable[StagedCase], seed: int = 0, post_process: bool = False) -> Scores:
    """As in the paper, methods are told the true stage counts. Only the refined plan, which users get, is not."""
    scores = Scores()
    for case in cases:
        course, stages = case.course, case.motion.stages
        clearance, timed = Clearance(course), timing(course)
        plan, valid = refine(clearance, sampled(model, [timed.within(model.stages(timed))], seed)[0])
        scores.invalid += not valid
        scores.stages.append((max(plan.stages.values()), max(stages.values())))

        full = example(timed, case.motion, model.shapes, STEP_COUNTS[-1]).to(best_device())
        found: dict[str, dict[int, Errors]] = defaultdict(dict)
        for steps in STEP_COUNTS:
            batch = full.with_steps(steps)
            sample = model.denoiser.sample(batch, noise_for(batch, seed))
            moves = {INTERPOLATION: batch.straight, TIMED: batch.guide, SAMPLE: sample}
            moves |= {POST_PROCESSED: separated(course, batch, sample)} if post_process else {}
            for method, own in (moves | {REFINED: resampled_movements(course, plan, steps)}).items():
                found[method][steps] = errors(batch, own)
        motions = {name: motion_of(timed.within(stages), full.clock, own - full.guide) for name, own in moves.items()}
        for method, motion in (motions | {INTERPOLATION: course.straight(stages), REFINED: plan}).items():
            scores.rows.append(
                Score(method, course.settings.pattern, found[method], worst_overlap_mm(clearance, motion))
            )
    return scores
