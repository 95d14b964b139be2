"""Judging a model on staged cases, beside interpolation."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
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

STEP_COUNTS = (5, 20)
INTERPOLATION, TIMED, SAMPLE = "interpolation", "interpolation, timed by the pattern", "raw sample"
POST_PROCESSED, REFINED = "sample, post-processed", "refined plan, own stage count"


@dataclass
class Scores:
    """Figures by case, under the method and the case's pattern."""

    errors: dict[tuple[str, str, int], list[Errors]] = field(default_factory=lambda: defaultdict(list))  # and steps
    overlaps_mm: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    stages: list[tuple[int, int]] = field(default_factory=list)  # the refined plan's count, and the true one
    invalid: int = 0  # plans that refinement could not make valid

    def mean(self, method: str, steps: int, pattern: str | None = None) -> Errors:
        rows = [
            row
            for (m, p, s), own in self.errors.items()
            if (m, s) == (method, steps) and pattern in (None, p)
            for row in own
        ]
        return Errors(*np.mean(rows, axis=0))

    def table(self) -> str:
        """Markdown: all the cases, and then each pattern if there are several."""
        patterns = list(dict.fromkeys(pattern for _, pattern, _ in self.errors))
        heads = [f"{name} at {steps}" for steps in STEP_COUNTS for name in ("rotation °", "translation mm", "AUC")]
        lines = [["cases", "method", *heads, "worst overlap mm"], ["---"] * (len(heads) + 3)]
        for pattern in [None, *patterns * (len(patterns) > 1)]:
            for method in dict.fromkeys(method for method, _, _ in self.errors):
                means = [self.mean(method, steps, pattern) for steps in STEP_COUNTS]
                cells = [f"{value:.{digits}f}" for row in means for value, digits in zip(row, (4, 4, 1), strict=True)]
                overlaps = [
                    mm for (m, p), own in self.overlaps_mm.items() if m == method and pattern in (None, p) for mm in own
                ]
                lines.append([pattern or "all", method, *cells, f"{np.mean(overlaps):.3f}" if overlaps else ""])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def summary(self) -> str:
        chosen, true = np.array(self.stages).T
        line = self.mean(INTERPOLATION, STEP_COUNTS[-1])
        shares = [np.divide(self.mean(method, STEP_COUNTS[-1]), np.maximum(line, 1e-9)) for method in (SAMPLE, REFINED)]
        return (
            f"{len(true)} cases. At {STEP_COUNTS[-1]} steps, rotation and translation errors over interpolation's: raw "
            f"samples {shares[0][0]:.2f} and {shares[0][1]:.2f}, refined plans {shares[1][0]:.2f} and {shares[1][1]:.2f}.\n"
            f"Stages chosen: {chosen.mean():.1f} on average for a true {true.mean():.1f}, and off by "
            f"{np.mean(np.abs(chosen / true - 1)):.1%} a case. Plans that stayed invalid: {self.invalid}."
        )


def noise_for(batch: Batch, seed: int) -> Tensor:
    return torch.randn(batch.truth.shape, generator=torch.Generator().manual_seed(seed)).to(batch.truth.device)


def evaluate(model: MotionModel, cases: Iterable[StagedCase], seed: int = 0, post_process: bool = False) -> Scores:
    """As in the paper, every method is told the true stage counts, except the refined plan, which is what users get."""
    scores = Scores()
    for case in cases:
        course, pattern = case.course, case.course.settings.pattern
        clearance, timed = Clearance(course), timing(course)
        plan, valid = refine(clearance, sampled(model, [timed.within(model.stages(timed))], seed)[0])
        scores.invalid += not valid
        scores.stages.append((max(plan.stages.values()), max(case.motion.stages.values())))
        scores.overlaps_mm[REFINED, pattern].append(worst_overlap_mm(clearance, plan))
        full = example(timed, case.motion, model.shapes, STEP_COUNTS[-1]).to(best_device())
        for steps in STEP_COUNTS:
            batch = full.with_steps(steps)
            sample = model.denoiser.sample(batch, noise_for(batch, seed))
            motions = {INTERPOLATION: batch.straight, TIMED: batch.guide, SAMPLE: sample}
            motions |= {POST_PROCESSED: separated(course, batch, sample)} if post_process else {}
            for method, moves in (motions | {REFINED: resampled_movements(course, plan, steps)}).items():
                scores.errors[method, pattern, steps].append(errors(batch, moves))
        for method, moves in motions.items():
            staged = motion_of(timed.within(case.motion.stages), batch.clock, moves - batch.guide)
            staged = course.straight(case.motion.stages) if method == INTERPOLATION else staged
            scores.overlaps_mm[method, pattern].append(worst_overlap_mm(clearance, staged))
    return scores
