"""A gap in an arch: which missing teeth share it, what bounds it, and how much room it has."""

from dataclasses import dataclass, replace

import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.fdi import slot

from ..model.crown_model import crown_model
from ..model.library import ModelPath
from .prior import CrownPrior
from .seating import Obstacle

NARROWEST, WIDEST = 0.45, 1.3  # times the expected width
ORDINARY = (0.9, 1.1)  # a gap in this range is left to seating alone
CONTACT_BAND_MM = 2.0  # about the line through the contacts


@dataclass(frozen=True)
class Gap:
    missing: list[int]  # from the patient's right to their left
    ends: tuple[int | None, int | None]  # the teeth at its right and left, or None at the end of the arch

    def beside(self, tooth: int) -> tuple[int, ...]:
        row = [self.ends[0], *self.missing, self.ends[1]]
        return tuple(other for other in row[row.index(tooth) - 1 :: 2][:2] if other)


def gap_of(tooth: int, standing: list[int]) -> Gap:
    """The run of missing teeth around `tooth`, among the `standing` ones of its arch."""
    right = max((other for other in standing if slot(other) < slot(tooth)), key=slot, default=None)
    left = min((other for other in standing if slot(other) > slot(tooth)), key=slot, default=None)
    low, high = slot(right) if right else -np.inf, slot(left) if left else np.inf
    others = [other for other in fdi.PERMANENT if slot(other) != slot(tooth) and fdi.position(other) < 8]
    missing = [other for other in fdi.along_arch([tooth, *others], fdi.arch_of(tooth)) if low < slot(other) < high]
    return Gap(missing, (right, left))


def room(gap: Gap, priors: dict[int, CrownPrior], obstacles: list[Obstacle], model: ModelPath) -> tuple[float, float]:
    """The free length in millimetres along the line of the gap's crowns, and the sum of their expected widths."""
    fits = [priors[tooth].fit for tooth in gap.missing]
    widths = widths_mm(gap, priors, model)
    if None in gap.ends:
        return widths.sum(), widths.sum()
    reaches = [
        _reach_mm(fit.pose, leftward * _leftward(end), [obstacle for obstacle in obstacles if obstacle.tooth == end])
        for fit, end, leftward in zip((fits[0], fits[-1]), gap.ends, (-1, 1), strict=True)
        if end
    ]
    between = np.linalg.norm(np.diff([fit.pose[:3, 3] for fit in fits], axis=0), axis=1).sum()
    return sum(reaches) + between, widths.sum()


def widths_mm(gap: Gap, priors: dict[int, CrownPrior], model: ModelPath) -> np.ndarray:
    fits = {tooth: priors[tooth].fit for tooth in gap.missing}
    crowns = (
        crown_model(tooth, model, coarse=True).decode(fit.code[None], fit.scale[0]) for tooth, fit in fits.items()
    )
    return np.array([np.ptp(crown[..., 0]) for crown in crowns])


def resized(prior: CrownPrior, share: float) -> CrownPrior:
    """Expecting a crown that suits a gap of this `share` of the usual room, so that it does not slip out sideways."""
    width = min(share, WIDEST) / np.clip(share, *ORDINARY)
    return replace(prior, fit=replace(prior.fit, scale=prior.fit.scale * (width, width**0.3, 1)))


def _leftward(tooth: int) -> int:
    """The sign of a tooth frame's x axis that points along the arch to the patient's left."""
    return -1 if fdi.is_lower(tooth) else 1


def _reach_mm(pose: np.ndarray, sign: int, parts: list[Obstacle]) -> float:
    """From a crown's centre along its x axis to a neighbour."""
    points = np.vstack([rigid.move(rigid.inverse(pose) @ part.pose, part.solid.vertices) for part in parts])
    off_line = np.linalg.norm(points[:, 1:], axis=1)
    return (sign * points[off_line < off_line.min() + CONTACT_BAND_MM, 0]).min()
