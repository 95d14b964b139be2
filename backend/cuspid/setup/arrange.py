"""The arrangement nearest to the start that meets the goals, by a sequence of linear estimates.

Rough steps place the teeth by their landmarks, so that a blocked-out tooth or a crossbite cannot jam. Fine steps bring
in the surfaces. Each step is damped more than the last, so conflicting goals settle too.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cuspid_shared import rigid
from cuspid_shared.errors import NoValidPlan
from cuspid_shared.progress import Progress, part_of
from cuspid_shared.settings import Settings

from . import priorities
from .arch_goals import ArchGoals
from .arrangement import Arrangement, Dentition
from .bite_goals import bite_goals, opposed_teeth, rough_occlusion
from .caps import cap_goals, is_allowed, is_molar, steady_plane
from .neighbours import Neighbours
from .solver import Goals, joined, least_step
from .surface_goals import NEAR_MM, SurfaceGoals

# Millimetres of movement for one unit of each unknown. Tip and torque swing a root, so they count for most.
TOOTH_LEVERS_MM = np.array([1, 1, 1, 6, 6, 4])
PLANE_LEVERS_MM = np.array([1, 1, 1, 20, 20, 20])
SHAPE_LEVERS_MM = np.array([1, 1, 1, 1, 1, 20, 1, 6, 3])
TOOTH_STIFFNESS, MOLAR_STIFFNESS, ARCH_STIFFNESS = 0.5, 1.0, 0.05

ROUGH_DAMPINGS, ROUGH_STEP_MM, ROUGH_ENOUGH_MM = (0, 0, 0.5, 1, 2, 4, 8, 16), 4.0, 0.3
FINE_DAMPINGS, FINE_STEP_MM, FINE_ENOUGH_MM = (1, 1, 2, 4, 8, 16, 64, 256, 1024), 1.0, 0.02
CAREFUL_DAMPINGS = (4,) * 16 + FINE_DAMPINGS[4:]
EXACT_FROM_MM = 0.15
MOST_MENDING_STEPS = 8
NUDGE = 1e-6

ContactGoals = Callable[[Arrangement, np.ndarray], Iterable[Goals]]  # of the arrangement after steps, and those steps


class Arranger:
    def __init__(self, dentition: Dentition, rows: list[Neighbours], settings: Settings) -> None:
        self.start, self.rows, self.settings = dentition.start, rows, settings
        self.arches = [ArchGoals(dentition, row, settings) for row in dentition.rows]
        teeth = len(dentition.numbers)
        levers = [*[TOOTH_LEVERS_MM] * teeth, PLANE_LEVERS_MM, *[SHAPE_LEVERS_MM] * len(rows), np.ones(teeth)]
        self.levers_mm = np.concatenate(levers)
        self.stiffness = self._by_tooth(
            [MOLAR_STIFFNESS if is_molar(n) else TOOTH_STIFFNESS for n in dentition.numbers]
        )
        self.free = np.flatnonzero(self._by_tooth([n in settings.lock for n in dentition.numbers]) == 0)

    def arrange(self, progress: Progress) -> Arrangement:
        rough = self._rough(part_of(progress, 0, 0.2))
        settled = self._settle(rough, FINE_DAMPINGS, FINE_STEP_MM, part_of(progress, 0.2, 0.7))
        # Rough steps can leave teeth too deep in each other to part, as with crossed roots. Small steps never do.
        settled = settled or self._settle(self.start, CAREFUL_DAMPINGS, NEAR_MM, part_of(progress, 0.7, 1))
        if settled is None:
            raise NoValidPlan(
                "Automatic setup found no arrangement within its caps that keeps the teeth out of each other. "
                "Check the teeth's numbers, raise the caps, lock fewer teeth, or give a target."
            )
        return settled

    def _rough(self, progress: Progress) -> Arrangement:
        now = self.start
        for count, damping in enumerate(ROUGH_DAMPINGS):
            progress(count / len(ROUGH_DAMPINGS), "Fitting the arches")
            now, step_mm = self._step(now, self._rough_contacts(opposed_teeth(now)), damping, ROUGH_STEP_MM)
            if step_mm < ROUGH_ENOUGH_MM:
                break
        return now

    def _settle(
        self, now: Arrangement, dampings: tuple[int, ...], most_mm: float, progress: Progress
    ) -> Arrangement | None:
        """If the goals have not settled by the last damping, further steps heed only those that must hold."""
        opposed, step_mm = opposed_teeth(now), np.inf
        for count, damping in enumerate(dampings + dampings[-1:] * MOST_MENDING_STEPS):
            progress(min(count / len(dampings), 1), "Settling the contacts")
            mending = count >= len(dampings)
            exact = mending or step_mm < EXACT_FROM_MM
            opposed = np.unique(np.vstack([opposed, opposed_teeth(now)]), axis=0)  # once opposed, always: no flicker
            surfaces = SurfaceGoals(now, self.rows, opposed, exact=exact)
            now, step_mm = self._step(now, surfaces, damping, most_mm, priorities.CLEAR_BITE if mending else 0)
            if exact and step_mm < FINE_ENOUGH_MM:
                break
        return now if is_allowed(now, self.settings) else None

    def _rough_contacts(self, opposed: np.ndarray) -> ContactGoals:
        return lambda now, _: [*rough_occlusion(now, opposed), *(g for row in self.rows for g in row.rough_goals(now))]

    def _goals(self, now: Arrangement) -> Iterator[Goals]:
        yield from cap_goals(now, self.start, self.settings.setup)
        yield from steady_plane(now, self.start)
        for arch, row in zip(self.arches, self.rows, strict=True):
            yield from arch(now)
            yield from row.goals(now)
        if len(self.rows) == 2:
            yield from bite_goals(now)

    def _step(
        self, now: Arrangement, contact_goals: ContactGoals, damping: float, most_mm: float, least_force: float = 0
    ) -> tuple[Arrangement, float]:
        """The next arrangement, and how far the goals drew a tooth, which may be more than `most_mm` let it go."""
        nudges = np.vstack([np.zeros(now.unknowns), NUDGE * np.eye(now.unknowns)[self.free]])
        nudged = now.stepped(nudges)
        parts = [*self._goals(nudged), *contact_goals(nudged, nudges)]
        goals = joined(part for part in parts if np.max(part.force, initial=0) >= least_force)
        values, slopes = goals.value[0], (goals.value[1:] - goals.value[0]).T / NUDGE

        homeward = rigid.between(now.frames, self.start.frames).ravel()
        pull = self.stiffness * self.levers_mm**2 * np.pad(homeward, (0, now.unknowns - len(homeward)))
        stiffness = np.maximum(self.stiffness, ARCH_STIFFNESS) * (1 + damping) * self.levers_mm**2
        step = np.zeros(now.unknowns)
        step[self.free] = least_step(stiffness[self.free], pull[self.free], goals._replace(value=values), slopes)
        step_mm = float(np.abs(step * self.levers_mm)[: len(homeward)].max())
        return now.stepped(step * most_mm / max(step_mm, most_mm)), step_mm

    def _by_tooth(self, values: list[float]) -> np.ndarray:
        """One value a tooth, spread over its six unknowns; zero for all other unknowns."""
        return np.pad(np.repeat(values, 6), (0, self.start.unknowns - 6 * len(values)))
