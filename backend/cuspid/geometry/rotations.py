"""Sets of rotations, from which to start a search."""

import itertools
from functools import cache

import numpy as np

from cuspid_shared import rigid

_SIGNED_AXES = np.array([np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=3)])
_CUBE = np.concatenate([_SIGNED_AXES[:, list(order)] for order in itertools.permutations(range(3))])
CUBE_TURNS = _CUBE[np.linalg.det(_CUBE) > 0]  # the 24 rotations of a cube
HALF_TURNS = CUBE_TURNS[:4]  # none, and half a turn about each axis


def principal_axes(points: np.ndarray) -> np.ndarray:
    """Right-handed axes (..., 3, 3) of points (..., N, 3), as columns, the longest last."""
    away = points - points.mean(-2, keepdims=True)
    axes = np.linalg.eigh(away.swapaxes(-1, -2) @ away)[1]
    return axes * np.sign(np.linalg.det(axes))[..., None, None]


@cache
def all_turns() -> np.ndarray:
    """Rotations (N, 3, 3) of which one is within about 40° of any: 26 directions for z, with 6 twists each."""
    index = np.arange(26) + 0.5
    tilt, bearing = np.arccos(1 - index / 13), np.pi * (1 + 5**0.5) * index
    leans = rigid.rotation_of(np.column_stack([np.cos(bearing), np.sin(bearing), 0 * index]) * tilt[:, None])
    return (leans[:, None] @ twists(np.arange(0, 360, 60))).reshape(-1, 3, 3)


def twists(degrees: np.ndarray) -> np.ndarray:
    """Rotations (N, 3, 3) about z."""
    return rigid.rotation_of(np.radians(degrees)[:, None] * np.array([0.0, 0.0, 1.0]))
