"""The jaw's own coordinates (+x to the patient's left, +y up, +z forward), found from the teeth's frames."""

from collections.abc import Mapping

import numpy as np

from cuspid.geometry.registration import by_frames
from cuspid.geometry.rotations import all_turns
from cuspid_shared import fdi, rigid

from .mean_crowns import mean_crown

LOWER_JAW_DROP_MM = 6.5  # from the upper crowns' centres to the lower ones', in a closed bite
WELL_SPREAD_MM = 2.5  # teeth that stand this far off their common line fix the jaw's plane
TURNED_DEG = 55.0  # about its long axis, past which a tooth is strongly rotated
ROLLS_DEG = np.arange(0, 360, 30)


def jaw_frame(frames: dict[int, np.ndarray]) -> np.ndarray:
    """The matrix (4, 4) from jaw coordinates to the input's.

    For one jaw the origin is the centre of its mean arch; for both, it is the upper's.
    """
    places = np.array([mean_crown(tooth).place for tooth in frames])
    lower = np.array([fdi.is_lower(tooth) for tooth in frames])
    if not lower.all():
        places[lower, 1, 3] -= LOWER_JAW_DROP_MM
    return by_frames(places, np.array(list(frames.values())))


def turns_in_arch(frames: dict[int, np.ndarray]) -> dict[int, float]:
    """How far each frame is turned about its long axis, in radians, from facing the cheek at its place in its jaw."""
    turns = {}
    for teeth in filter(None, (fdi.along_arch(frames, arch) for arch in fdi.ARCHES)):
        jaw = jaw_frame({tooth: frames[tooth] for tooth in teeth})
        for tooth in teeth:
            own = (jaw @ mean_crown(tooth).place)[:3, :3].T @ frames[tooth][:3, :3]
            turns[tooth] = float(np.arctan2(own[1, 0] - own[0, 1], own[0, 0] + own[1, 1]))
    return turns


def usual_postures(centres: Mapping[int, np.ndarray]) -> np.ndarray:
    """The axes (N, T, 3, 3) that one jaw's teeth would usually have, for each way in which their centres let it lie.

    An arch can lie in one way, a row of teeth can roll about itself, and one tooth can lie anyhow.
    """
    places = np.array([mean_crown(tooth).place for tooth in centres])
    usual = places[:, :3, 3]
    if len(centres) == 1:
        return all_turns()[:, None]
    jaws = rigid.fit(usual, np.array(list(centres.values())))[None, :3, :3]
    _, spread, axes = np.linalg.svd(usual - usual.mean(0))
    if len(centres) <= 3 or spread[1] / np.sqrt(len(centres)) <= WELL_SPREAD_MM:
        jaws = jaws @ rigid.rotation_of(np.radians(ROLLS_DEG)[:, None] * axes[0])
    return jaws[:, None] @ places[:, :3, :3]
