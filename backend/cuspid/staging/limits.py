"""The per-stage limits: how much of them a step uses, and how many stages a movement needs."""

from collections.abc import Iterable

import numpy as np

from cuspid.geometry.compiled import kernel
from cuspid.geometry.distance import dot, minus, moved, row
from cuspid_shared import rigid
from cuspid_shared.settings import Limits

NAMES = ("horizontal", "vertical", "torque", "tip", "rotation", "surface")


def limit_vectors(limits: Iterable[Limits]) -> np.ndarray:
    """The limits (T, 6) on the six numbers of a step, in millimetres and radians."""
    rows = [(*[it.horizontal_mm] * 2, it.vertical_mm, it.torque_deg, it.tip_deg, it.rotation_deg) for it in limits]
    return np.array(rows) * np.repeat([1, np.pi / 180], 3)


def steps_of(frames: np.ndarray) -> np.ndarray:
    """Each step (..., S, 6) of frames (..., S + 1, 4, 4), measured in the frame at its start."""
    return rigid.between(frames[..., :-1, :, :], frames[..., 1:, :, :])


def limit_use(steps: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The share (T, S, 5) of the first five limits in NAMES that steps (T, S, 6) use."""
    share = np.abs(steps / vectors[:, None])
    share[..., 1] = np.hypot(share[..., 0], share[..., 1])
    return share[..., 1:]


def surface_steps(vertices: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The farthest (S,) that any vertex moves in each step of `poses` (S + 1, 4, 4), and which vertex that is."""
    return _farthest(vertices, rigid.inverse(poses[:-1]) @ poses[1:])


@kernel
def _farthest(vertices: np.ndarray, motions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squared, farthest = np.zeros(len(motions)), np.zeros(len(motions), np.int64)
    for step in range(len(motions)):
        motion, most = motions[step], 0.0
        for vertex in range(len(vertices)):
            shift = minus(moved(motion, row(vertices, vertex)), row(vertices, vertex))
            if dot(shift, shift) > most:
                most, farthest[step] = dot(shift, shift), vertex
        squared[step] = most
    return np.sqrt(squared), farthest
