"""The clinician's controls (lock, delay, extraction, pins): what they demand of a motion, and where they hold it."""

from itertools import pairwise

import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, NoValidPlan, fault
from cuspid_shared.fdi import Arch
from cuspid_shared.settings import MAX_STAGES

from .problem import ROUNDING, Motion, StagingProblem, rounded_up


def key_frames(problem: StagingProblem, index: int) -> dict[int, np.ndarray]:
    """The frames that a tooth must have before its last one, in the order of their stages."""
    tooth, settings, start = problem.numbers[index], problem.settings, problem.start[index]
    keys = {0: start, settings.delay.get(tooth, 0): start}
    for pin in sorted((pin for pin in settings.pins if pin.tooth == tooth), key=lambda pin: pin.stage):
        if pin.stage <= max(keys) or is_held(problem, tooth):
            raise BadInput(
                f"Tooth {tooth} is pinned at stage {pin.stage}, where it is already locked, delayed, extracted or "
                "pinned. Remove one of the two.",
                faults=[fault("pin", [tooth], "its pin contradicts another control", pin.stage)],
            )
        keys[pin.stage] = rigid.from_vector(rigid.to_vector(np.array(pin.pose))) @ start
    return keys


def is_held(problem: StagingProblem, tooth: int) -> bool:
    return tooth in problem.settings.lock or tooth in problem.settings.extract


def least_stages(problem: StagingProblem) -> dict[Arch, int]:
    """What the limits and the controls demand of each arch."""
    need = problem.need.copy()
    for index in _controlled(problem):
        tooth, keys = problem.numbers[index], key_frames(problem, index)
        for before, after in pairwise(keys):
            if (between := rounded_up(problem.stages_between(index, keys[before], keys[after]))) > after - before:
                raise BadInput(
                    f"Tooth {tooth} cannot reach its pinned pose by stage {after} within the limits. "
                    f"Pin it at stage {before + between} or later.",
                    faults=[fault("pin", [tooth], "its pinned pose is out of reach", after)],
                )
        last = max(keys)
        need[index] = max(
            last + problem.stages_between(index, keys[last], problem.end[index]), problem.settings.extract.get(tooth, 0)
        )
    if need.max() > MAX_STAGES + ROUNDING:
        raise NoValidPlan(
            f"Tooth {problem.numbers[need.argmax()]} needs {np.ceil(need.max()):g} stages, and the most is "
            f"{MAX_STAGES}. Check that the target lies where the start does, and check the limits, delays and pins.",
            faults=[fault("too-long", [problem.numbers[need.argmax()]], "it needs too many stages")],
        )
    return problem.stage_counts(need)


def free_stages(problem: StagingProblem, stages: dict[Arch, int]) -> np.ndarray:
    """Where (T, S + 1) refinement may move a tooth."""
    clock = problem.clock(stages)
    free = (clock > 0) & (clock < 1)
    for index in _controlled(problem):
        tooth = problem.numbers[index]
        free[index, list(key_frames(problem, index))] = False
        free[index] &= not is_held(problem, tooth)
    return free


def obeying(problem: StagingProblem, motion: Motion) -> Motion:
    """The motion with its ends exact, held teeth still, and paths bent through pins. Delays are the timing's affair."""
    frames, clock = motion.frames.copy(), problem.clock(motion.stages)
    stage = np.arange(frames.shape[1])
    frames[clock == 1] = np.repeat(problem.end, (clock == 1).sum(1), axis=0)
    frames[clock == 0] = np.repeat(problem.start, (clock == 0).sum(1), axis=0)
    for index in _controlled(problem):
        tooth = problem.numbers[index]
        last, path = motion.stages[fdi.arch_of(tooth)], frames[index]
        if is_held(problem, tooth):
            frames[index] = problem.start[index]
            continue
        keys = key_frames(problem, index) | {last: problem.end[index]}
        misses = rigid.between(path[list(keys)], np.array(list(keys.values())))
        frames[index] = path @ rigid.from_vector(np.column_stack([np.interp(stage, list(keys), it) for it in misses.T]))
    return Motion(frames, motion.stages)


def _controlled(problem: StagingProblem) -> list[int]:
    named = problem.settings.named_teeth
    return [index for index, tooth in enumerate(problem.numbers) if tooth in named]
