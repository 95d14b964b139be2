"""Where a crown ends and a root begins. Nothing else decides that. Points are in the tooth's frame."""

from dataclasses import dataclass

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown

LONGEST_CROWN_MM = 3.5  # past the mean crown's base: receded gums bare this much, and only a root goes further
NECK_MM = 1.0  # past the mean crown's base, where a crown is taken to end if a root follows
APEX_SHARE = 0.4  # of the way up from the root's end: what lies under it gives the root's direction


@dataclass(frozen=True, eq=False)
class Root:
    apex: np.ndarray  # (3,) its deepest point
    axis: np.ndarray  # (3,) the direction from its end to the crown's centre


def deepest_crown_mm(tooth: int) -> float:
    """The z under which there can only be root."""
    return mean_crown(tooth).heights_mm[0] - LONGEST_CROWN_MM


def root_of(tooth: int, points: np.ndarray) -> Root | None:
    """The root among a tooth's points (N, 3); None for a crown alone."""
    apex = points[points[:, 2].argmin()]
    if apex[2] >= deepest_crown_mm(tooth):
        return None
    end = points[points[:, 2] < (1 - APEX_SHARE) * apex[2]].mean(0)
    return Root(apex, -end / np.linalg.norm(end))


def crown_floor_mm(tooth: int, root: Root | None) -> float:
    """The z over which a tooth is crown."""
    return mean_crown(tooth).heights_mm[0] - NECK_MM if root else -np.inf


def on_crown(tooth: int, points: np.ndarray) -> np.ndarray:
    """Which of a tooth's points (N, 3) are not on its root."""
    return points[:, 2] > crown_floor_mm(tooth, root_of(tooth, points))
