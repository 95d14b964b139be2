"""Steering one tooth: pins, and moving it by number."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, IntProperty, PointerProperty

from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.movements import MOVEMENTS, moved_frame, movement

from ..job import Action
from ..scene import edits, keyframes, objects, transforms, treatment
from ..scene.records import NUMBER, CaseRecord, ToothRecord


def total_movement(scene: bpy.types.Scene, obj: bpy.types.Object) -> np.ndarray | None:
    """The six MOVEMENTS from the tooth's start to its target; None while its axes are unknown."""
    if (frame := edits.frame_of(obj)) is None:
        return None
    motion = edits.shown_motion(scene, obj) if CaseRecord(scene).mode == "TARGET" else edits.motion_of(obj)
    if not np.allclose(motion, np.eye(4), atol=1e-4):  # a tooth at its start was never in other coordinates
        motion = rigid.inverse(edits.superimposed_motion(scene, obj[NUMBER])) @ motion
    return movement(obj[NUMBER], frame, motion @ frame)


def _movement_field(name: str) -> Any:
    """Shows one of the tooth's total movements, and typing into it moves the tooth. Nothing is stored here."""
    index = list(MOVEMENTS).index(name)

    def read(group: bpy.types.PropertyGroup) -> float:
        amounts = total_movement(bpy.context.scene, group.id_data) if objects.is_tooth(group.id_data) else None
        return 0.0 if amounts is None else round(float(amounts[index]), 3) + 0.0

    def move(group: bpy.types.PropertyGroup, value: float) -> None:
        obj, case = group.id_data, CaseRecord(bpy.context.scene)
        amounts, frame = total_movement(bpy.context.scene, obj), edits.frame_of(obj)
        if case.mode != "TARGET" or amounts is None or frame is None:
            raise BadInput("A tooth is moved by number in its target. Press Target first.")
        amounts[index] = value
        motion = moved_frame(obj[NUMBER], frame, amounts) @ rigid.inverse(frame)
        motion = edits.superimposed_motion(bpy.context.scene, obj[NUMBER]) @ motion
        transforms.place(obj, case.placement @ motion @ ToothRecord(obj).start)

    word, unit = name.split("_")
    return FloatProperty(
        name=f"{word.capitalize()} ({'mm' if unit == 'mm' else '°'})",
        description=f"From the start. Positive is {MOVEMENTS[name]}",
        get=read,
        set=move,
        step=5 if unit == "mm" else 50,
        options=set(),
    )


class CuspidMovement(bpy.types.PropertyGroup):
    __annotations__ = {name: _movement_field(name) for name in MOVEMENTS}


class CUSPID_OT_pin(Action):
    """Make the active tooth pass through the pose that it has now, at this stage. Move it first, and plan after"""

    bl_idname = "cuspid.pin"
    bl_label = "Pin Pose at This Stage"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        plan = treatment.stored_plan(context.scene)
        if not objects.is_tooth(context.active_object):
            return "Click a tooth"
        if not plan or CaseRecord(context.scene).mode != "PLAN":
            return "Plan first, and show the treatment"
        inside = 0 < keyframes.stage_at(context.scene.frame_current, plan.stages) < plan.stages
        return None if inside else "Go to a stage between the first and the last"

    def act(self, context: bpy.types.Context) -> None:
        scene, obj = context.scene, context.active_object
        edits.settle(scene)
        if not (plan := treatment.stored_plan(scene)) or (tooth := objects.number_of(obj)) not in plan.poses:
            raise BadInput("The teeth have changed since the plan was made. Plan again.")
        record, stage = ToothRecord(obj), keyframes.stage_at(scene.frame_current, plan.stages)
        opening = plan.shown(tooth)[stage] @ rigid.inverse(plan.poses[tooth][stage])
        pose = rigid.inverse(opening) @ edits.shown_motion(scene, obj)
        pose = edits.rigid_part(tooth, pose, rigid.move(record.start, record.anchors))
        record.pins = record.pins | {str(stage): pose.ravel().tolist()}


class CUSPID_OT_unpin(Action):
    """Remove this pin of the active tooth"""

    bl_idname = "cuspid.unpin"
    bl_label = "Unpin"

    stage: IntProperty(name="Stage")

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None if objects.is_tooth(context.active_object) else "Click a tooth"

    def act(self, context: bpy.types.Context) -> None:
        record = ToothRecord(context.active_object)
        record.pins = {stage: pose for stage, pose in record.pins.items() if stage != str(self.stage)}


class CUSPID_OT_lock_teeth(Action):
    """Lock or unlock the selected teeth. A locked tooth stays where it is, as an obstacle"""

    bl_idname = "cuspid.lock_teeth"
    bl_label = "Lock Selected"

    lock: BoolProperty(name="Lock", default=True, options={"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None if any(map(objects.is_tooth, context.selected_objects)) else "Select teeth"

    def act(self, context: bpy.types.Context) -> None:
        for obj in filter(objects.is_tooth, context.selected_objects):
            obj.cuspid.lock = self.lock and not obj.cuspid.extract


CLASSES = (CuspidMovement, CUSPID_OT_pin, CUSPID_OT_unpin, CUSPID_OT_lock_teeth)


def register() -> None:
    bpy.types.Object.cuspid_movement = PointerProperty(type=CuspidMovement)


def unregister() -> None:
    del bpy.types.Object.cuspid_movement
