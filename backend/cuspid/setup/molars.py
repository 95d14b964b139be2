"""Molars that are right are left alone: what calls on one to move, and what may not get worse when it does."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis import arch_form, bite
from cuspid.analysis.findings import OPEN_CONTACT_MM, WORTH_TELLING_MM
from cuspid.analysis.row import IPR_MM, contact_offsets, is_molar, place_of
from cuspid.teeth.landmarks import TIP
from cuspid_shared import fdi, rigid
from cuspid_shared.settings import Settings

from . import priorities
from .arrangement import FORM, Arrangement, Dentition
from .solver import Goals

CLASS_MARGIN_MM = 0.2
CUSPS_OUTSIDE_MM = 1.0, 3.5  # upper buccal cusps outside the lower ones
SCISSOR_BITE_MM = 5.5  # the upper lingual cusps have passed the lower buccal ones
STEP_MM = 0.8, 1.2  # from a molar's contact point across to its neighbour's: what may arise, and what may stay
LEVERS_MM = np.array([1, 1, 1, 6, 6, 6])


class Molars:
    """`closing` ones are set up like any tooth. The others keep their posture, and `held` ones their place too."""

    def __init__(self, dentition: Dentition, settings: Settings) -> None:
        self.start, self.numbers = dentition.start, dentition.numbers
        self.gaps = {place_of(tooth) for tooth in settings.closed_gaps}
        molars = set(filter(is_molar, self.numbers))
        self.closing = {n for n in molars if n in dentition.turned or self._has_gap(fdi.quadrant(n), fdi.position(n))}
        self.steady = molars - self.closing
        self.facing, self.crossed = np.empty((0, 2), int), set[int]()
        if len(dentition.rows) == 2:
            points = dict(zip(self.numbers, self.start.points, strict=True))
            pairs = [pair for pair in bite.facing_teeth(points) if molars.intersection(pair)]
            self.facing = np.array([list(map(self.numbers.index, pair)) for pair in pairs], int).reshape(-1, 2)
            crossbite = dentition.measurements["crossbite_teeth"]
            for pair, outside_mm in zip(pairs, self._cusps_outside_mm(self.start), strict=True):
                if pair[0] in molars and (pair[0] in crossbite or outside_mm > SCISSOR_BITE_MM):
                    self.crossed.update(pair)
        self.spaced = set(_behind_spaces(dentition))
        self.held = self.steady - self.crossed - self.spaced

    def release(self, arch: fdi.Arch) -> bool:
        """Lets an arch's molars move, as far as its room demands. Whether any were held."""
        own = set(fdi.along_arch(self.held, arch))
        self.held -= own
        return bool(own)

    def __call__(self, now: Arrangement) -> Iterator[Goals]:
        if moving := [self.numbers.index(n) for n in sorted(self.steady - self.held)]:
            moved = rigid.between(self.start.frames[moving], now.frames[..., moving, :, :]) * LEVERS_MM
            forces = np.tile(np.repeat([priorities.STILL_MOLARS, priorities.MOLAR_POSTURE], 3), (len(moving), 1))
            forces[[self.numbers[index] in self.crossed for index in moving], 2] = priorities.SETTLING_MOLARS
            forces[[self.numbers[index] in self.spaced for index in moving], 0] = priorities.SETTLING_MOLARS
            yield Goals(moved.reshape(*moved.shape[:-2], -1), 0, 0, forces.ravel())
        yield from self._step_goals(now)
        yield from self._class_goals(now)
        if len(self.facing):
            low, high = CUSPS_OUTSIDE_MM
            before = self._cusps_outside_mm(self.start)
            is_crossed = np.array([self.numbers[upper] in self.crossed for upper in self.facing[:, 0]])
            least, most = (np.where(is_crossed, bound, before) for bound in CUSPS_OUTSIDE_MM)
            yield Goals(self._cusps_outside_mm(now), least.clip(max=low), most.clip(high), priorities.MOLARS_FIT)

    def _step_goals(self, now: Arrangement) -> Iterator[Goals]:
        """The teeth in front gain no room by stepping out past a molar."""
        for index, row in enumerate(now.dentition.rows):
            is_steady = np.isin(list(row.teeth), list(self.steady))
            beside = row.adjoining & (is_steady[:-1] | is_steady[1:])
            points = now.points_on_plane[..., now.dentition.span(row), :, :]
            steps_mm = contact_offsets(now.shapes[..., index, FORM], points)[0][..., beside]
            most_mm = abs(row.offsets_mm[0]).clip(STEP_MM[0], np.where(row.between_molars, np.inf, STEP_MM[1]))[beside]
            yield Goals(steps_mm, -most_mm, most_mm, priorities.MOLARS_FIT)

    def _class_goals(self, now: Arrangement) -> Iterator[Goals]:
        """Class I stays so, and no other grows. Only a gap that the user closes in one jaw alone may change that."""
        most_mm = bite.CLASS_ONE_MM - CLASS_MARGIN_MM
        for (side, after), before in zip(classes(now).items(), classes(self.start).values(), strict=True):
            upper, lower = (self._has_gap(fdi.quadrant(n), fdi.position(n)) for n in bite.FIRST_MOLARS[side])
            low, high = (sign * (sign * before if sign * before > bite.CLASS_ONE_MM else most_mm) for sign in (-1, 1))
            yield Goals(after[..., None], low, high, priorities.MOLAR_CLASS if upper == lower else priorities.ANCHORAGE)

    def _has_gap(self, quadrant: int, position: int) -> bool:
        """Whether a gap is to close in front of that place."""
        return any(fdi.quadrant(gap) == quadrant and fdi.position(gap) < position for gap in self.gaps)

    def _cusps_outside_mm(self, now: Arrangement) -> np.ndarray:
        """Across the lower arch as it lay at the start, so that reshaping the arch changes nothing."""
        upper, lower = self.facing.T
        outward = arch_form.beside(self.start.shapes[1, FORM], self.start.points[lower, TIP])[1]
        return ((now.points[..., upper, TIP, :] - now.points[..., lower, TIP, :]) * outward).sum(-1)


def classes(now: Arrangement) -> dict[str, np.ndarray]:
    """Angle's measure on each side that has both first molars."""
    points = dict(zip(now.dentition.numbers, np.moveaxis(now.points, -3, 0), strict=True))
    return {
        side: bite.cusp_ahead_of_groove_mm(points[upper], points[lower], is_left=side == "left")
        for side, (upper, lower) in bite.FIRST_MOLARS.items()
        if upper in points and lower in points
    }


def _behind_spaces(dentition: Dentition) -> Iterator[int]:
    """Molars behind a space or a deep overlap between two molars, which no tooth in front can mend."""
    for row in dentition.rows:
        numbers, least_mm = list(row.teeth), np.where(row.estimated, WORTH_TELLING_MM, OPEN_CONTACT_MM)
        for index in np.flatnonzero(
            row.adjoining & row.between_molars & ((row.gaps_mm > least_mm) | (row.overlaps_mm > IPR_MM))
        ):
            yield from numbers[index + 1 :] if fdi.is_left(numbers[index]) else numbers[: index + 1]
