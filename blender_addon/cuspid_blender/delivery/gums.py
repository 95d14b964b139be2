"""Gums and attachments as objects that play without the add-on: keyframes, and one shape key for each stage."""

from collections.abc import Iterable

import bpy
import numpy as np

from cuspid_shared.delivery.animation import AnimatedMesh
from cuspid_shared.mesh import Mesh

from ..scene import keyframes, meshes, objects, transforms, treatment
from ..scene.records import ADDED, AttachmentRecord, CaseRecord
from . import materials


def added_objects(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if ADDED in obj]


def are_added(scene: bpy.types.Scene) -> bool:
    """Even if the user has deleted them, since the scanned gums must then come back."""
    return bool(added_objects(scene) or CaseRecord(scene).scans_hidden)


def add_gums(scene: bpy.types.Scene, parts: Iterable[AnimatedMesh]) -> None:
    """Adds the gums and attachments among `parts`. A scanned gum, which cannot move, is hidden meanwhile."""
    remove_gums(scene)
    for part in parts:
        if part["role"] in ("gum", "attachment"):
            add_part(scene, part)
    _hide_scans(scene, True)
    scene.frame_set(scene.frame_current)


def remove_gums(scene: bpy.types.Scene) -> None:
    case = CaseRecord(scene)
    if treatment.deleted_attachments(scene):  # which will no longer be told by a missing object
        treatment.store(scene, treatment.stored_plans(scene), case.chosen)
    case.attachments_shown = None
    if are_added(scene):
        _hide_scans(scene, False)
    for obj in added_objects(scene):
        if keys := obj.data.shape_keys:
            keyframes.remove(keys, {key.path_from_id("value") for key in keys.key_blocks})
        objects.remove(obj)


def add_part(scene: bpy.types.Scene, part: AnimatedMesh) -> bpy.types.Object:
    obj = bpy.data.objects.new(part["name"], meshes.build(part["name"], Mesh(part["vertices"], part["faces"])))
    obj[ADDED] = part["role"]
    make_clickable(scene, obj, part["tooth"])
    objects.collection(scene).objects.link(obj)
    materials.paint(obj, part)
    transforms.animate(obj, CaseRecord(scene).placement @ part["poses"], part["visible"])
    if "shapes" in part:
        _add_shapes(obj, part["shapes"])
    return obj


def make_clickable(scene: bpy.types.Scene, obj: bpy.types.Object, tooth: int | None) -> None:
    """A click must select the gum or the attachment, and not the tooth behind it, but must not drag it away."""
    obj.hide_select = False
    obj.lock_location = obj.lock_rotation = obj.lock_scale = True, True, True
    if tooth:
        record, case = AttachmentRecord(obj), CaseRecord(scene)
        record.tooth, record.mesh = tooth, meshes.read(obj.data, np.eye(4)).hash
        case.attachments_shown = [*case.attachments_shown, tooth]


def _add_shapes(obj: bpy.types.Object, shapes: np.ndarray) -> None:
    """Each key rises and falls around its stage, so that no more than two are ever mixed."""
    for stage, vertices in enumerate(shapes):
        key = obj.shape_key_add(name=f"Stage {stage}", from_mix=False)
        key.points.foreach_set("co", vertices.ravel())
        if stage:
            near = np.arange(stage - 1, min(stage + 2, len(shapes)))
            keyframes.write(key.id_data, key.path_from_id("value"), near == stage, frames=keyframes.frame_of(near))


def _hide_scans(scene: bpy.types.Scene, hidden: bool) -> None:
    CaseRecord(scene).scans_hidden = hidden or None
    for obj in objects.scanned_gums(scene).values():
        obj.hide_viewport = obj.hide_render = hidden
