"""The steps that jobs share: taking the user's own objects into the case, and reading it."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.client import Steps

from .. import backend
from ..scene import edits, keyframes, meshes, objects, reading, records, transforms, treatment
from ..scene.records import CaseRecord, ToothRecord

NO_TEETH = "Import a case, or select your tooth objects"
# Unselected objects of about the selection's size may be the other teeth, or the gums.
SMALLEST, LARGEST = 0.4, 10.0
LARGEST_HIDDEN = 2.5  # a larger hidden object is likely the scan that the teeth were cut from
COPY_WITHIN = 0.3  # of its size from a tooth, a hidden object is a spare copy of that tooth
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


def keep_moves_at_the_end(scene: bpy.types.Scene) -> list[int]:
    """The last stage is the target, so a tooth that was moved there by hand has had its target corrected."""
    edits.settle(scene)
    plan = treatment.stored_plan(scene)
    if not plan or CaseRecord(scene).mode != "PLAN" or scene.frame_current < keyframes.frame_of(plan.stages):
        return []
    teeth = {tooth: obj for tooth, obj in objects.teeth(scene).items() if ToothRecord(obj).motion is not None}
    moved = [tooth for tooth, obj in teeth.items() if transforms.is_off_its_keyframes(obj, scene.frame_current_final)]
    kept = moved if len(moved) < len(teeth) else []  # or it was the whole case
    for tooth in kept:
        record = ToothRecord(obj := teeth[tooth])
        pose = edits.rigid_part(tooth, edits.shown_motion(scene, obj), rigid.move(record.start, record.anchors))
        edits.correct_target(scene, obj, edits.superimposed_motion(scene, tooth) @ pose)
    return kept


def require_unchanged(scene: bpy.types.Scene, teeth: dict[int, Mesh]) -> None:
    """The window stays live during a job, so the answer may be to a question that no longer stands."""
    if differing := set(teeth) ^ set(objects.teeth(scene)):
        raise BadInput(f"The job was overtaken: {fdi.listed(differing)} came or went meanwhile. Run it again.")
    if edits.settle(scene):
        raise BadInput("The job was overtaken: teeth were moved meanwhile. Run it again.")


def adopt(context: bpy.types.Context, options: dict[str, Any], renumber: bool = False) -> Steps[None]:
    """Number the user's objects, and store where they stand as their start. Unselected ones join locked."""
    scene, case = context.scene, CaseRecord(context.scene)
    numbered = objects.tooth_objects(scene)
    known = [obj for obj in numbered if ToothRecord(obj).start is not None]
    if known and case.placement is not None:
        to_case, options = np.linalg.inv(case.placement), options | {"units": "mm"}
    else:  # the backend recognizes the usual units whatever the scene says; an unusual one is taken at its word
        unit_mm = objects.mm_per_scene_unit(scene)
        to_case = transforms.scaling(1.0 if unit_mm in RECOGNIZED_UNITS_MM or options.get("units") else unit_mm)
        known = []
    selected = set(context.selected_objects)
    candidates = {obj.name: obj for obj in numbered + _unnumbered_candidates(context, numbered)}
    numbers = {obj.name: objects.number_of(obj) for obj in numbered if not (renumber and obj in selected)}
    starts = {
        n: ToothRecord(obj).start if obj in known else to_case @ transforms.world(obj) for n, obj in candidates.items()
    }
    sent = {}
    for name, obj in candidates.items():
        called = f"Tooth {numbers[name]} ({name})" if name in numbers else name
        sent[name] = yield from reading.read_object(called, obj, starts[name])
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
    has_choice = bool(known) or any(candidates[name] in selected for name in found["numbers"])
    for name, tooth in found["numbers"].items():
        edits.require_movable(tooth, obj := candidates[name])
        obj[records.NUMBER] = tooth
        if obj not in known:
            objects.record_start(obj, to_mm @ starts[name])
            ToothRecord(obj).motion = standing_target
            obj.cuspid.lock |= has_choice and obj not in selected and not obj.cuspid.extract
    for name, arch in found["gums"].items():
        if arch not in objects.scanned_gums(scene):
            candidates[name][records.GUM] = arch
    edits.set_frames(scene, found["frames"])
    case.passed_over = [name for name in candidates if name not in found["numbers"]] or None
    case.notes = list(dict.fromkeys([*case.notes, *found["notes"]])) or None


def _unnumbered_candidates(context: bpy.types.Context, numbered: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """The selected meshes, and those beside them: teeth that are unselected or hidden must still be obstacles."""
    selected = [obj for obj in context.selected_objects if objects.is_unclaimed(obj)]
    if not selected + numbered:
        raise BadInput(f"There are no teeth. {NO_TEETH}.")
    others = [
        obj
        for obj in context.scene.objects
        if objects.is_unclaimed(obj) and obj not in selected and meshes.triangle_count(obj.data) >= FEWEST_TRIANGLES
    ]
    boxes = {obj: _box(obj) for obj in selected + numbered + others}
    sizes = [boxes[obj].size for obj in selected + numbered]
    smallest, usual = SMALLEST * min(sizes), np.median(sizes)
    found = selected + [obj for obj in others if obj.visible_get() and smallest < boxes[obj].size < LARGEST * usual]
    for obj in others:
        centre, size = boxes[obj]
        if not obj.visible_get() and smallest < size < LARGEST_HIDDEN * usual:
            taken = [boxes[it].centre for it in found + numbered if boxes[it].size < LARGEST_HIDDEN * usual]
            if np.linalg.norm(taken - centre, axis=1).min() > COPY_WITHIN * size:
                found.append(obj)
    return found


class _Box(NamedTuple):
    centre: np.ndarray  # in the world
    size: float


def _box(obj: bpy.types.Object) -> _Box:
    """From the mesh, because Blender has no dimensions for an object that it has never shown."""
    matrix, vertices = transforms.world(obj), meshes.vertices_of(obj.data)
    if not len(vertices):
        return _Box(matrix[:3, 3], 0.0)
    low, high = vertices.min(0), vertices.max(0)
    sides = (high - low) * np.linalg.norm(matrix[:3, :3], axis=0)
    return _Box(matrix[:3] @ np.append((low + high) / 2, 1), float(sides.max()))
