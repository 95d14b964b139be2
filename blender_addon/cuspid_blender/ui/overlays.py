"""Drawn over the viewport, so that there is no helper object to drag by accident: numbers, a ghost and contacts."""

from dataclasses import dataclass, field
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.client import Steps

from .. import backend
from ..job import Action, Job, when_scene_is_replaced
from ..live import Live
from ..scans import places
from ..scans.stored import scans_of
from ..scene import edits, meshes, objects, reading, transforms
from ..scene.records import NUMBER, CaseRecord, ToothRecord
from ..widgets import tooth_label

GHOST_COLOUR = (0.35, 0.6, 1.0, 0.3)
DEPTHS_MM = (-0.2, 0.0, 0.1, 0.3)
DEPTH_COLOURS = ((0.1, 0.35, 1.0, 1), (0.1, 0.85, 0.2, 1), (1.0, 0.85, 0.0, 1), (1.0, 0.05, 0.0, 1))
FAULT_COLOUR = 1.0, 0.25, 0.2, 1.0
SEEN_THROUGH_MM = 7.0
LEGEND = "Blue is 0.2 mm apart, green touching, yellow 0.1 mm deep, red 0.3 mm or more."

finding_contacts = Live()


@dataclass
class _Remembered:
    """What is too slow to make at every redraw. It is forgotten when a mesh changes."""

    ghosts: dict[str, Any] = field(default_factory=dict)  # GPU batches, by the object's name
    teeth: dict[int, Mesh] | None = None
    starts: bytes = b""  # that `teeth` was read at
    poses: bytes = b""  # that contacts were last asked for at
    contacts: dict[str, np.ndarray] | None = None


_kept = _Remembered()


def contact_colours(depths_mm: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(depths_mm, DEPTHS_MM, channel) for channel in np.transpose(DEPTH_COLOURS)])


def find_contacts(poses: dict[int, np.ndarray]) -> Steps[dict[str, np.ndarray]]:
    """Points in case coordinates, and their depths."""
    kept, found = _kept, objects.teeth(bpy.context.scene)
    starts = b"".join(bytes([tooth]) + ToothRecord(found[tooth]).start.tobytes() for tooth in found)
    if kept.teeth is None or kept.starts != starts:
        kept.teeth, kept.starts = (yield from reading.read_teeth(bpy.context.scene)), starts
    return (yield from backend.request("planning.contacts", teeth=kept.teeth, poses=poses, gap_mm=-DEPTHS_MM[0]))


def _case_teeth(context: bpy.types.Context) -> list[bpy.types.Object]:
    teeth = objects.tooth_objects(context.scene)
    return [obj for obj in teeth if ToothRecord(obj).start is not None and not obj.hide_viewport]


def _draw_in_space() -> None:
    context = bpy.context
    chosen, placement = context.scene.cuspid, CaseRecord(context.scene).placement
    if placement is None or not context.space_data.overlay.show_overlays:
        return
    gpu.state.blend_set("ALPHA")
    if chosen.ghost != "NONE":
        _draw_ghost(context, placement)
    if chosen.show_contacts:
        _draw_contacts(context, placement)
    gpu.state.blend_set("NONE")


def _draw_ghost(context: bpy.types.Context, placement: np.ndarray) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", GHOST_COLOUR)
    gpu.state.depth_test_set("LESS")
    gpu.state.face_culling_set("BACK")
    for obj in (obj for obj in _case_teeth(context) if obj.visible_get()):
        motion = edits.motion_of(obj) if context.scene.cuspid.ghost == "TARGET" else np.eye(4)
        matrix = placement @ motion @ ToothRecord(obj).start
        if np.allclose(matrix, transforms.world(obj), atol=1e-3 * transforms.scale_of(placement)):
            continue  # it would only flicker on the tooth itself
        if obj.name not in _kept.ghosts:
            vertices, faces = meshes.vertices_of(obj.data), meshes.faces_of(obj.data)
            _kept.ghosts[obj.name] = batch_for_shader(shader, "TRIS", {"pos": vertices}, indices=faces)
        with gpu.matrix.push_pop():
            gpu.matrix.multiply_matrix(Matrix(matrix.tolist()))
            _kept.ghosts[obj.name].draw(shader)
    gpu.state.face_culling_set("NONE")
    gpu.state.depth_test_set("NONE")


def _draw_contacts(context: bpy.types.Context, placement: np.ndarray) -> None:
    """Contacts lie between teeth, so they are drawn nearer the eye: through those teeth, but not the far side's."""
    poses = {obj[NUMBER]: edits.shown_motion(context.scene, obj) for obj in _case_teeth(context)}
    stamp = np.array(list(poses.values())).tobytes()
    if poses and stamp != _kept.poses and not Job.running:
        _kept.poses = stamp
        finding_contacts.run(lambda: _refresh_contacts(poses))
    if not _kept.contacts:
        return
    # With one jaw hidden, the bite's contacts show on the other.
    seen = np.isin(_kept.contacts["teeth"], [obj[NUMBER] for obj in _case_teeth(context) if obj.visible_get()]).any(1)
    depths_mm = _kept.contacts["depths_mm"]
    if seen.any():
        deepest_last = np.flatnonzero(seen)[depths_mm[seen].argsort()]
        points = rigid.move(placement, _kept.contacts["points"][deepest_last])
        view = np.array(context.region_data.view_matrix.inverted())
        to_eye = view[:3, 3] - points if context.region_data.is_perspective else view[None, :3, 2]
        points += (
            to_eye / np.linalg.norm(to_eye, axis=1, keepdims=True) * SEEN_THROUGH_MM * transforms.scale_of(placement)
        )
        gpu.state.depth_test_set("LESS_EQUAL")
        shader = gpu.shader.from_builtin("POINT_FLAT_COLOR" if bpy.app.version >= (4, 5) else "FLAT_COLOR")
        gpu.state.point_size_set(5 * context.preferences.system.ui_scale)
        content = {"pos": points.astype("f4"), "color": contact_colours(depths_mm[deepest_last]).astype("f4")}
        batch_for_shader(shader, "POINTS", content).draw(shader)
        gpu.state.point_size_set(1)
        gpu.state.depth_test_set("NONE")


def _refresh_contacts(poses: dict[int, np.ndarray]) -> Steps[None]:
    _kept.contacts = yield from find_contacts(poses)
    for area in (area for window in bpy.context.window_manager.windows for area in window.screen.areas):
        if area.type == "VIEW_3D":
            area.tag_redraw()


def _draw_numbers() -> None:
    context = bpy.context
    show_all, at_fault = context.scene.cuspid.show_numbers, Action.teeth_at_fault
    scans = scans_of(context.scene).values() if CaseRecord(context.scene).mode == "START" else ()
    unsure = [scan.number_of(label) for scan in scans for label in scan.doubts]
    if not (show_all or at_fault or unsure) or not context.space_data.overlay.show_overlays:
        return
    blf.size(0, 12 * context.preferences.system.ui_scale)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)  # an outline
    numbered = [obj for obj in context.visible_objects if obj.type == "MESH" and NUMBER in obj]
    centres = {obj: obj.matrix_world @ Vector(np.mean(obj.bound_box, axis=0)) for obj in numbered}
    view, aside = context.region_data, context.region_data.view_rotation @ Vector((1, 0, 0))
    # A disc for each nearer tooth: a number on it would be taken for its own. Far teeth do not peep between discs.
    covered: list[tuple[Vector, float, bpy.types.Object]] = []
    for obj in sorted(numbered, key=lambda obj: -(view.view_matrix @ centres[obj]).z):
        rim = centres[obj] + aside * min(obj.dimensions) / 2
        spot, edge = (location_3d_to_region_2d(context.region, view, point) for point in (centres[obj], rim))
        if not spot or not edge:
            continue
        far = {other: (centres[obj] - centres[other]).length > 2 * max(other.dimensions) for *_, other in covered}
        in_view = all((spot - centre).length > radius * (2 if far[other] else 1) for centre, radius, other in covered)
        if obj[NUMBER] in at_fault or (in_view and (show_all or obj[NUMBER] in unsure)):
            text = tooth_label(context.scene, obj[NUMBER]) + "?" * (obj[NUMBER] in unsure)
            _write(text, spot, obj[NUMBER] in at_fault)
        covered.append((spot, (edge - spot).length, obj))
    for scan in (scan for scan in scans if any(obj.visible_get() for obj in scan.teeth.values())):
        for missed in scan.doubts.keys() - scan.teeth.keys():
            if spot := location_3d_to_region_2d(context.region, view, Vector(places.centre_of(scan, missed))):
                _write(f"{tooth_label(context.scene, missed)}?", spot, False)
    blf.disable(0, blf.SHADOW)


def _write(text: str, spot: Vector, is_red: bool) -> None:
    blf.color(0, *(FAULT_COLOUR if is_red else (1, 1, 1, 1)))
    width, height = blf.dimensions(0, text)
    blf.position(0, spot.x - width / 2, spot.y - height / 2, 0)
    blf.draw(0, text)


def _forget() -> None:
    global _kept
    finding_contacts.stop()
    _kept = _Remembered()


@bpy.app.handlers.persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if (_kept.ghosts or _kept.poses) and any(
        update.is_updated_geometry and isinstance(update.id, bpy.types.Object) and objects.is_tooth(update.id)
        for update in depsgraph.updates
    ):
        _forget()


_handles: list[object] = []


def register() -> None:
    for draw, stage in ((_draw_in_space, "POST_VIEW"), (_draw_numbers, "POST_PIXEL")):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))
    bpy.app.handlers.depsgraph_update_post.append(_after_update)
    when_scene_is_replaced.append(_forget)


def unregister() -> None:
    when_scene_is_replaced.remove(_forget)
    bpy.app.handlers.depsgraph_update_post.remove(_after_update)
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _forget()
