"""One arch as a row of teeth: how each meets the next, and how much room the row lacks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cuspid.geometry.contact import overlaps_mm
from cuspid.geometry.solid import Solid
from cuspid.teeth import Tooth
from cuspid.teeth.landmarks import LEFT, RIGHT, mean_landmarks, width_mm
from cuspid_shared import fdi, rigid

from . import arch_form

CLOSED_SHARE = 0.3  # a missing tooth's gap counts as closed once it is this share of the tooth's width
IN_LINE_MM = 0.5  # contact points that stand this near, across the arch, let the surfaces decide their gap
MOLAR_WALL_MM = 2.0  # how far to either side of its contact point a molar can be touched
TOUCHING_MM = 0.04  # a gap so small is a contact
TOUCH_REACH_MM = 0.4
IPR_FROM_MM = 0.1  # overlap that a target adds between neighbours, past which it is enamel reduction
IPR_STEP_MM = 0.1  # from one strip to the next
IPR_MM = 1.0  # teeth in line that overlap by up to this much have had their enamel reduced


def listed_ipr_mm(added_mm: float) -> float:
    """The enamel reduction that is listed for an overlap that a target adds: to the nearest strip."""
    return round(round(added_mm / IPR_STEP_MM) * IPR_STEP_MM, 6) if added_mm > IPR_FROM_MM else 0.0


def missing_between(right: int, left: int) -> list[int]:
    """The permanent teeth whose places lie between two teeth of one arch."""
    places = fdi.along_arch(fdi.PERMANENT, fdi.arch_of(right))
    first, last = (places.index(place_of(tooth)) for tooth in (right, left))
    return places[first + 1 : last]


def missing_width_mm(missing: Iterable[int], teeth: dict[int, Tooth]) -> float:
    """The room that absent teeth would take: as much as their twins across the arch, or else the mean."""
    twins = [fdi.mirrored(tooth) for tooth in missing]
    return sum(width_mm(teeth[twin].landmarks if twin in teeth else mean_landmarks(twin)) for twin in twins)


def is_molar(tooth: int) -> bool:
    return fdi.position(tooth) >= (4 if fdi.is_milk(tooth) else 6)


def place_of(tooth: int) -> int:
    """A permanent tooth itself, or a milk tooth's successor."""
    return 10 * fdi.quadrant(tooth) + fdi.position(tooth)


def surfaces(teeth: dict[int, Tooth]) -> list[list[Solid]]:
    """The whole crowns, and where walls were completed, the meshes as scanned too: their rims may stand farther out."""
    whole = [tooth.solid for tooth in teeth.values()]
    return [whole, [tooth.capped for tooth in teeth.values()]] if any(t.completed for t in teeth.values()) else [whole]


def contact_offsets(form: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each contact point to the next tooth's (..., T - 1): the step across the arch, and the gap along it."""
    before, after = points[..., :-1, LEFT, :], points[..., 1:, RIGHT, :]
    normals = arch_form.beside(form, (before + after) / 2)[1]
    return ((after - before) * normals).sum(-1), ((after - before) * arch_form.leftward(normals)).sum(-1)


def gap_widths_mm(points: np.ndarray) -> np.ndarray:
    """The distances (..., T - 1) between facing contact points, seen from above."""
    return np.linalg.norm((points[..., 1:, RIGHT, :] - points[..., :-1, LEFT, :])[..., ::2], axis=-1)


@dataclass(frozen=True, eq=False)
class Row:
    """`teeth` in the order of `fdi.along_arch`, and the `poses` (T, 4, 4) that take them into jaw coordinates."""

    teeth: dict[int, Tooth]
    poses: np.ndarray

    @classmethod
    def of(cls, arch: fdi.Arch, teeth: dict[int, Tooth], poses: dict[int, np.ndarray], jaw: np.ndarray) -> "Row":
        numbers = fdi.along_arch(poses, arch)
        return cls({n: teeth[n] for n in numbers}, rigid.inverse(jaw) @ np.array([poses[n] for n in numbers]))

    @property
    def arch(self) -> fdi.Arch:
        return fdi.arch_of(next(iter(self.teeth)))

    @cached_property
    def points(self) -> np.ndarray:
        """Landmarks (T, 4, 3)."""
        frames = self.poses @ np.array([tooth.frame for tooth in self.teeth.values()])
        return rigid.move(frames, np.array([tooth.landmarks for tooth in self.teeth.values()]))

    @cached_property
    def form(self) -> np.ndarray:
        return arch_form.fit(self.arch, self.points[:, [RIGHT, LEFT]].reshape(-1, 3))

    @cached_property
    def offsets_mm(self) -> tuple[np.ndarray, np.ndarray]:
        return contact_offsets(self.form, self.points)

    @cached_property
    def overlaps_mm(self) -> np.ndarray:
        """The overlap (T - 1,) of each tooth with the next; negative for a gap, down to TOUCH_REACH_MM."""
        pairs = np.array(list(pairwise(range(len(self.teeth)))))
        poses, solid_sets = self.poses[:, None], surfaces(self.teeth)
        return np.max([overlaps_mm(own, poses, pairs, -TOUCH_REACH_MM, exact=False)[:, 0] for own in solid_sets], 0)

    @property
    def in_line(self) -> np.ndarray:
        """One where contact points (T - 1,) face each other, fading to zero as they stand apart across the arch."""
        return (2 - abs(self.offsets_mm[0]) / IN_LINE_MM).clip(0, 1)

    @cached_property
    def gaps_mm(self) -> np.ndarray:
        """Gaps (T - 1,) along the arch; negative where teeth pass each other. Reduced enamel takes no room."""
        gaps = self.offsets_mm[1]
        near = self.overlaps_mm > -TOUCH_REACH_MM
        surface_gaps = np.where(near, -self.overlaps_mm, gaps)
        surface_gaps = surface_gaps * (surface_gaps / TOUCHING_MM - 1).clip(0, 1) + (surface_gaps + IPR_MM).clip(max=0)
        gaps = np.maximum(gaps + self.in_line * (surface_gaps - gaps), gaps - self.unseen_gaps_mm)
        return np.where(near & self.beside_molars, surface_gaps, gaps)  # so broad a wall touches wherever it does

    @cached_property
    def between_molars(self) -> np.ndarray:
        return np.array([all(map(is_molar, pair)) for pair in pairwise(self.teeth)], bool)

    @cached_property
    def beside_molars(self) -> np.ndarray:
        """Which contacts (T - 1,) lie on a molar's wall, and are not of a tooth that is blocked out beside it."""
        of_molar = np.array([any(map(is_molar, pair)) for pair in pairwise(self.teeth)], bool)
        return self.between_molars | (of_molar & (abs(self.offsets_mm[0]) < MOLAR_WALL_MM))

    @cached_property
    def between_front_teeth(self) -> np.ndarray:
        return np.array([all(map(fdi.is_front, pair)) for pair in pairwise(self.teeth)], bool)

    @property
    def estimated(self) -> np.ndarray:
        """Which contacts (T - 1,) rest on a completed wall."""
        return np.array([bool(a.completed or b.completed) for a, b in pairwise(self.teeth.values())], bool)

    @property
    def unseen_gaps_mm(self) -> np.ndarray:
        """How far apart contact points (T - 1,) may stand where the crowns around them touch."""
        return np.where(self.between_front_teeth & ~self.estimated, 0.3, 0.6)

    @cached_property
    def adjoining(self) -> np.ndarray:
        """Whether each tooth and the next (T - 1,) belong in contact, rather than beside a missing tooth's gap."""
        room = np.array([missing_width_mm(missing_between(*pair), self.teeth) for pair in pairwise(self.teeth)])
        return (room == 0) | (self.offsets_mm[1] < CLOSED_SHARE * room)

    @cached_property
    def shortage_mm(self) -> float:
        """The teeth's widths less their room along the arch; negative for spacing. Molars count as they stand."""
        right, left = self.points[:, RIGHT], self.points[:, LEFT]
        normals = arch_form.beside(self.form, (right + left) / 2)[1]
        widths = np.array([width_mm(tooth.landmarks) for tooth in self.teeth.values()])
        askew = np.abs(((left - right) * normals).sum(-1)).clip(max=widths) * [not is_molar(n) for n in self.teeth]
        return float((widths - np.sqrt(widths**2 - askew**2)).sum() - self.gaps_mm[self.adjoining].sum())

    @property
    def irregularity_mm(self) -> float | None:
        """Little's sum of contact displacements between the canines. Spacing between aligned teeth does not count."""
        front = self.between_front_teeth & self.adjoining
        return float(np.hypot(self.offsets_mm[0], self.gaps_mm.clip(max=0))[front].sum()) if front.any() else None
