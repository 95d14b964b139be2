"""What is to be planned, and the motions that proposers and refinement make of it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cuspid.analysis.jaw_relation import JawRelation
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.fdi import Arch
from cuspid_shared.settings import Settings

from .limits import limit_use, limit_vectors, steps_of, surface_steps

ROUNDING = 1e-4  # a movement of exactly ten steps, read from float32, must not ask for eleven


@dataclass(frozen=True, eq=False)
class Motion:
    """Every tooth's frame (T, S + 1, 4, 4) at every stage. An arch holds still once its own `stages` are over."""

    frames: np.ndarray
    stages: dict[Arch, int]


@dataclass(frozen=True, eq=False)
class StagingProblem:
    """Teeth that are to go from their own frames to `end` (T, 4, 4). Arrays follow the order of `teeth`."""

    teeth: tuple[Tooth, ...]
    end: np.ndarray
    settings: Settings
    relation: JawRelation = field(default_factory=JawRelation)
    superimposed: dict[Arch, np.ndarray] = field(default_factory=dict)  # the motions taken out of a given target

    @cached_property
    def numbers(self) -> list[int]:
        return [tooth.fdi for tooth in self.teeth]

    @cached_property
    def start(self) -> np.ndarray:
        return np.array([tooth.frame for tooth in self.teeth])

    @cached_property
    def arches(self) -> dict[Arch, np.ndarray]:
        """The indices of the teeth of each arch that has any."""
        arch_of = np.array([fdi.arch_of(tooth) for tooth in self.numbers])
        return {arch: np.flatnonzero(arch_of == arch) for arch in fdi.ARCHES if arch in arch_of}

    @cached_property
    def limits(self) -> np.ndarray:
        return limit_vectors(map(self.settings.limits_of, self.numbers))

    @cached_property
    def need(self) -> np.ndarray:
        """The stages (T,), not rounded, that each tooth needs for its straight line."""
        return np.array(
            [self.stages_between(index, *ends) for index, ends in enumerate(zip(self.start, self.end, strict=True))]
        )

    def stages_between(self, index: int, start: np.ndarray, end: np.ndarray) -> float:
        """What a tooth needs between two frames. Its axes turn on the way, so the steepest part of the line decides."""
        parts = 16
        line = rigid.interpolate(start, end, np.linspace(0, 1, parts + 1))
        need = limit_use(steps_of(line)[None], self.limits[[index]]).max()
        if cap_mm := self.settings.limits_of(self.numbers[index]).surface_mm:
            need = max(need, surface_steps(self.teeth[index].capped.field.vertices, line)[0].max() / cap_mm)
        return float(need * parts)

    def stage_counts(self, need: np.ndarray) -> dict[Arch, int]:
        """Each arch's stage count, from what each tooth needs (T,)."""
        return {arch: max(rounded_up(need[own].max()), 1) for arch, own in self.arches.items()}

    def last_stages(self, stages: dict[Arch, int]) -> np.ndarray:
        """Each tooth's last stage (T,), from each arch's."""
        return np.array([stages[fdi.arch_of(tooth)] for tooth in self.numbers])

    def first_stages(self, stages: dict[Arch, int]) -> np.ndarray:
        """The stage (T,) through which each tooth is delayed."""
        return np.minimum([self.settings.delay.get(tooth, 0) for tooth in self.numbers], self.last_stages(stages) - 1)

    def clock(self, stages: dict[Arch, int], at: np.ndarray | None = None) -> np.ndarray:
        """The share (T, S + 1) of the time that it may move in that each tooth has used at each stage, or `at` (N,)."""
        at = np.arange(max(stages.values()) + 1) if at is None else at
        first, last = self.first_stages(stages)[:, None], self.last_stages(stages)[:, None]
        return ((at - first) / (last - first)).clip(0, 1)

    def straight(self, stages: dict[Arch, int], share: np.ndarray | None = None) -> Motion:
        """Each tooth along its straight line, evenly or having gone `share` (T, S + 1) of the way."""
        share = self.clock(stages) if share is None else share
        return Motion(rigid.interpolate(self.start[:, None], self.end[:, None], share), stages)

    def resampled(self, motion: Motion, stages: dict[Arch, int]) -> Motion:
        """The same motion in other numbers of stages."""
        first, last = self.first_stages(motion.stages)[:, None], self.last_stages(motion.stages)[:, None]
        return Motion(frames_at(motion.frames, first + self.clock(stages) * (last - first)), stages)


def rounded_up(stages: float) -> int:
    return int(np.ceil(stages - ROUNDING))


def frames_at(frames: np.ndarray, stage: np.ndarray) -> np.ndarray:
    """Frames (T, S + 1, 4, 4) at fractional stages (T, N)."""
    before, tooth = np.minimum(stage.astype(int), frames.shape[1] - 2), np.arange(len(frames))[:, None]
    return rigid.interpolate(frames[tooth, before], frames[tooth, before + 1], stage - before)
