"""The steps that jobs share: taking the user's own objects into the case, and reading it."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.client import Steps

from .. import backend
from ..scans import arriving, stored
from ..scans.arriving import Built, Found
from ..scene import edits, keyframes, meshes, objects, reading, records, transforms, treatment
from ..scene.records import CaseRecord, ToothRecord

NO_TEETH = "Import a case, or select your tooth objects or scans"
# Unselected objects of about the selection's size may be the other teeth, or the gums.
SMALLEST, LARGEST = 0.4, 10.0
LARGEST_HIDDEN = 2.5  # a larger hidden object is likely the scan that the teeth were cut from
COPY_WITHIN = 0.3  # of its size from a tooth, a hidden object is a spare copy of that tooth
FEWEST_TRIANGLES = 13  # more than a cube has
MOST_SCANS = 8  # with those of the bite. More objects of one size are teeth
RECOGNIZED_UNITS_MM = (1.0, 10.0, 25.4, 1000.0)


def no_teeth(context: bpy.types.Context) -> str | None:
    found = objects.tooth_objects(context.scene) or any(map(objects.is_unclaimed, context.selected_objects))
    return None if found else NO_TEETH


def gather(context: bpy.types.Context) -> Steps[dict[int, Mesh]]:
    """The teeth at their start, once the user's edits and new objects have been taken in."""
    scene = context.scene
    edits.settle(scene)
    passed_over = [*CaseRecord(scene).passed_over, *CaseRecord(scene).segmented] if objects.tooth_objects(scene) else []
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
    if (yield from segment_selected(context, options)):
        return
    numbered = objects.tooth_objects(scene)
    known, to_case, options = _coordinates(scene, options)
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


def _coordinates(
    scene: bpy.types.Scene, options: dict[str, Any]
) -> tuple[list[bpy.types.Object], np.ndarray, dict[str, Any]]:
    """The teeth that the case has, the matrix that takes new objects to the backend, and the options for those."""
    placement = CaseRecord(scene).placement
    known = [obj for obj in objects.tooth_objects(scene) if ToothRecord(obj).start is not None]
    if known and placement is not None:
        return known, np.linalg.inv(placement), options | {"units": "mm"}
    # The backend recognizes the usual units whatever the scene says; an unusual one is taken at its word.
    unit_mm = objects.mm_per_scene_unit(scene)
    return [], transforms.scaling(1.0 if unit_mm in RECOGNIZED_UNITS_MM or options.get("units") else unit_mm), options


def segment_selected(context: bpy.types.Context, options: dict[str, Any], insist: bool = False) -> Steps[bool]:
    """If the selected objects are raw scans of jaws that the case lacks, their teeth and gums take their place."""
    scene, case, numbered = context.scene, CaseRecord(context.scene), objects.tooth_objects(context.scene)
    known, to_case, options = _coordinates(scene, options)
    selected = [obj for obj in context.selected_objects if objects.is_unclaimed(obj)]
    selected = [obj for obj in selected if meshes.triangle_count(meshes.as_seen(obj)) >= FEWEST_TRIANGLES]
    if not insist:
        selected = [obj for obj in selected if not known or obj.name not in case.segmented]
        if not selected or len(known) < len(numbered) or len(_unnumbered_candidates(context, [])) > MOST_SCANS:
            return False
    sent = {}
    for obj in selected:
        sent[obj.name] = yield from reading.read_object(obj.name, obj, to_case @ transforms.world(obj))
    found = (yield from backend.request("intake.segment", meshes=sent, options=options)) if sent else None
    twice = found and found["teeth"].keys() & objects.teeth(scene).keys()
    if not insist and (twice or not found):
        return False
    if not found:
        raise BadInput(
            "No teeth in a gum were found in the selection. Select the scan of a jaw that has teeth, and check its "
            "unit. For teeth that are separate already, press Number Selected under Tooth."
        )
    if twice:
        raise BadInput(f"The scene already has {fdi.listed(twice)}. Use a new scene, or press Segment Again.")
    arriving.require_room(scene, found)
    to_case = transforms.scaling(found["mm_per_input_unit"]) @ to_case
    made = yield from arriving.built(found, transforms.scale_of(to_case))

    if not known:
        objects.start_record(scene, np.linalg.inv(to_case), to_case[0, 0])
    _put_in_place_of(scene, selected, found, made)
    case.segmented = [*case.segmented, *sent]
    case.notes = list(dict.fromkeys([*case.notes, *found["notes"]])) or None
    return True


def _put_in_place_of(scene: bpy.types.Scene, own: list[bpy.types.Object], found: Found, made: Built) -> None:
    """The job may yet fail, as when there is no valid plan."""
    were_rendered = {obj: not obj.hide_render for obj in own}
    added = arriving.add(scene, found, made).values()

    def undo() -> None:
        for obj in added:
            objects.remove(obj)
        for arch in found["scans"]:
            stored.forget(scene, arch)
        if not objects.collection(scene).all_objects:
            bpy.data.collections.remove(objects.collection(scene))
        for obj, was_rendered in were_rendered.items():
            obj.hide_set(False)
            obj.select_set(True)
            obj.hide_render = not was_rendered

    records.on_failure(undo)
    objects.select_only([])
    for obj in own:
        obj.hide_set(True)
        obj.hide_render = True
    scene.cuspid.show_numbers = True


def _unnumbered_candidates(context: bpy.types.Context, numbered: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """The selected meshes, and those beside them: teeth that are unselected or hidden must still be obstacles."""
    segmented = CaseRecord(context.scene).segmented if numbered else ()

    def is_new(obj: bpy.types.Object) -> bool:
        return objects.is_unclaimed(obj) and obj.name not in segmented

    selected = list(filter(is_new, context.selected_objects))
    if not selected + numbered:
        raise BadInput(f"There are no teeth. {NO_TEETH}.")
    others = [
        obj
        for obj in context.scene.objects
        if is_new(obj) and obj not in selected and meshes.triangle_count(obj.data) >= FEWEST_TRIANGLES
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
