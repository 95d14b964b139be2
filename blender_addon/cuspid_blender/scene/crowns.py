"""Generated crowns as objects. A crown's mesh is in its tooth frame, in the scene's units."""

import json

import bpy
import numpy as np

from cuspid_shared.mesh import Mesh
from cuspid_shared.records import Record

from . import meshes, objects, records, transforms
from .records import CaseRecord, CrownRecord


def crown_object(scene: bpy.types.Scene, tooth: int, mesh: Mesh, shape: Record, pose: np.ndarray) -> bpy.types.Object:
    """The crown for this position, made or brought up to date. `pose` is where it stands while there is no plan."""
    if not (obj := objects.crowns(scene).get(tooth)):
        obj = objects.add_object(scene, "Crown", str(tooth), bpy.data.meshes.new("Crown"))
        obj[records.NUMBER] = tooth
    if not CrownRecord(obj).unseated:
        reshape(scene, obj, mesh, shape)
    CrownRecord(obj).pose = pose
    return obj


def reshape(scene: bpy.types.Scene, obj: bpy.types.Object, mesh: Mesh, shape: Record) -> None:
    """A keyframed morph goes on to end in the new shape."""
    local = mesh.moved(_to_local(scene))
    if np.array_equal(meshes.faces_of(obj.data), mesh.faces):
        meshes.set_vertices(obj.data, local.vertices)
        if keys := obj.data.shape_keys:
            keys.reference_key.data.foreach_set("co", local.vertices.astype(np.float32).ravel())
    else:
        objects.replace_mesh(obj, meshes.build(obj.name, local))
    CrownRecord(obj).shape = json.dumps(shape)


def shape_of(obj: bpy.types.Object) -> Record:
    shape: Record = json.loads(CrownRecord(obj).shape)
    return shape


def world_of(scene: bpy.types.Scene, poses: np.ndarray) -> np.ndarray:
    """A crown's world matrices (..., 4, 4) from its poses in case coordinates."""
    return CaseRecord(scene).placement @ poses @ np.linalg.inv(_to_local(scene))


def standing_mesh(scene: bpy.types.Scene, obj: bpy.types.Object) -> Mesh:
    """In case coordinates, where the crown stands while there is no plan."""
    return meshes.read(obj.data, CrownRecord(obj).pose @ np.linalg.inv(_to_local(scene)))


def stand_still(scene: bpy.types.Scene) -> None:
    for obj in objects.crowns(scene).values():
        transforms.place(obj, world_of(scene, CrownRecord(obj).pose))


def _to_local(scene: bpy.types.Scene) -> np.ndarray:
    return transforms.scaling(transforms.scale_of(CaseRecord(scene).placement))
