"""Finding and making the objects of a case."""

from collections.abc import Iterable
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh

from . import meshes, records, transforms
from .records import CaseRecord, ToothRecord

COLLECTION = "Cuspid"
_COLOURS = {"Tooth": (0.9, 0.85, 0.74, 1), "Crown": (1.0, 0.82, 0.48, 1), "Gum": (0.72, 0.27, 0.27, 1)}
_ANCHOR_DIRECTIONS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]], "f4")


def is_tooth(obj: bpy.types.Object | None) -> bool:
    return bool(obj and obj.type == "MESH" and records.NUMBER in obj and records.CROWN not in obj)


def is_unclaimed(obj: bpy.types.Object) -> bool:
    """A mesh of the user's, which may turn out to be a tooth."""
    return obj.type == "MESH" and not any(key.startswith("cuspid_") for key in obj.keys())  # noqa: SIM118


def tooth_objects(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if is_tooth(obj)]


def teeth(scene: bpy.types.Scene) -> dict[int, bpy.types.Object]:
    return _by_number(tooth_objects(scene))


def crowns(scene: bpy.types.Scene) -> dict[int, bpy.types.Object]:
    return _by_number(obj for obj in scene.objects if records.CROWN in obj and records.NUMBER in obj)


def attachments(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if records.ATTACHMENT in obj]


def scanned_gums(scene: bpy.types.Scene) -> dict[Arch, bpy.types.Object]:
    return {obj[records.GUM]: obj for obj in scene.objects if obj.type == "MESH" and records.GUM in obj}


def of_jaw(scene: bpy.types.Scene, arch: Arch) -> list[bpy.types.Object]:
    """Its teeth, crowns and scanned gum."""
    numbers = fdi.along_arch(fdi.PERMANENT + fdi.MILK, arch)
    return [obj for obj in scene.objects if obj.get(records.NUMBER) in numbers or obj.get(records.GUM) == arch]


def number_of(obj: bpy.types.Object) -> int:
    if (number := obj[records.NUMBER]) not in fdi.PERMANENT + fdi.MILK:
        raise BadInput(f"{obj.name} has the number {number}, which is no FDI number. Correct it in the Tooth panel.")
    return int(number)


def _by_number(objects: Iterable[bpy.types.Object]) -> dict[int, bpy.types.Object]:
    found: dict[int, bpy.types.Object] = {}
    for obj in objects:
        if (other := found.setdefault(number_of(obj), obj)) != obj:
            raise BadInput(
                f"{other.name} and {obj.name} are both tooth {number_of(obj)}. "
                "Delete one, or correct its number in the Tooth panel."
            )
    return dict(sorted(found.items()))


def begin_case(scene: bpy.types.Scene, mm_per_input_unit: float = 1.0) -> None:
    """For teeth from files, which lie at their own coordinates and true size. The default unit becomes 1 mm."""
    units = scene.unit_settings
    if units.scale_length == 1:
        units.system, units.scale_length, units.length_unit = "METRIC", 0.001, "MILLIMETERS"
    start_record(scene, transforms.scaling(1 / mm_per_scene_unit(scene)), mm_per_input_unit)


def start_record(scene: bpy.types.Scene, placement: np.ndarray, mm_per_input_unit: float) -> None:
    scene.pop(records.CASE, None)
    case = CaseRecord(scene)
    case.placement, case.mm_per_input_unit = placement, float(mm_per_input_unit)


def mm_per_scene_unit(scene: bpy.types.Scene) -> float:
    """Blender's default scale says nothing about a scan, so it counts as 1 mm."""
    metres = scene.unit_settings.scale_length
    return 1.0 if metres == 1 else float(f"{1000 * metres:.6g}")  # the setting is a float32


class Centred(NamedTuple):
    data: bpy.types.Mesh
    to_case: np.ndarray  # (4, 4)


def centred(mesh: Mesh, mm_per_unit: float = 1.0) -> Centred:
    """A mesh in case coordinates as one about its own centre, so that it turns on the spot."""
    centre = (mesh.vertices.min(0).astype(float) + mesh.vertices.max(0)) / 2
    to_case = rigid.compose(np.eye(3), centre) @ transforms.scaling(mm_per_unit)
    return Centred(meshes.build("Cuspid", mesh, np.linalg.inv(to_case)), to_case)


def add_tooth(scene: bpy.types.Scene, tooth: int, mesh: Centred) -> bpy.types.Object:
    obj = _add_imported(scene, "Tooth", str(tooth), mesh)
    obj[records.NUMBER] = tooth
    record_start(obj, mesh.to_case)
    return obj


def add_gum(scene: bpy.types.Scene, arch: Arch, mesh: Centred) -> bpy.types.Object:
    obj = _add_imported(scene, "Gum", arch, mesh)
    obj[records.GUM] = arch
    return obj


def _add_imported(scene: bpy.types.Scene, kind: str, which: str, mesh: Centred) -> bpy.types.Object:
    obj = add_object(scene, kind, which, mesh.data)
    obj.matrix_basis = Matrix((CaseRecord(scene).placement @ mesh.to_case).tolist())
    ToothRecord(obj).imported = True
    return obj


def add_object(scene: bpy.types.Scene, kind: str, which: str, data: bpy.types.Mesh) -> bpy.types.Object:
    """An object named like 'Tooth 11', in the colour of its kind."""
    if not (material := bpy.data.materials.get(f"Cuspid {kind}")):
        material = bpy.data.materials.new(f"Cuspid {kind}")
        material.diffuse_color, material.roughness = _COLOURS[kind], 0.3
    data.materials.append(material)
    data.name = f"{kind} {which}"
    obj = bpy.data.objects.new(f"{kind} {which}", data)
    collection(scene).objects.link(obj)
    return obj


def collection(scene: bpy.types.Scene) -> bpy.types.Collection:
    found = next((child for child in scene.collection.children if child.name.startswith(COLLECTION)), None)
    if not found:
        scene.collection.children.link(found := bpy.data.collections.new(COLLECTION))
    return found


def remove(obj: bpy.types.Object) -> None:
    """With its mesh and action, unless others use them."""
    used = [obj.data, obj.animation_data and obj.animation_data.action]
    bpy.data.objects.remove(obj)
    bpy.data.batch_remove([block for block in used if block and not block.users])


def replace_mesh(obj: bpy.types.Object, data: bpy.types.Mesh) -> None:
    """The new one takes over the materials."""
    earlier, name = obj.data, obj.data.name
    for material in earlier.materials:
        data.materials.append(material)
    obj.data = data
    if not earlier.users:
        bpy.data.meshes.remove(earlier)
        data.name = name


def record_start(obj: bpy.types.Object, start: np.ndarray) -> None:
    record, vertices = ToothRecord(obj), meshes.vertices_of(obj.data)
    heights = _ANCHOR_DIRECTIONS @ vertices.T
    record.anchor_indices = indices = np.concatenate([heights.argmin(1), heights.argmax(1)])
    record.anchors, record.start = vertices[indices], start


def select_only(objects: Iterable[bpy.types.Object]) -> None:
    layer = bpy.context.view_layer
    layer.update()
    wanted = [obj for obj in objects if obj.name in layer.objects]
    for obj in layer.objects:
        obj.select_set(obj in wanted)
    layer.objects.active = wanted[0] if wanted else None
