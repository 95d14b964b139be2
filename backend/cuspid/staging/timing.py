"""The staging patterns: when each movement of each tooth starts and ends, and how many stages that takes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.fdi import Arch
from cuspid_shared.movements import movement
from cuspid_shared.settings import MAX_STAGES

from .limits import limit_use, steps_of
from .problem import Motion, StagingProblem, rounded_up

PACE = 0.95  # of the limits, within a phase: the rest is room for detours
NEXT_PHASE_AT = 2 / 3  # of the phase before
NEXT_TOOTH_AT = 1 / 2  # of the way of the tooth behind
COMING_FORWARD_MM = 0.3
Windows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Timing:
    """Each of the six movements of each tooth runs evenly from the stage `first` (T, 6) to the stage `last`."""

    problem: StagingProblem
    first: np.ndarray
    last: np.ndarray
    needs: np.ndarray  # (T, 6) the stages that each takes at its limit
    stages: dict[Arch, int]

    def shares(self) -> np.ndarray:
        """How much (S + 1, T, 6) of each movement is done at each stage."""
        stage = np.arange(max(self.stages.values()) + 1)[:, None, None]
        return np.clip((stage - self.first) / (self.last - self.first), 0, 1)

    def motion(self) -> Motion:
        start = self.problem.start
        vectors = self.shares() * rigid.between(start, self.problem.end)
        return Motion((start @ rigid.from_vector(vectors)).swapaxes(0, 1), self.stages)

    def within(self, stages: dict[Arch, int]) -> "Timing":
        """Stretched or squeezed to other stage counts. Where time is short, phases overlap before they hurry."""
        problem = self.problem
        begin, end = problem.first_stages(stages)[:, None], problem.last_stages(stages)[:, None]
        began, ended = problem.first_stages(self.stages)[:, None], problem.last_stages(self.stages)[:, None]
        scale = (end - begin) / (ended - began)
        length = np.minimum(np.maximum((self.last - self.first) * scale, self.needs), end - begin)
        first = np.minimum(begin + (self.first - began) * scale, end - length)
        return Timing(self.problem, first, first + length, self.needs, stages)

    def varied(self, random: np.random.Generator) -> "Timing":
        """Teeth with time to spare spend part of it waiting, or finish early; neighbours lean the same way."""
        along = np.array([fdi.position(tooth) * (1 if fdi.is_left(tooth) else -1) for tooth in self.problem.numbers])
        phases = random.uniform(0, 2 * np.pi, 2)[[int(fdi.is_lower(tooth)) for tooth in self.problem.numbers]]
        lean = np.sin(along * random.uniform(0.1, 0.5) + phases)[:, None] * random.uniform(0.3, 0.6)
        length = self.last - self.first
        spare = np.maximum(length - self.needs.max(1, keepdims=True) / PACE, 0)
        first, last = self.first + spare * lean.clip(min=0), self.last + spare * lean.clip(max=0)
        return Timing(self.problem, first, last, self.needs, self.stages)


def timing(problem: StagingProblem, pattern: str | None = None) -> Timing:
    """The timing of a pattern, by default the settings', in as few stages as it and the delays allow."""
    needs, pattern = _needs(problem), pattern or problem.settings.pattern
    first, last = np.zeros_like(needs), np.zeros_like(needs)
    moves = totals(problem)
    for own in problem.arches.values():
        if pattern == "simultaneous":
            last[own] = max(rounded_up(problem.need[own].max()), 1)
        else:
            teeth, durations = [problem.numbers[index] for index in own], np.ceil(needs[own] / PACE - 0.01)
            first[own], last[own] = _WINDOWS[pattern](teeth, moves[own], durations)
    delays = np.array([problem.settings.delay.get(tooth, 0) for tooth in problem.numbers])
    own_counts = problem.stage_counts(last.max(1))
    counts = problem.stage_counts(np.maximum(last.max(1), delays + problem.need))
    counts = {arch: min(count, MAX_STAGES) for arch, count in counts.items()}
    stretch = (problem.last_stages(counts) / problem.last_stages(own_counts))[:, None]
    first = np.maximum(first * stretch, problem.first_stages(counts)[:, None])
    return Timing(problem, first, np.maximum(last * stretch, first + 1e-6), needs, counts).within(counts)


def _needs(problem: StagingProblem) -> np.ndarray:
    parts = 16
    line = rigid.interpolate(problem.start[:, None], problem.end[:, None], np.linspace(0, 1, parts + 1))
    needs = limit_use(steps_of(line), problem.limits).max(1)[:, [0, 0, 1, 2, 3, 4]] * parts
    return needs * (problem.need / needs.max(1).clip(min=1e-9))[:, None]  # a cap on the surface's step slows all six


def totals(problem: StagingProblem) -> np.ndarray:
    """Each tooth's six movements (T, 6) from the start to the end."""
    return np.array([movement(*each) for each in zip(problem.numbers, problem.start, problem.end, strict=True)])


def _two_phases(early: np.ndarray, durations: np.ndarray) -> Windows:
    """The movements that are `early` (T, 6) go together, and then the others."""
    one, other = durations[early].max(initial=0), durations[~early].max(initial=0)
    second = np.ceil(NEXT_PHASE_AT * one) if other else 0
    return np.where(early, 0, second), np.where(early, one, max(second + other, one))


def _space_first(teeth: list[int], moves: np.ndarray, durations: np.ndarray) -> Windows:
    """Whatever makes room goes first: moving back, outward or into the gum, and leaning outward."""
    return _two_phases(moves * (-1, 1, -1, 1, 0, 0) > 1e-3, durations)


def _anterior_first(teeth: list[int], moves: np.ndarray, durations: np.ndarray) -> Windows:
    return _two_phases(np.array([[fdi.is_front(tooth)] * 6 for tooth in teeth]), durations)


def _sequential(teeth: list[int], moves: np.ndarray, durations: np.ndarray) -> Windows:
    """On each side from the back, a tooth starts when the one behind is halfway, and never overtakes it.

    The incisors follow together, with any tooth that comes forward: it has to wait for room.
    """
    first, last, duration = np.zeros(len(teeth)), np.zeros(len(teeth)), durations.max(1)
    together = np.array([fdi.position(tooth) <= 2 for tooth in teeth]) | (moves[:, 0] > COMING_FORWARD_MM)
    released = 0.0
    for left in (False, True):
        start = end = 0.0
        for index in sorted(np.flatnonzero(~together & (duration > 0)), key=lambda it: -fdi.position(teeth[it])):
            if fdi.is_left(teeth[index]) == left:
                end = max(start + duration[index], end)
                first[index], last[index] = start, end
                start += np.ceil(NEXT_TOOTH_AT * (end - start))
        released = max(released, start)
    if duration[together].any():
        first[together], last[together] = released, max(released + duration[together].max(), last.max())
    return first[:, None], last[:, None]


_WINDOWS: dict[str, Callable[[list[int], np.ndarray, np.ndarray], Windows]] = {
    "space-first": _space_first,
    "sequential": _sequential,
    "anterior-first": _anterior_first,
}
