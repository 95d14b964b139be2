"""Standing teeth along an arch curve, each touching the next, and the two jaws in their bite."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from cuspid.anatomy.jaw import LOWER_JAW_DROP_MM
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.contact import near_pairs, overlaps_mm
from cuspid.geometry.solid import Solid
from cuspid_shared import fdi, rigid
from cuspid_shared.fdi import Arch
from cuspid_shared.movements import moved_frame

SEEN_GAP_MM = 1.0
BITE_CONTACT_MM = 0.05


@dataclass
class Layout:
    """How the teeth of one arch stand. Lengths along the arch run from the patient's right to their left."""

    arch: Arch
    teeth: list[int]
    width: float = 1.0  # of the curve, against the mean arch's
    depth: float = 1.0
    advance_mm: float = 0.0  # of the whole curve
    midline_mm: float = 0.0
    postures: dict[int, np.ndarray] = field(default_factory=dict)  # movements away from the curve
    gaps_mm: dict[int, float] = field(default_factory=dict)  # between a tooth and the next on the patient's left


@cache
def _mean_curve(arch: Arch) -> tuple[CubicSpline, dict[int, float]]:
    """The curve through the mean crowns' centres, by length from the midline, and where each tooth is on it."""
    teeth = fdi.along_arch(fdi.PERMANENT, arch)
    centres = np.array([mean_crown(tooth).place[:3, 3] for tooth in teeth])
    lengths = np.concatenate([[0], np.linalg.norm(np.diff(centres, axis=0), axis=1).cumsum()])
    lengths -= lengths[-1] / 2
    return CubicSpline(lengths, centres, bc_type="natural"), dict(zip(teeth, lengths, strict=True))


def lined_up(layout: Layout, solids: dict[int, Solid]) -> dict[int, np.ndarray]:
    """Frames in jaw coordinates, with the teeth slid along the curve until their gaps are as the layout says."""
    curve, homes = _mean_curve(layout.arch)
    teeth, scale = layout.teeth, np.array([layout.width, 1, layout.depth])
    home = np.array([homes[tooth] for tooth in teeth])
    upright = np.array([mean_crown(tooth).place[:3, :3] for tooth in teeth])
    postures = np.array([moved_frame(tooth, np.eye(4), layout.postures.get(tooth, np.zeros(6))) for tooth in teeth])
    offset = np.array([0, -LOWER_JAW_DROP_MM * (layout.arch == "lower"), layout.advance_mm])

    def frames_at(along: np.ndarray) -> np.ndarray:
        heading, usual = curve(along, 1) * scale, curve(home, 1)
        yaw = np.arctan2(heading[:, 0], heading[:, 2]) - np.arctan2(usual[:, 0], usual[:, 2])
        centres = (curve(along) - curve(0)) * scale + curve(0) + offset
        centres[:, 1] += curve(home)[:, 1] - curve(along)[:, 1]
        return rigid.compose(rigid.rotation_of(yaw[:, None] * [0, 1, 0]) @ upright, centres) @ postures

    row = [solids[tooth] for tooth in teeth]
    pairs = np.column_stack([np.arange(len(row) - 1), np.arange(1, len(row))])
    wanted = np.array([layout.gaps_mm.get(tooth, 0.0) for tooth in teeth[:-1]])
    closed = np.minimum(wanted, 0.1)  # wider gaps are opened afterwards, since they need no accuracy
    widths = np.array([np.ptp(solid.box[:, 0]) for solid in row])
    between, middle = (widths[:-1] + widths[1:]) / 2, np.argsort(np.abs(home))[:2]

    def spread(between: np.ndarray) -> np.ndarray:
        along = np.concatenate([[0], between.cumsum()])
        return along + (home - along)[middle].mean() + layout.midline_mm

    for _ in range(8):
        misses = overlaps_mm(row, frames_at(spread(between))[:, None], pairs, -SEEN_GAP_MM, exact=False)[:, 0] + closed
        between = np.maximum(between + misses, (widths[:-1] + widths[1:]) / 4)  # none slides past another
        if np.abs(misses).max() < 0.03:
            break
    return dict(zip(teeth, frames_at(spread(between + wanted - closed)), strict=True))


def in_bite(frames: dict[int, np.ndarray], solids: dict[int, Solid]) -> dict[int, np.ndarray]:
    """The frames with teeth that bite into the other jaw pressed back into their own."""
    teeth, posed = list(frames), np.array(list(frames.values()))[:, None]
    row, lower = [solids[tooth] for tooth in teeth], np.array([fdi.is_lower(tooth) for tooth in teeth])
    pairs = near_pairs(row, posed)
    pairs = pairs[lower[pairs[:, 0]] != lower[pairs[:, 1]]]
    for _ in range(5):
        if not len(pairs):
            break
        depths, deepest = overlaps_mm(row, posed, pairs, exact=False)[:, 0], np.zeros(len(teeth))
        np.maximum.at(deepest, pairs, depths[:, None])
        posed[:, 0, 1, 3] += np.where(lower, -0.6, 0.6) * deepest
        pairs = pairs[depths > BITE_CONTACT_MM]
    return dict(zip(teeth, posed[:, 0], strict=True))


def stood(layouts: Iterable[Layout], solids: dict[int, Solid], missing: set[int]) -> dict[int, np.ndarray]:
    """Both jaws' frames. The `missing` teeth leave their gaps."""
    frames = {tooth: frame for layout in layouts for tooth, frame in lined_up(layout, solids).items()}
    return in_bite({tooth: frames[tooth] for tooth in sorted(set(frames) - missing)}, solids)
