"""Making the objects of a case that the backend has read or segmented."""

from typing import Any

import bpy
import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.wire.client import Steps

from ..scene import edits, meshes, objects, treatment
from ..scene.records import CROWN, CaseRecord, ToothRecord
from . import showing, stored

Found = dict[str, Any]  # what `intake.load` and `intake.segment` give
Built = dict[Any, Any]  # centred meshes by tooth and by jaw, and surfaces by ('scan', jaw)


def built(found: Found, unit_mm: float) -> Steps[Built]:
    """The slow part, which leaves the scene alone."""
    made: Built = {}
    blocks = []
    try:
        for key, mesh in (found["teeth"] | found["gums"]).items():
            made[key] = objects.centred(mesh, unit_mm)
            blocks.append(made[key].data)
            yield 0.9, "Making the objects"
        for arch, mesh in found["surfaces"].items():
            made["scan", arch] = meshes.build(f"Scan {arch}", mesh)
            blocks.append(made["scan", arch])
            yield 0.9, "Making the objects"
    except BaseException:
        bpy.data.batch_remove(blocks)
        raise
    return made


def require_room(scene: bpy.types.Scene, found: Found) -> None:
    if twice := found["scans"].keys() & stored.scans_of(scene).keys():
        raise BadInput(f"The scene already has a scan of the {min(twice)} jaw. Use a new scene for this one.")


def remove_earlier_case(scene: bpy.types.Scene) -> bool:
    """Whether there was one."""
    earlier = [obj for obj in scene.objects if ToothRecord(obj).imported or CROWN in obj]
    for obj in earlier:
        objects.remove(obj)
    for arch in CaseRecord(scene).scans:
        stored.forget(scene, arch)
    return bool(earlier)


def add(scene: bpy.types.Scene, found: Found, made: Built) -> dict[Any, bpy.types.Object]:
    """To the scene's case, which then shows its start. Gives the objects, by tooth and by jaw."""
    treatment.replace_plans(scene, [])
    had_target, added = edits.has_target(scene), {}
    for tooth in found["teeth"]:
        added[tooth] = objects.add_tooth(scene, tooth, made[tooth])
        motion = found["target"].get(tooth) if found["target"] else np.eye(4) if had_target else None
        ToothRecord(added[tooth]).motion = motion
    for arch in found["gums"]:
        if arch in found["scans"] and (left := objects.scanned_gums(scene).get(arch)) and ToothRecord(left).imported:
            objects.remove(left)
        added[arch] = objects.add_gum(scene, arch, made[arch])
    edits.set_frames(scene, found["frames"])
    for key, to_scan in found["to_scan"].items():
        mark(added[key], stored.GUM if key in fdi.ARCHES else key, to_scan)
    for arch, record in found["scans"].items():
        teeth = fdi.along_arch(found["to_scan"].keys() - set(fdi.ARCHES), arch)
        stored.forget(scene, arch)
        stored.store(scene, arch, record, teeth, surface=made["scan", arch], axes=np.ravel(found["jaw"]).tolist())
    showing.refresh(scene)
    return added


def mark(obj: bpy.types.Object, label: int, to_scan: np.ndarray | None) -> None:
    record = ToothRecord(obj)
    record.label, record.to_scan, record.triangles = label, to_scan, len(obj.data.polygons)
