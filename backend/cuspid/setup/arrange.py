"""The arrangement nearest to the start that meets the goals, by a sequence of linear estimates.

Rough steps place the teeth by their landmarks, so that a blocked-out tooth or a crossbite cannot jam. Fine steps bring
in the surfaces. Each step is damped more than the last, so conflicting goals settle too.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cuspid.analysis.findings import shortfalls
from cuspid.analysis.row import is_molar
from cuspid_shared import rigid
from cuspid_shared.errors import NoValidPlan
from cuspid_shared.progress import Progress, part_of
from cuspid_shared.settings import Settings

from . import priorities
from .arch_goals import ArchGoals
from .arrangement import Arrangement, Dentition
from .bite_goals import bite_goals, opposed_teeth, rough_occlusion
from .caps import cap_goals, is_allowed, steady_plane
from .molars import Molars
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
FITTING_STEPS = 3
MOST_MENDING_STEPS = 8
CLOSING_STEPS = 5  # the last dampings, by which it is decided which molars move and where enamel is taken
NUDGE = 1e-6

ContactGoals = Callable[[Arrangement, np.ndarray], Iterable[Goals]]  # of the arrangement after steps, and those steps


class Arranger:
    def __init__(self, dentition: Dentition, rows: list[Neighbours], settings: Settings) -> None:
        self.start, self.rows, self.settings = dentition.start, rows, settings
        self.molars = Molars(dentition, settings)
        self.is_finished = self._is_nearly_finished()
        self.arches = [ArchGoals(dentition, row, settings, self.molars.steady) for row in dentition.rows]
        teeth = len(dentition.numbers)
        levers = [*[TOOTH_LEVERS_MM] * teeth, PLANE_LEVERS_MM, *[SHAPE_LEVERS_MM] * len(rows), np.ones(teeth)]
        self.levers_mm = np.concatenate(levers)
        self.stiffness = self._by_tooth(
            [MOLAR_STIFFNESS if is_molar(n) else TOOTH_STIFFNESS for n in dentition.numbers]
        )

    def arrange(self, progress: Progress) -> Arrangement:
        rough = self._rough(part_of(progress, 0, 0.2))
        tried = self._settle(rough, FINE_DAMPINGS, FINE_STEP_MM, part_of(progress, 0.2, 0.7))[-1:]
        if not is_allowed(tried[0], self.settings):
            # Rough steps can leave teeth too deep in each other to part, as with crossed roots. Small steps seldom do,
            # and if they jam too, the setup is the farthest that they got.
            tried = [self.start, *self._settle(self.start, CAREFUL_DAMPINGS, NEAR_MM, part_of(progress, 0.7, 1))]
        settled = next((each for each in reversed(tried) if is_allowed(each, self.settings)), None)
        if settled is None:
            raise NoValidPlan(
                "Automatic setup found no arrangement within its caps that keeps the teeth out of each other. "
                "Check the teeth's numbers, raise the caps, lock fewer teeth, or give a target."
            )
        return settled

    def _rough(self, progress: Progress) -> Arrangement:
        now = self.start
        if self.is_finished:  # landmarks would only unsettle contacts that the surfaces have right
            for _ in range(FITTING_STEPS):
                now, _ = self._step(now, self.rows, lambda *_: (), 0, ROUGH_STEP_MM, still=now.dentition.numbers)
            return now
        for count, damping in enumerate(ROUGH_DAMPINGS):
            progress(count / len(ROUGH_DAMPINGS), "Fitting the arches")
            opposed = opposed_teeth(now)
            are_steady = np.isin(now.dentition.numbers, list(self.molars.steady))[opposed]
            contacts = self._rough_contacts(opposed[~are_steady.any(1)])
            now, step_mm = self._step(now, self.rows, contacts, damping, ROUGH_STEP_MM)
            if (count > 1 or step_mm < ROUGH_ENOUGH_MM) and self._released_molars(now):
                continue
            if step_mm < ROUGH_ENOUGH_MM:
                break
        return now

    def _settle(
        self, now: Arrangement, dampings: tuple[int, ...], most_mm: float, progress: Progress
    ) -> list[Arrangement]:
        """Each step's arrangement. After the last damping, steps heed only the goals that must hold."""
        opposed, step_mm, rows, trail = opposed_teeth(now), np.inf, self.rows, []
        for count, damping in enumerate(dampings + dampings[-1:] * MOST_MENDING_STEPS):
            progress(min(count / len(dampings), 1), "Settling the contacts")
            mending = count >= len(dampings)
            exact = mending or step_mm < EXACT_FROM_MM
            if rows is self.rows and count:
                is_late = count >= len(dampings) - CLOSING_STEPS
                if is_late or (not self._released_molars(now) and exact):
                    rows = [row.in_strips(now) for row in rows]
            opposed = np.unique(np.vstack([opposed, opposed_teeth(now)]), axis=0)  # once opposed, always: no flicker
            surfaces = SurfaceGoals(now, rows, opposed, exact=exact)
            now, step_mm = self._step(now, rows, surfaces, damping, most_mm, priorities.CLEAR_BITE if mending else 0)
            trail.append(now)
            if exact and step_mm < FINE_ENOUGH_MM and rows is not self.rows:
                break
        return trail

    def _is_nearly_finished(self) -> bool:
        dentition = self.start.dentition
        faults = [
            each
            for each in shortfalls(dentition.measurements)
            if each["kind"] != "open-bite" or not all(map(is_molar, each["teeth"]))
        ]
        in_line = all(row.is_aligned == 1 and (row.row.gaps_mm[row.closing] < NEAR_MM).all() for row in self.rows)
        return in_line and not faults and self.molars.held == self.molars.steady and not dentition.turned

    def _released_molars(self, now: Arrangement) -> bool:
        """Frees the molars of each arch whose other teeth cannot put its room right. Whether that freed any."""
        released = [self.molars.release(row.row.arch) for row in self.rows if row.lacks_or_spares_room(now)]
        return any(released)

    def _rough_contacts(self, opposed: np.ndarray) -> ContactGoals:
        return lambda now, _: [*rough_occlusion(now, opposed), *(g for row in self.rows for g in row.rough_goals(now))]

    def _goals(self, now: Arrangement, rows: list[Neighbours]) -> Iterator[Goals]:
        yield from cap_goals(now, self.start, self.settings.setup)
        yield from steady_plane(now, self.start, anchored=len(self.molars.steady) > 1)
        yield from self.molars(now)
        for arch, row in zip(self.arches, rows, strict=True):
            yield from arch(now)
            yield from row.goals(now)
        if len(self.rows) == 2:
            yield from bite_goals(now, self.molars.steady)

    def _step(
        self,
        now: Arrangement,
        rows: list[Neighbours],
        contact_goals: ContactGoals,
        damping: float,
        most_mm: float,
        least_force: float = 0,
        still: Iterable[int] = (),
    ) -> tuple[Arrangement, float]:
        """The next arrangement, and how far the goals drew a tooth, which may be more than `most_mm` let it go."""
        still = {*still, *self.settings.lock, *self.molars.held}
        free = np.flatnonzero(self._by_tooth([n in still for n in now.dentition.numbers]) == 0)
        nudges = np.vstack([np.zeros(now.unknowns), NUDGE * np.eye(now.unknowns)[free]])
        nudged = now.stepped(nudges)
        parts = [*self._goals(nudged, rows), *contact_goals(nudged, nudges)]
        goals = joined(part for part in parts if np.max(part.force, initial=0) >= least_force)
        if self.is_finished:  # niceties are not worth moving every tooth for
            goals = goals._replace(force=goals.force * (goals.force >= priorities.STEADY_PLANE))
        values, slopes = goals.value[0], (goals.value[1:] - goals.value[0]).T / NUDGE

        homeward = rigid.between(now.frames, self.start.frames).ravel()
        pull = self.stiffness * self.levers_mm**2 * np.pad(homeward, (0, now.unknowns - len(homeward)))
        stiffness = np.maximum(self.stiffness, ARCH_STIFFNESS) * (1 + damping) * self.levers_mm**2
        step = np.zeros(now.unknowns)
        step[free] = least_step(stiffness[free], pull[free], goals._replace(value=values), slopes)
        step_mm = float(np.abs(step * self.levers_mm)[: len(homeward)].max())
        return now.stepped(step * most_mm / max(step_mm, most_mm)), step_mm

    def _by_tooth(self, values: list[float]) -> np.ndarray:
        """One value a tooth, spread over its six unknowns; zero for all other unknowns."""
        return np.pad(np.repeat(values, 6), (0, self.start.unknowns - 6 * len(values)))
