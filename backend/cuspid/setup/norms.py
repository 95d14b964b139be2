"""How each tooth stands in a finished arch, and how far from that it may be left. The ranges are ours."""

from typing import Any, NamedTuple

import numpy as np

from cuspid.analysis.row import place_of
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.teeth import Tooth
from cuspid.teeth.landmarks import LEFT, RIGHT, TIP, mean_landmarks
from cuspid_shared import fdi, rigid

# The mean molars lean, upper ones out and lower ones in, so far that their buccal cusps would stand apart.
MOLAR_TORQUE_DEG = {"upper": {6: -3.0, 7: -7.0, 8: -7.0}, "lower": {6: 1.0, 7: 3.0, 8: 3.0}}
# A root trails its crown distally, and lies lingual to it, except under lower back teeth. Roots vary more than crowns.
ROOT_TIP_DEG, ROOT_TORQUE_DEG, ROOT_PLAY_DEG = 7.0, 6.0, 6.0
NECK_MM = 3.0, 7.0  # below the contact points
WEDGE = 0.15  # the arch's curve narrows a tooth's room by this share of the way toward the tongue
MOST_LEAN = np.tan(np.radians(8))


class Norm(NamedTuple):
    """Numbers for one tooth, or arrays for a row of them."""

    axis: Any  # (3,), in the tooth's frame: what tip and torque are measured on
    height_mm: Any
    leftward_tip_deg: Any
    torque_deg: Any
    off_curve_mm: Any
    off_level_mm: Any
    off_rotation_deg: Any
    off_tip_deg: Any
    off_torque_deg: Any


def norm(tooth: Tooth) -> Norm:
    """The mean crown's height and posture. Back teeth have more play, which they need to find each other's fossae."""
    number, is_front = place_of(tooth.fdi), fdi.is_front(tooth.fdi)
    place = mean_crown(number).place
    height_mm = rigid.move(place, mean_landmarks(number))[TIP, 1]
    torque_deg = np.degrees(np.arccos(min(abs(place[1, 2]), 1)))
    upright = Norm(
        _incisor_axis(tooth) if fdi.position(number) <= 2 else np.array([0.0, 0.0, 1.0]),
        height_mm,
        0.0,
        torque_deg + MOLAR_TORQUE_DEG[fdi.arch_of(number)].get(fdi.position(number), 0),
        *((0.03, 0.08, 4.0, 1.0, 1.5) if is_front else (0.2, 0.4, 3.0, 2.5, 3.0)),
    )
    if tooth.root is None:
        return upright
    return upright._replace(
        axis=tooth.root.axis,
        leftward_tip_deg=-ROOT_TIP_DEG if fdi.is_left(number) else ROOT_TIP_DEG,
        torque_deg=torque_deg + (-ROOT_TORQUE_DEG if fdi.is_lower(number) and not is_front else ROOT_TORQUE_DEG),
        off_tip_deg=ROOT_PLAY_DEG,
        off_torque_deg=ROOT_PLAY_DEG,
    )


def _incisor_axis(tooth: Tooth) -> np.ndarray:
    """The frame's axis, leaning as far as keeps the neck from meeting a neighbour before the contact point does."""
    surface, lean = tooth.surface, 0.0
    for contact in tooth.landmarks[[RIGHT, LEFT]]:
        side, (x, y, z) = np.sign(contact[0]), (surface - contact).T
        neck = (-z > NECK_MM[0]) & (-z < NECK_MM[1])
        lean -= side * ((side * x - WEDGE * y)[neck] / -z[neck]).max(initial=0)
    axis = np.array([np.clip(lean, -MOST_LEAN, MOST_LEAN), 0, 1])
    return axis / np.linalg.norm(axis)
