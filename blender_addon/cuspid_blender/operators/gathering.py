"""The steps that jobs share: taking the user's own objects into the case, and reading it."""

from typing import Any

import bpy
import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.client import Steps

from .. import backend
from ..scene import edits, meshes, objects, reading, records, transforms
from ..scene.records import CaseRecord, ToothRecord

NO_TEETH = "Import a case, or select your tooth objects"
# Unselected objects of about the selection's size may be the other teeth, or the gums.
SMALLEST, LARGEST = 0.4, 10.0
FEWEST_TRIANGLES = 13  # more than a cube has
RECOGNIZED_UNITS_MM = (1.0, 10.0, 25.4, 1000.0)


def no_teeth(context: bpy.types.Context) -> str | None:
    found = objects.tooth_objects(context.scene) or any(map(objects.is_unclaimed, context.selected_objects))
    return None if found else NO_TEETH


def gather(context: bpy.types.Context) -> Steps[dict[int, Mesh]]:
    """The teeth at their start, once the user's edits and new objects have been taken in."""
    scene = context.scene
    edits.settle(scene)
    passed_over = CaseRecord(scene).passed_over
    if any(objects.is_unclaimed(obj) and obj.name not in passed_over for obj in context.selected_objects) or any(
        ToothRecord(obj).start is None for obj in objects.tooth_objects(scene)
    ):
        yield from adopt(context, {})
    return (yield from reading.read_teeth(scene))


def require_unchanged(scene: bpy.types.Scene, teeth: dict[int, Mesh]) -> None:
    """The window stays live during a job, so the answer may be to a question that no longer stands."""
    if differing := set(teeth) ^ set(objects.teeth(scene)):
        raise BadInput(f"The job was overtaken: {fdi.listed(differing)} came or went meanwhile. Run it again.")
    if edits.settle(scene):
        raise BadInput("The job was overtaken: teeth were moved meanwhile. Run it again.")


def adopt(context: bpy.types.Context, options: dict[str, Any], renumber: bool = False) -> Steps[None]:
    """Number the user's objects, and store where they stand as their start."""
    scene, case = context.scene, CaseRecord(context.scene)
    numbered = objects.tooth_objects(scene)
    known = [obj for obj in numbered if ToothRecord(obj).start is not None]
    if known and case.placement is not None:
        to_case, options = np.linalg.inv(case.placement), options | {"units": "mm"}
    else:  # the backend recognizes the usual units whatever the scene says; an unusual one is taken at its word
        unit_mm = objects.mm_per_scene_unit(scene)
        to_case = transforms.scaling(1.0 if unit_mm in RECOGNIZED_UNITS_MM or options.get("units") else unit_mm)
        known = []
    candidates = {obj.name: obj for obj in numbered + _unnumbered_candidates(context, numbered)}
    numbers = {obj.name: objects.number_of(obj) for obj in numbered if not (renumber and obj.select_get())}
    starts = {
        n: ToothRecord(obj).start if obj in known else to_case @ transforms.world(obj) for n, obj in candidates.items()
    }
    sent = {}
    for name, obj in candidates.items():
        called = f"Tooth {numbers[name]} ({name})" if name in numbers else name
        sent[name] = yield from reading.read_object(called, meshes.as_seen(obj), starts[name])
    options = options | {"numbers": numbers | options.get("numbers", {})}
    found = yield from backend.request("intake.identify", meshes=sent, options=options)

    if parts := set(found["numbers"]) - set(candidates):
        raise BadInput(f"Several teeth are in one object ({min(parts)}). In Edit Mode, use Separate > By Loose Parts.")
    if lost := set(numbers) - set(found["numbers"]):
        raise BadInput(
            f"{min(lost)} is numbered {numbers[min(lost)]}, but is not the size of a tooth. Check its scale."
        )
    to_mm = transforms.scaling(found["mm_per_input_unit"])
    if not known:
        objects.start_record(scene, np.linalg.inv(to_mm @ to_case), (to_mm @ to_case)[0, 0])
    standing_target = np.eye(4) if known and edits.has_target(scene) else None
    for name, tooth in found["numbers"].items():
        edits.require_movable(tooth, obj := candidates[name])
        obj[records.NUMBER] = tooth
        if obj not in known:
            objects.record_start(obj, to_mm @ starts[name])
            ToothRecord(obj).motion = standing_target
    for name, arch in found["gums"].items():
        if arch not in objects.scanned_gums(scene):
            candidates[name][records.GUM] = arch
    edits.set_frames(scene, found["frames"])
    case.passed_over = [name for name in candidates if name not in found["numbers"]] or None
    case.notes = list(dict.fromkeys([*case.notes, *found["notes"]])) or None


def _unnumbered_candidates(context: bpy.types.Context, numbered: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """The selected meshes, and the visible ones beside them: teeth that are not selected must still be obstacles."""
    selected = [obj for obj in context.selected_objects if objects.is_unclaimed(obj)]
    sizes = [_size(obj) for obj in selected + numbered]
    if not sizes:
        raise BadInput(f"There are no teeth. {NO_TEETH}.")
    return selected + [
        obj
        for obj in context.visible_objects
        if objects.is_unclaimed(obj)
        and not obj.select_get()
        and meshes.triangle_count(obj.data) >= FEWEST_TRIANGLES
        and SMALLEST * min(sizes) < _size(obj) < LARGEST * np.median(sizes)
    ]


def _size(obj: bpy.types.Object) -> float:
    return float(max(obj.dimensions))
