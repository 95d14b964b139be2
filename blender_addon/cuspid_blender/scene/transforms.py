"""Putting objects where they belong in the world, whatever their parents, scale and origin."""

import bpy
import numpy as np
from mathutils import Matrix

from cuspid_shared import rigid

from . import keyframes

_DELTAS = ("delta_location", "delta_rotation_quaternion", "delta_rotation_euler", "delta_scale")
_MOVING = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale", *_DELTAS)
_HIDING = ("hide_viewport", "hide_render")


def scaling(factor: float) -> np.ndarray:
    return np.diag([factor, factor, factor, 1.0])


def scale_of(matrix: np.ndarray) -> float:
    return float(abs(np.linalg.det(matrix[:3, :3])) ** (1 / 3))


def keeps_shape(matrix: np.ndarray) -> bool:
    """Whether it only moves, turns, mirrors and scales alike in all directions."""
    squares = matrix[:3, :3].T @ matrix[:3, :3]
    return bool(np.abs(squares - squares[0, 0] * np.eye(3)).max() < 1e-4 * squares[0, 0])


def is_sheared(matrix: np.ndarray) -> bool:
    axes = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)
    return not keeps_shape(axes)


def holder(obj: bpy.types.Object) -> np.ndarray:
    """The matrix from `obj.matrix_basis` to the world."""
    return np.array(obj.parent.matrix_world) @ np.array(obj.matrix_parent_inverse) if obj.parent else np.eye(4)


def world(obj: bpy.types.Object) -> np.ndarray:
    """Unlike `matrix_world`, this is up to date while the object is hidden."""
    return holder(obj) @ np.array(obj.matrix_basis)


def place(obj: bpy.types.Object, matrix: np.ndarray) -> None:
    """Stand the object still at this world matrix."""
    stop(obj)
    if not np.allclose(world(obj), matrix, rtol=0, atol=1e-7 * scale_of(matrix)):
        obj.matrix_basis = Matrix(_bases(obj, matrix).tolist())


def stop(obj: bpy.types.Object) -> None:
    for path in keyframes.remove(obj, _MOVING + _HIDING).intersection(_HIDING):
        setattr(obj, path, False)


def animate(
    obj: bpy.types.Object, matrices: np.ndarray, visible: np.ndarray, scales: np.ndarray | None = None
) -> np.ndarray:
    """Keyframe world `matrices` (S, 4, 4), after local `scales` (S, 3), by stage. Gives the first `matrix_basis`."""
    stop(obj)
    bases = _bases(obj, matrices)
    scale = np.linalg.norm(bases[0, :3, :3], axis=0) * np.where(np.array(obj.scale) < 0, -1, 1)
    if np.linalg.det(bases[0]) * scale.prod() < 0:
        scale = -scale
    quaternions = rigid.quaternion_of(bases[:, :3, :3] / scale)
    # q and -q are one rotation, but a curve from one to the other swings the tooth right round.
    flips = np.einsum("sk,sk->s", quaternions[1:], quaternions[:-1]) < 0
    quaternions[1:] *= np.where(flips.cumsum() % 2, -1, 1)[:, None]

    obj.delta_location, obj.delta_rotation_euler = (0, 0, 0), (0, 0, 0)
    obj.delta_rotation_quaternion, obj.delta_scale = (1, 0, 0, 0), (1, 1, 1)
    obj.rotation_mode = "QUATERNION"
    if not np.allclose(obj.scale, scale, rtol=1e-6, atol=0):
        obj.scale = scale
    keyframes.write(obj, "location", bases[:, :3, 3])
    keyframes.write(obj, "rotation_quaternion", quaternions)
    if scales is not None and (scales != 1).any():
        keyframes.write(obj, "scale", scale * scales)
    if not visible.all():
        for path in _HIDING:
            keyframes.write(obj, path, ~visible, keyframes.CONSTANT)
    return bases[0]


def animated(obj: bpy.types.Object, count: int) -> np.ndarray | None:
    """The world matrices (count, 4, 4) that its keyframes give, by stage; None unless they are of `animate`'s kind."""
    keys = keyframes.read(obj, _MOVING, count) or {}
    plain = Matrix.LocRotScale(obj.location, obj.rotation_quaternion.normalized(), obj.scale)
    if not {"location", "rotation_quaternion"} <= keys.keys() or not np.allclose(plain, obj.matrix_basis, atol=1e-5):
        return None
    if not keys.keys().isdisjoint(_DELTAS):
        return None
    quaternions = keys["rotation_quaternion"] / np.linalg.norm(keys["rotation_quaternion"], axis=1, keepdims=True)
    cross = rigid.cross_matrix(quaternions[:, 1:])
    rotations = np.eye(3) + 2 * (quaternions[:, :1, None] * cross + cross @ cross)
    scales = keys.get("scale", np.array([obj.scale]))
    return holder(obj) @ rigid.compose(rotations * scales[:, None], keys["location"])


def is_off_its_keyframes(obj: bpy.types.Object, frame: float) -> bool:
    """Moved by hand since the frame last changed. Blender does not keep a hidden object on them."""
    return obj.visible_get() and keyframes.is_overridden(obj, _MOVING, frame)


def _bases(obj: bpy.types.Object, matrices: np.ndarray) -> np.ndarray:
    if not keeps_shape(holder(obj)):  # under a stretched parent, turning the object would shear it
        obj.matrix_parent_inverse = obj.parent.matrix_world.inverted()
    return np.linalg.inv(holder(obj)) @ matrices
