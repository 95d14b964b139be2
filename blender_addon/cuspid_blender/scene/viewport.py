"""Turning the view to the case, which stays in its own coordinates however it lies."""

import bpy
import numpy as np
from mathutils import Matrix

from . import transforms

VIEW_DISTANCE_MM = 95.0


def look_at_front(context: bpy.types.Context, jaw: np.ndarray, distance_mm: float = VIEW_DISTANCE_MM) -> None:
    """`jaw` (4, 4) takes jaw coordinates to the world. They are also a view's: x right, y up, z toward the eye."""
    distance = distance_mm * transforms.scale_of(jaw)
    for area in context.screen.areas if context.screen else ():
        if area.type == "VIEW_3D":
            space = area.spaces.active
            space.clip_start, space.clip_end = distance / 200, max(space.clip_end, 20 * distance)
            view = space.region_3d
            view.view_location, view.view_distance = jaw[:3, 3], distance
            view.view_rotation = Matrix(jaw.tolist()).to_quaternion()
            if view.view_perspective == "CAMERA":
                view.view_perspective = "PERSP"
