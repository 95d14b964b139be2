"""The brush, and the stroke that is being drawn."""

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..operators.mouse import CUSPID_OT_correct
from ..scene import transforms
from ..scene.records import CaseRecord

ADDING, ERASING, PEN = (1.0, 1.0, 1.0), (0.35, 0.02, 0.05), (0.02, 0.02, 0.02)
CORNERS = 32


def _draw() -> None:
    context, tool = bpy.context, CUSPID_OT_correct.active
    if not tool or (placement := CaseRecord(context.scene).placement) is None:
        return
    points = np.array([hit.point for hit in tool.stroke])
    gpu.state.blend_set("ALPHA")
    if tool.tool == "brush_margin":
        angles, colour = np.linspace(0, 2 * np.pi, CORNERS + 1), ERASING if tool.erasing else ADDING
        across = np.array(context.region_data.view_rotation.to_matrix()).T[:2]
        radius = context.window_manager.cuspid_brush_mm * transforms.scale_of(placement)
        ring = radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ across
        if len(points):
            disc = np.stack([0 * ring[1:], ring[:-1], ring[1:]], axis=1).reshape(-1, 3)
            shader = gpu.shader.from_builtin("UNIFORM_COLOR")
            shader.uniform_float("color", (*colour, 0.2))
            batch_for_shader(shader, "TRIS", {"pos": (points[:, None] + disc).reshape(-1, 3).astype("f4")}).draw(shader)
        if tool.under:
            _line(context, np.array(tool.under.point) + ring, PEN, 4)
            _line(context, np.array(tool.under.point) + ring, colour, 2)
    elif len(points) > 1:
        _line(context, points, PEN, 3)
    gpu.state.blend_set("NONE")


def _line(context: bpy.types.Context, points: np.ndarray, colour: tuple[float, ...], width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", (context.region.width, context.region.height))
    shader.uniform_float("lineWidth", width * context.preferences.system.ui_scale)
    shader.uniform_float("color", (*colour, 1))
    batch_for_shader(shader, "LINE_STRIP", {"pos": points.astype("f4")}).draw(shader)


_handles: list[object] = []


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
