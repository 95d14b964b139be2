"""Making a proposal valid: refine each arch, open the bite, and add stages only where nothing else helps."""

import math
from collections.abc import Iterator

import numpy as np

from cuspid_shared.fdi import Arch
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.settings import MAX_STAGES

from .bite import MOST_OPENING_MM, Hinge, eased
from .clearance import Clearance
from .controls import obeying
from .problem import Motion
from .refinement.gauss_newton import Refinement

GROWTH = (1.0, 1.04, 1.1, 1.2, 1.4, 1.7, 2.2)  # the stage counts that are tried, over the proposal's
EASY_OPENING_MM = 3.5  # past this, the teeth are first asked to give way


def refine(clearance: Clearance, proposal: Motion, progress: Progress = silent) -> tuple[Motion, bool]:
    """Each arch on its own, in more stages than proposed if it must; and whether both then keep the rules."""
    problem, motion = clearance.problem, proposal
    for done, (arch, own) in enumerate(problem.arches.items()):
        report = part_of(progress, done / len(problem.arches), (done + 1) / len(problem.arches))
        for stages in _longer(motion.stages, [arch]):
            motion, valid = _solved(clearance, proposal, problem.resampled(motion, stages), own, None, report)
            if valid:
                break
        else:
            return motion, False
    return motion, True


def clear_bite(clearance: Clearance, motion: Motion, progress: Progress = silent) -> tuple[Motion, np.ndarray]:
    """The lower jaw's motions (S + 1, 4, 4), and the teeth's motion, which changes only if they had to give way."""
    problem = clearance.problem
    if len(problem.arches) < 2:
        return motion, closed_bite(motion)
    progress(0.0, "Clearing the bite")
    hinge, everyone = Hinge(clearance), np.arange(len(problem.teeth))
    opening, clear = hinge.least_opening(motion.frames)
    if clear and opening.max() <= EASY_OPENING_MM:
        return motion, hinge.motions(opening)

    # Interlocked teeth may need a far wider opening than a small detour would. Both arches get the longer one's time.
    together = dict.fromkeys(motion.stages, max(motion.stages.values()))
    attempts = [(EASY_OPENING_MM, together)]
    attempts += [] if clear else [(MOST_OPENING_MM, stages) for stages in _longer(together, list(together))]
    for cap_mm, stages in attempts:
        start = obeying(problem, problem.resampled(motion, stages))
        bite = hinge.motions(eased(np.minimum(hinge.least_opening(start.frames)[0], cap_mm)))
        yielded, valid = _solved(clearance, start, start, everyone, bite, progress)
        if valid:
            least, enough = hinge.least_opening(yielded.frames)
            return yielded, hinge.motions(least) if enough and least.max() <= cap_mm else bite
    return motion, hinge.motions(opening)


def closed_bite(motion: Motion) -> np.ndarray:
    return np.tile(np.eye(4), (motion.frames.shape[1], 1, 1))


def _solved(
    clearance: Clearance,
    proposal: Motion,
    start: Motion,
    among: np.ndarray,
    bite: np.ndarray | None,
    progress: Progress,
) -> tuple[Motion, bool]:
    problem = clearance.problem
    refinement = Refinement(clearance, obeying(problem, problem.resampled(proposal, start.stages)), among, bite)
    frames = start.frames.copy()
    own = np.isin(np.arange(len(frames)), among)
    if start.stages == proposal.stages or problem.settings.named_teeth:
        frames[own] = refinement.proposed[own]
    frames, valid = refinement.solve(frames, progress)
    return Motion(frames, start.stages), valid


def _longer(stages: dict[Arch, int], arches: list[Arch]) -> Iterator[dict[Arch, int]]:
    """The same stage counts, and then ever larger ones for `arches`."""
    tried = None
    for growth in GROWTH:
        longer = stages | {arch: min(math.ceil(stages[arch] * growth), MAX_STAGES) for arch in arches}
        if longer != tried:
            yield (tried := longer)
