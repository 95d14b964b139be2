"""The arrangement nearest to the start that meets the goals, by a sequence of linear estimates."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cuspid_shared import rigid
from cuspid_shared.progress import Progress
from cuspid_shared.settings import Settings

from .arch_goals import ArchGoals
from .bite_goals import bite_goals, opposed_teeth, rough_occlusion
from .caps import cap_goals, is_molar, steady_plane
from .mouth import Arrangement, Mouth
from .neighbours import Neighbours
from .solver import Goals, joined, least_step
from .surface_goals import SurfaceGoals

# Millimetres of movement in each of a tooth's six unknowns. Tip and torque swing a root, so they count for more.
TOOTH_LEVERS_MM = np.array([1, 1, 1, 6, 6, 4])
PLANE_LEVERS_MM = np.array([1, 1, 1, 20, 20, 20])
SHAPE_LEVERS_MM = np.array([1, 1, 1, 1, 1, 20, 1, 6, 3])
TOOTH_STIFFNESS, MOLAR_STIFFNESS, ARCH_DAMPING = 0.5, 1.0, 0.05
ROUGH_STEPS, ROUGH_STEP_MM, ROUGH_ENOUGH_MM = 10, 4.0, 0.25
FINE_DAMPINGS, FINE_STEP_MM, FINE_ENOUGH_MM = (1, 1, 2, 4, 8, 16, 32, 64, 256, 1024), 1.0, 0.02
EXACT_FROM_MM = 0.15
NUDGE = 1e-6

Wishes = Callable[[Arrangement, np.ndarray], Iterable[Goals]]  # of the arrangement after some steps, and those steps


class Arranger:
    def __init__(self, mouth: Mouth, neighbours: list[Neighbours], settings: Settings) -> None:
        self.start, self.options = mouth.start, settings.setup
        self.closing = np.concatenate([row.firsts[row.closing] for row in neighbours])
        self.arches = [ArchGoals(mouth, row, settings) for row in neighbours]
        count, arches = len(mouth.numbers), len(mouth.rows)
        self.levers_mm = np.concatenate(
            [*[TOOTH_LEVERS_MM] * count, PLANE_LEVERS_MM, *[SHAPE_LEVERS_MM] * arches, np.ones(count)]
        )
        self.stiffness = self._for_teeth([MOLAR_STIFFNESS if is_molar(n) else TOOTH_STIFFNESS for n in mouth.numbers])
        self.free = np.flatnonzero(self._for_teeth([n in settings.lock for n in mouth.numbers]) == 0)

    def arrange(self, progress: Progress) -> Arrangement:
        now = self.start
        for count in range(ROUGH_STEPS):
            progress(0.3 * count / ROUGH_STEPS, "Fitting the arches")
            now, moved_mm = self._step(now, self._rough(now), count / 4, ROUGH_STEP_MM)
            if moved_mm < ROUGH_ENOUGH_MM:
                break
        opposed = opposed_teeth(now)
        for count, damping in enumerate(FINE_DAMPINGS):
            progress(0.3 + 0.7 * count / len(FINE_DAMPINGS), "Settling the contacts")
            exact = count > 0 and moved_mm < EXACT_FROM_MM
            surfaces = SurfaceGoals(now, self.closing, opposed, exact=exact)
            now, moved_mm = self._step(now, surfaces, damping, FINE_STEP_MM)
            if exact and moved_mm < FINE_ENOUGH_MM:
                break
        return now

    def _rough(self, at: Arrangement) -> Wishes:
        opposed = opposed_teeth(at)

        def wishes(now: Arrangement, _: np.ndarray) -> Iterator[Goals]:
            yield rough_occlusion(now, opposed)
            for arch in self.arches:
                yield from arch.rough_contacts(now)

        return wishes

    def _always(self, now: Arrangement) -> Iterator[Goals]:
        yield from cap_goals(now, self.start, self.options)
        yield steady_plane(now, self.start)
        for arch in self.arches:
            yield from arch(now)
        if len(self.arches) == 2:
            yield from bite_goals(now)

    def _step(self, now: Arrangement, wishes: Wishes, damping: float, most_mm: float) -> tuple[Arrangement, float]:
        """The next arrangement, and how far a tooth wanted to go."""
        nudges = np.vstack([np.zeros(now.unknowns), NUDGE * np.eye(now.unknowns)[self.free]])
        nudged = now.stepped(nudges)
        goals = joined([*self._always(nudged), *wishes(nudged, nudges)])
        slopes = (goals.value[1:] - goals.value[0]).T / NUDGE

        homeward = np.zeros(now.unknowns)
        homeward[: 6 * len(now.frames)] = rigid.between(now.frames, self.start.frames).ravel()
        stiffness = np.maximum(self.stiffness, ARCH_DAMPING) * (1 + damping) * self.levers_mm**2
        pull = self.stiffness * self.levers_mm**2 * homeward
        step = np.zeros(now.unknowns)
        step[self.free] = least_step(
            stiffness[self.free], pull[self.free], goals._replace(value=goals.value[0]), slopes
        )
        wanted_mm = float(np.abs(step * self.levers_mm)[: 6 * len(now.frames)].max())
        return now.stepped(step * most_mm / max(wanted_mm, most_mm)), wanted_mm

    def _for_teeth(self, values: list[float]) -> np.ndarray:
        """One value a tooth, spread over its unknowns; zero for the plane's and the shapes'."""
        return np.pad(np.repeat(values, 6), (0, self.start.unknowns - 6 * len(values)))
