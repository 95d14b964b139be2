"""The second stage of training: the denoiser, on staged cases whose teeth the encoders have already described."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cuspid.learning.blocks import device_of
from cuspid.learning.curves import History
from cuspid.learning.loop import Schedule, train
from cuspid.learning.precision import fast_arithmetic
from cuspid.learning.weights import weights_of
from cuspid.staging.timing import timing
from cuspid.teeth.encoders.networks import ShapeEncoder
from cuspid_shared import fdi
from cuspid_shared.progress import Progress, silent
from cuspid_shared.settings import PATTERNS

from ..model import stage_count
from ..model.batch import Batch, joined
from ..model.conditions import example
from ..model.denoiser import Denoiser
from ..model.motion_model import MotionModel
from .datasets import StagedCase
from .losses import LossWeights, motion_losses

CASES_A_STEP = 3
PURE_NOISE_SHARE = 0.55  # of the training steps: the first pass of sampling has the most to learn
SECOND_PASS_SHARE = 0.3  # those that are given an earlier estimate
SMALLEST_SPREAD = 0.005


@dataclass(frozen=True, eq=False)
class Lesson:
    """What training keeps of a case, once its meshes are let go."""

    batch: Batch
    counts: np.ndarray  # (2, FEATURES + 1) each arch's stage-count features and true count; zero for an absent arch

    @classmethod
    def of(cls, case: StagedCase, shapes: ShapeEncoder, steps: int) -> "Lesson":
        timed, counts = timing(case.problem), np.zeros((len(fdi.ARCHES), stage_count.FEATURES + 1))
        for arch, stages in case.motion.stages.items():
            counts[fdi.ARCHES.index(arch)] = *stage_count.features(timed, arch), stages
        return cls(example(timed, case.motion, shapes, steps), counts)

    @property
    def pattern(self) -> str:
        return PATTERNS[int(self.batch.patterns[0])]


class Objective(nn.Module):
    """Draws batches for a network, a third of them at a half or a quarter of the steps.

    `mirror` suits plans that treat left and right alike.
    """

    def __init__(
        self,
        network: nn.Module,
        losses: Callable[[Batch, list[int], np.random.Generator], dict[str, Tensor]],
        lessons: Sequence[Lesson],
        mirror: bool,
    ) -> None:
        super().__init__()
        self.network, self.losses, self.lessons, self.mirror = network, losses, lessons, mirror

    def forward(self, random: np.random.Generator, share: float) -> dict[str, Tensor]:
        cases = [self.lessons[index].batch for index in random.integers(len(self.lessons), size=CASES_A_STEP)]
        cases = [case.mirrored() if self.mirror and random.random() < 0.5 else case for case in cases]
        batch = joined(cases)
        batch = batch.with_steps(batch.steps // random.choice([1, 1, 1, 1, 2, 4])).to(device_of(self))
        return self.losses(batch, [len(case.kinds) for case in cases], random)


def denoising(denoiser: Denoiser, weights: LossWeights, lessons: Sequence[Lesson], mirror: bool) -> Objective:
    def losses(batch: Batch, teeth: list[int], random: np.random.Generator) -> dict[str, Tensor]:
        clean, draw = denoiser.diffused(batch, batch.truth), random.random() * denoiser.design.diffusion
        levels, earlier = torch.full_like(batch.kinds, denoiser.noise.steps), None
        with fast_arithmetic(clean.device):
            if draw > 1 - SECOND_PASS_SHARE and denoiser.builds_on_earlier:
                with torch.no_grad():
                    earlier = denoiser(batch, torch.randn_like(clean), levels)
                torch.clear_autocast_cache()  # it holds the weights without their gradients
            if draw > PURE_NOISE_SHARE:
                levels = levels.new_tensor(random.integers(1, denoiser.noise.steps, len(teeth)).repeat(teeth))
            predicted = denoiser(batch, denoiser.noise.noised(clean, levels, torch.randn_like(clean)), levels, earlier)
        return motion_losses(batch, denoiser.motion(batch, predicted), weights, len(teeth))

    return Objective(denoiser, losses, lessons, mirror)


def train_model(
    model: MotionModel,
    lessons: Sequence[Lesson],
    schedule: Schedule,
    weights: LossWeights,
    run: Path | None = None,
    *,
    mirror: bool = False,
    progress: Progress = silent,
) -> History:
    """Train `model` in place: its denoiser, and the stage counts of the patterns that the lessons have."""
    for lesson in lessons:
        model.make_room_for(lesson.pattern)
    options = {"losses": asdict(weights), "mirror": mirror}
    digest = hashlib.sha256(repr([options, model.denoiser.design]).encode())
    for array in weights_of(model.denoiser).values():
        digest.update(array.tobytes())
    for lesson in lessons:
        digest.update(lesson.pattern.encode() + lesson.batch.truth.numpy().tobytes())
    model.denoiser.expect(_spread(model.denoiser, lessons).to(model.device))
    objective = denoising(model.denoiser, weights, lessons, mirror)
    history = train(objective, schedule, run, data_key=digest.hexdigest(), progress=progress)

    model.patterns = tuple(pattern for pattern in PATTERNS if any(lesson.pattern == pattern for lesson in lessons))
    for pattern in model.patterns:
        by_arch = np.stack([lesson.counts for lesson in lessons if lesson.pattern == pattern], axis=1)
        for rule, counts in zip(model.stage_rules[pattern], by_arch, strict=True):
            if len(counts := counts[counts[:, -1] > 0]):
                rule[:] = stage_count.fitted_rule(rule, counts[:, :-1], counts[:, -1])
    model.trainings.append({"cases": len(lessons), "steps": int(history[-1]["step"]), **options})
    return history


def _spread(denoiser: Denoiser, lessons: Sequence[Lesson]) -> Tensor:
    batch = joined([lesson.batch for lesson in lessons[:500]])
    velocity = ((batch.truth - denoiser.line(batch)) / batch.unit).diff(dim=0) * batch.steps
    return velocity.unflatten(-1, (2, 3)).norm(dim=-1).mean((0, 1)).clamp(min=SMALLEST_SPREAD).repeat_interleave(3)
