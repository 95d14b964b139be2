"""Keyframes as whole curves, in every Blender from 4.2 on."""

import math
from collections.abc import Collection
from typing import Any

import bpy
import numpy as np
from bpy_extras import anim_utils

FRAMES_A_STAGE = 6
FIRST_FRAME = 1
CONSTANT, LINEAR = 0, 1  # Blender's numbers for the interpolations


def frame_of(stage: Any) -> Any:
    """For a stage, or an array of stages."""
    return FIRST_FRAME + FRAMES_A_STAGE * stage


def stage_at(frame: int, stages: int) -> int:
    """The nearest stage of a plan of so many."""
    return min(max(round((frame - FIRST_FRAME) / FRAMES_A_STAGE), 0), stages)


def write(
    owner: bpy.types.ID, path: str, values: np.ndarray, interpolation: int = LINEAR, frames: np.ndarray | None = None
) -> None:
    """Replace the curves of one property by `values` (N,) or (N, components), at `frames` or else one a stage."""
    frames = frame_of(np.arange(len(values))) if frames is None else frames
    columns = np.reshape(values, (len(frames), -1))
    _own_action(owner)
    owner.keyframe_insert(path, frame=FIRST_FRAME)  # makes the action, its slot and the curves, as each version wants
    for curve in _curves(owner):
        if curve.data_path == path:
            points = curve.keyframe_points
            points.clear()
            points.add(len(frames))
            points.foreach_set("co", np.column_stack([frames, columns[:, curve.array_index]]).astype("f4").ravel())
            points.foreach_set("interpolation", np.full(len(frames), interpolation, np.intc))
            curve.mute = False
            curve.update()


def read(owner: bpy.types.ID, paths: Collection[str], count: int) -> dict[str, np.ndarray] | None:
    """The values (count, components) of those of these properties that have curves; None unless one a stage."""
    columns: dict[str, dict[int, np.ndarray]] = {}
    for curve in _curves(owner):
        if (path := curve.data_path) in paths:
            if len(curve.keyframe_points) != count or curve.mute or curve.modifiers:
                return None
            keys = columns.setdefault(path, {})[curve.array_index] = np.empty((count, 2), "f4")
            curve.keyframe_points.foreach_get("co", keys.ravel())
    found = {path: np.stack([own[index] for index in sorted(own)], 1) for path, own in columns.items()}
    frames = frame_of(np.arange(count))[:, None]
    if any(
        keys.shape[1] != len(getattr(owner, path)) or (keys[..., 0] != frames).any() for path, keys in found.items()
    ):
        return None
    return {path: keys[..., 1].astype(float) for path, keys in found.items()}


def remove(owner: bpy.types.ID, paths: Collection[str]) -> set[str]:
    """Remove the curves of these properties and leave the others. Gives the paths that had any."""
    if not any(curve.data_path in paths for curve in _curves(owner)):
        return set()
    _own_action(owner)
    curves = _curves(owner)
    doomed = [curve for curve in curves if curve.data_path in paths]
    found = {curve.data_path for curve in doomed}
    for curve in doomed:
        curves.remove(curve)
    if not len(curves):
        action, owner.animation_data.action = owner.animation_data.action, None
        if not action.users:
            bpy.data.actions.remove(action)
    return found


def is_overridden(owner: bpy.types.ID, paths: Collection[str], frame: float) -> bool:
    """Whether one of these vector properties has been changed from what its curve gives."""
    return any(
        not math.isclose(
            getattr(owner, curve.data_path)[curve.array_index], curve.evaluate(frame), abs_tol=1e-6, rel_tol=1e-6
        )
        for curve in _curves(owner)
        if curve.data_path in paths
    )


def _own_action(owner: bpy.types.ID) -> None:
    """A linked duplicate shares its action with the original."""
    action = owner.animation_data and owner.animation_data.action
    if action and action.users - action.use_fake_user > 1:
        owner.animation_data.action = action.copy()


def _curves(owner: bpy.types.ID) -> Any:
    animation = owner.animation_data
    if not animation or not animation.action:
        return ()
    if bpy.app.version < (4, 4):
        return animation.action.fcurves
    bag = animation.action_slot and anim_utils.action_get_channelbag_for_slot(animation.action, animation.action_slot)
    return bag.fcurves if bag else ()
