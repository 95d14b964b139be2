"""How the jaws meet, from landmarks in jaw coordinates. Each tooth's landmarks are (..., 4, 3)."""

import numpy as np

from cuspid.geometry.contact import overlaps_mm
from cuspid.teeth.landmarks import CENTRE, LEFT, RIGHT, TIP
from cuspid_shared import fdi

from . import arch_form
from .row import Row, place_of

Points = dict[int, np.ndarray]
# Toward the mesial contact from the crown's middle, as shares of its width.
UPPER_MESIOBUCCAL_CUSP, LOWER_BUCCAL_GROOVE = 0.25, 0.07
CLASS_ONE_MM = 2.0  # how far the cusp may lie from the groove
FIRST_MOLARS = {"right": (16, 46), "left": (26, 36)}
FACING_MM = 7.0
OUT_OF_BITE_MM = 0.3
OVERJET_MM = 1.6, 2.4  # of a finished bite
OVERBITE_MM = 1.6, 2.4


def incisor_relation(points: Points) -> tuple[np.ndarray, np.ndarray] | None:
    """Overjet and overbite, from edge to edge, at the central incisors or failing them the lateral ones."""
    for position in (1, 2):
        upper, lower = (
            [points[n][..., TIP, :] for n in fdi.along_arch(points, arch) if fdi.position(n) == position]
            for arch in fdi.ARCHES
        )
        if upper and lower:
            ahead = np.mean(upper, axis=0) - np.mean(lower, axis=0)
            return ahead[..., 2], -ahead[..., 1]
    return None


def midline_x(points: Points, arch: fdi.Arch) -> np.ndarray | None:
    """Where the central incisors meet; None unless both are there."""
    centrals = [n for n in fdi.along_arch(points, arch) if fdi.position(n) == 1]
    if len({place_of(n) for n in centrals}) < 2:
        return None
    return (points[centrals[0]][..., LEFT, 0] + points[centrals[-1]][..., RIGHT, 0]) / 2


def midline_shift_mm(points: Points) -> np.ndarray | None:
    """How far the upper midline lies to the left of the lower one."""
    above, below = (midline_x(points, arch) for arch in fdi.ARCHES)
    return None if above is None or below is None else above - below


def cusp_ahead_of_groove_mm(upper: np.ndarray, lower: np.ndarray, *, is_left: bool) -> np.ndarray:
    """Angle's measure for a pair of first molars: zero in Class I, and a premolar's width in a full Class II."""
    spans = [(m[..., LEFT, :] - m[..., RIGHT, :]) * (-1 if is_left else 1) for m in (upper, lower)]
    cusp = upper[..., TIP, :] + UPPER_MESIOBUCCAL_CUSP * spans[0]
    groove = lower[..., TIP, :] + LOWER_BUCCAL_GROOVE * spans[1]
    mesial = (spans[0] + spans[1]) * (1, 0, 1)
    return ((cusp - groove) * mesial).sum(-1) / np.linalg.norm(mesial, axis=-1)


def molar_class(upper: np.ndarray, lower: np.ndarray, *, is_left: bool) -> str:
    ahead_mm = cusp_ahead_of_groove_mm(upper, lower, is_left=is_left)
    return "II" if ahead_mm > CLASS_ONE_MM else "III" if ahead_mm < -CLASS_ONE_MM else "I"


def facing_teeth(points: Points) -> list[tuple[int, int]]:
    """Each upper tooth that faces a lower one, with the nearest."""
    upper, lower = (fdi.along_arch(points, arch) for arch in fdi.ARCHES)
    centres = [np.array([points[n][CENTRE, ::2] for n in teeth]) for teeth in (upper, lower)]
    apart = np.linalg.norm(centres[0][:, None] - centres[1], axis=-1)
    return [(tooth, lower[row.argmin()]) for tooth, row in zip(upper, apart, strict=True) if row.min() < FACING_MM]


def crossbite(points: Points, lower_form: np.ndarray) -> list[int]:
    """Upper teeth whose edge or buccal cusps lie inside those of the lower tooth that faces them."""
    tips = np.array([marks[TIP] for marks in points.values()])
    outside = dict(zip(points, arch_form.beside(lower_form, tips)[0], strict=True))
    return sorted(upper for upper, lower in facing_teeth(points) if outside[upper] < outside[lower])


def opposed_pairs(numbers: list[int], points: np.ndarray, lower_form: np.ndarray, within_mm: float = 0.0) -> np.ndarray:
    """The pairs (P, 2) of an upper and a lower tooth, not both front teeth, that overlap along the arch."""
    middles = points[:, [RIGHT, LEFT]].mean(1)
    lower, front = (np.array(list(map(kind, numbers))) for kind in (fdi.is_lower, fdi.is_front))
    along = arch_form.leftward(arch_form.beside(lower_form, middles)[1])
    offsets = (middles[:, None] - middles) * (1, 0, 1)
    widths = np.linalg.norm(points[:, LEFT] - points[:, RIGHT], axis=1)
    reach = (widths[:, None] + widths) / 2
    facing = (abs((offsets * along).sum(-1)) < reach + within_mm) & (np.linalg.norm(offsets, axis=-1) < reach + 2)
    return np.argwhere(facing & ~lower[:, None] & lower & ~(front[:, None] & front))


def out_of_contact(upper: Row, lower: Row) -> list[int]:
    """Back teeth that face the other jaw without touching it."""
    teeth, points = upper.teeth | lower.teeth, np.vstack([upper.points, lower.points])
    numbers, poses = list(teeth), np.vstack([upper.poses, lower.poses])[:, None]
    near = opposed_pairs(numbers, points, lower.form, within_mm=2.0)
    depths = overlaps_mm([tooth.solid for tooth in teeth.values()], poses, near, -OUT_OF_BITE_MM, exact=False)[:, 0]
    apart = np.setdiff1d(opposed_pairs(numbers, points, lower.form), near[depths > -OUT_OF_BITE_MM])
    return sorted(numbers[index] for index in apart if not fdi.is_front(numbers[index]))
