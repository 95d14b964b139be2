"""Rigid motions as 4×4 matrices acting on column vectors. Every function takes stacks, shaped (..., 4, 4)."""

import numpy as np


def compose(rotation: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Rotations (..., 3, 3) and shifts (..., 3) as matrices."""
    matrix = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], shift.shape[:-1]), 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, shift, 1
    return matrix


def inverse(matrix: np.ndarray) -> np.ndarray:
    back = matrix[..., :3, :3].swapaxes(-1, -2)
    return compose(back, -np.einsum("...ij,...j->...i", back, matrix[..., :3, 3]))


def move(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (N, 3) or (..., N, 3), moved: (..., N, 3)."""
    return points @ matrix[..., :3, :3].swapaxes(-1, -2) + matrix[..., None, :3, 3]


def cross_matrix(vector: np.ndarray) -> np.ndarray:
    """The matrices (..., 3, 3) that take w to `vector` × w."""
    matrix = np.zeros((*vector.shape, 3))
    matrix[..., (2, 0, 1), (1, 2, 0)] = vector
    matrix[..., (1, 2, 0), (2, 0, 1)] = -vector
    return matrix


def rotation_of(turn: np.ndarray) -> np.ndarray:
    """Rotation vectors (..., 3), in radians, as matrices (..., 3, 3)."""
    angle = np.linalg.norm(turn, axis=-1)[..., None, None]
    cross = cross_matrix(turn)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * (cross @ cross)


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """Rotations (..., 3, 3) as unit quaternions (..., 4), w first and not negative."""
    trace = np.einsum("...ii", rotation)
    outer = np.empty((*trace.shape, 4, 4))  # 4 q qᵀ, of which the largest row is the best conditioned
    outer[..., 0, 0] = 1 + trace
    outer[..., 0, 1:] = outer[..., 1:, 0] = rotation[..., (2, 0, 1), (1, 2, 0)] - rotation[..., (1, 2, 0), (2, 0, 1)]
    outer[..., 1:, 1:] = rotation + rotation.swapaxes(-1, -2) + (1 - trace)[..., None, None] * np.eye(3)
    best = np.einsum("...ii->...i", outer).argmax(-1)
    row = np.take_along_axis(outer, best[..., None, None], -2)[..., 0, :]
    return row / np.copysign(np.linalg.norm(row, axis=-1, keepdims=True), row[..., :1])


def turn_of(rotation: np.ndarray) -> np.ndarray:
    """Rotations (..., 3, 3) as rotation vectors (..., 3), in radians."""
    quaternion = quaternion_of(rotation)
    half_angle = np.arctan2(np.linalg.norm(quaternion[..., 1:], axis=-1, keepdims=True), quaternion[..., :1])
    return 2 * quaternion[..., 1:] / np.sinc(half_angle / np.pi)


def from_vector(vector: np.ndarray) -> np.ndarray:
    """Six numbers (..., 6), a shift and then a rotation vector, as matrices."""
    return compose(rotation_of(vector[..., 3:]), vector[..., :3])


def to_vector(matrix: np.ndarray) -> np.ndarray:
    return np.concatenate([matrix[..., :3, 3], turn_of(matrix[..., :3, :3])], axis=-1)


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The shift and turn (..., 6) from one frame to another, in the axes of the first."""
    return to_vector(inverse(start) @ end)


def interpolate(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Frames on the straight line and the shortest turn from `start` to `end`; `share` (...) broadcasts."""
    return start @ from_vector(between(start, end) * share[..., None])


def fit(points: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """The rigid motion that takes `points` (..., N, 3) closest to `onto`, in the least-squares sense."""
    centre, onto_centre = points.mean(-2, keepdims=True, dtype=float), onto.mean(-2, keepdims=True, dtype=float)
    left, _, right = np.linalg.svd((onto - onto_centre).swapaxes(-1, -2) @ (points - centre))
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    rotation = left @ right
    return compose(rotation, (onto_centre - centre @ rotation.swapaxes(-1, -2))[..., 0, :])


def is_rigid(matrix: np.ndarray, tolerance: float = 1e-5) -> bool:
    if matrix.shape[-2:] != (4, 4) or not np.isfinite(matrix).all():
        return False
    rotation = matrix[..., :3, :3]
    return bool(
        np.allclose(rotation @ rotation.swapaxes(-1, -2), np.eye(3), rtol=0, atol=tolerance)
        and np.allclose(matrix[..., 3, :], (0, 0, 0, 1), rtol=0, atol=tolerance)
        and (np.linalg.det(rotation) > 0).all()
    )
