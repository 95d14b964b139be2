"""The stored plan, and showing the start, the target or the treatment."""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import pontics_of

from . import crowns, edits, keyframes, objects, transforms
from .records import CROWN, NUMBER, AttachmentRecord, CaseRecord, ToothRecord, parsed_scan

# Called with the scene when its plan is replaced or dropped, for what was built on the earlier one.
on_plan_replaced: list[Callable[[bpy.types.Scene], None]] = []
on_mode_shown: list[Callable[[bpy.types.Scene], None]] = []
_texts: WeakKeyDictionary[Plan, str] = WeakKeyDictionary()


def stored_plans(scene: bpy.types.Scene) -> list[Plan]:
    """Less the crowns and attachments that the user deleted. Change them only through `dataclasses.replace`."""
    return [_as_it_stands(scene, text) for text in CaseRecord(scene).plans]


def stored_plan(scene: bpy.types.Scene) -> Plan | None:
    return _as_it_stands(scene, text) if (text := stored_text(scene)) else None


def stored_text(scene: bpy.types.Scene) -> str | None:
    case = CaseRecord(scene)
    return texts[case.chosen] if (texts := case.plans) else None


def deleted_attachments(scene: bpy.types.Scene) -> set[int]:
    """Their teeth."""
    present = Counter(AttachmentRecord(obj).tooth for obj in objects.attachments(scene))
    return set(Counter(CaseRecord(scene).attachments_shown) - present)


def _as_it_stands(scene: bpy.types.Scene, text: str) -> Plan:
    """With the scene's records of its scans, so that confirming a tooth needs no new plan."""
    plan, entries = _without_deleted(scene, parsed(text)), CaseRecord(scene).scans
    scans = {arch: parsed_scan(entries[arch]["record"]) if arch in entries else it for arch, it in plan.scans.items()}
    return plan if scans == plan.scans else plan.with_scans(scans)


def _without_deleted(scene: bpy.types.Scene, plan: Plan) -> Plan:
    present, deleted = [obj.get(NUMBER) for obj in scene.objects if CROWN in obj], deleted_attachments(scene)
    pontics = [record for record in plan.pontics if record["tooth"] in present]
    if len(pontics) == len(plan.pontics) and not deleted:
        return plan
    attachments = [it | {"accepted": False} if it["tooth"] in deleted else it for it in plan.attachments]
    findings = [it for it in plan.findings if it["kind"] != "lost-pontic" or it["teeth"][0] in present]
    return replace(plan, pontics=pontics, attachments=attachments, findings=findings)


def text_of(plan: Plan) -> str:
    """A long plan takes a while, so a job asks for this in a turn of its own before it stores the plan."""
    if plan not in _texts:
        _texts[plan] = json.dumps(plan.to_dict())
    return _texts[plan]


def store(scene: bpy.types.Scene, plans: list[Plan], chosen: int = 0) -> None:
    case = CaseRecord(scene)
    case.plans, case.chosen = [text_of(plan) for plan in plans] or None, chosen
    stored_plans(scene)  # while these objects are alive, so that the panel need not parse their text


def replace_plans(scene: bpy.types.Scene, plans: list[Plan], chosen: int = 0) -> None:
    """Store them and show the chosen one; with none, show the start."""
    drop_dependents(scene)
    store(scene, plans, chosen)
    if plans:
        show_plan(scene, plans[chosen])
    else:
        show_still(scene, "START")


def drop_dependents(scene: bpy.types.Scene) -> None:
    for callback in on_plan_replaced:
        callback(scene)


def show_plan(scene: bpy.types.Scene, plan: Plan) -> None:
    """Keyframe the teeth, extractions and pontics, and mark the stages."""
    case, teeth = CaseRecord(scene), objects.teeth(scene)
    if differing := set(teeth) ^ set(plan.poses):
        raise BadInput(f"The scene and the plan differ in {fdi.listed(differing)}. Plan again.")
    if not np.array_equal(case.keyed_at, case.placement):  # they would stay where the case was
        drop_dependents(scene)
    pontics = pontics_of(plan)
    for tooth, obj in teeth.items():
        record = ToothRecord(obj)
        _take_out(obj, False)
        matrices = case.placement @ plan.shown(tooth) @ record.start
        record.resting_basis = transforms.animate(obj, matrices, plan.present(tooth))
    for pontic in pontics:
        obj = crowns.crown_object(scene, pontic.tooth, pontic.mesh, pontic.shape, pontic.poses[-1])
        transforms.animate(obj, crowns.world_of(scene, pontic.shown(plan)), pontic.visible, pontic.scales)
    _mark_stages(scene, plan.stages + 1)
    scene.frame_start, scene.frame_end = keyframes.frame_of(0), keyframes.frame_of(plan.stages)
    case.mode, case.keyed_at = "PLAN", case.placement
    _announce_mode(scene)
    scene.frame_set(scene.frame_start)


def show_still(scene: bpy.types.Scene, mode: str) -> None:
    """Stand the teeth at their START or TARGET, without keyframes, to be edited."""
    case, plan = CaseRecord(scene), stored_plan(scene)
    for obj in objects.teeth(scene).values():
        if (record := ToothRecord(obj)).start is not None:
            motion = edits.motion_of(obj) if mode == "TARGET" else np.eye(4)
            transforms.place(obj, case.placement @ motion @ record.start)
            record.resting_basis = None
            _take_out(obj, mode == "TARGET" and hasattr(obj, "cuspid") and obj.cuspid.extract)
    case.mode = mode
    _announce_mode(scene)
    if plan:  # the crowns and the gums keep their keyframes
        scene.frame_set(keyframes.frame_of(plan.stages if mode == "TARGET" else 0))
    else:
        drop_dependents(scene)
        _mark_stages(scene, 0)
        crowns.stand_still(scene)
    bpy.context.view_layer.update()


def _announce_mode(scene: bpy.types.Scene) -> None:
    for callback in on_mode_shown:
        callback(scene)


def _take_out(obj: bpy.types.Object, wanted: bool) -> None:
    if (record := ToothRecord(obj)).taken_out != wanted:
        obj.hide_viewport = record.taken_out = wanted


def _mark_stages(scene: bpy.types.Scene, count: int) -> None:
    markers = scene.timeline_markers
    for marker in [marker for marker in markers if re.fullmatch(r"Stage \d+", marker.name)]:
        markers.remove(marker)
    for stage in range(count):
        markers.new(f"Stage {stage}", frame=keyframes.frame_of(stage)).select = False


@lru_cache(maxsize=16)
def parsed(text: str) -> Plan:
    known = (plan for plan, own in _texts.items() if own == text)
    plan = next(known, None) or Plan.from_dict(json.loads(text))
    _texts[plan] = text
    return plan
