"""Fitting generated crowns into gaps."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import IntProperty

from cuspid_shared import fdi, notation
from cuspid_shared.errors import BadInput, fault
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Settings
from cuspid_shared.wire.client import Steps

from .. import backend
from ..backend import files
from ..job import Job
from ..scene import crowns, edits, objects, outdated, reading, treatment
from ..scene.properties import fitting_of, typed
from ..scene.records import CROWN, NUMBER, CaseRecord, CrownRecord
from .gathering import gather, no_teeth, require_unchanged

THIRD_MOLAR = 8


def gaps(scene: bpy.types.Scene) -> list[int]:
    """The positions that hold neither a tooth nor a crown, in the jaws that the case has. Third molars come last."""
    present = {obj[NUMBER] for obj in scene.objects if obj.get(NUMBER) in fdi.PERMANENT + fdi.MILK}
    taken = {10 * fdi.quadrant(tooth) + fdi.position(tooth) for tooth in present}
    jaws = {fdi.arch_of(tooth) for tooth in present}
    free = [tooth for tooth in fdi.PERMANENT if tooth not in taken and fdi.arch_of(tooth) in jaws]
    return sorted(free, key=lambda tooth: fdi.position(tooth) == THIRD_MOLAR)


def no_active_crown(context: bpy.types.Context) -> str | None:
    return None if context.active_object and CROWN in context.active_object else "Click a crown that Cuspid made"


def require_gaps_kept(settings: Settings, positions: Iterable[int]) -> None:
    """Automatic setup closes an extraction's gap, which would squeeze its crown out."""
    if closing := settings.closed_gaps.intersection(positions) - set(settings.setup.close_gaps):
        text = f"automatic setup closes the gap of {fdi.listed(closing)}, and leaves its crown no room"
        raise BadInput(
            f"{text.capitalize()}. Tick Keep Gap under Tooth and plan again, or name the tooth in Close Gaps for a "
            "crown that narrows with the gap.",
            faults=[fault("controls", closing, text)],
        )


def with_pontics(
    scene: bpy.types.Scene, plans: list[Plan], teeth: dict[int, Mesh], positions: list[int], afresh: bool = False
) -> Steps[list[Plan]]:
    """The plans with a pontic fitted at each of these positions."""
    if not positions:
        return plans
    shapes = {tooth: None if afresh else _own_shape(scene, tooth) for tooth in positions}
    changes = yield from backend.request("crowns.pontics", plans=plans, teeth=teeth, shapes=shapes, **_fitting(scene))
    return [replace(plan, **changed) for plan, changed in zip(plans, changes, strict=True)]


def _own_shape(scene: bpy.types.Scene, tooth: int) -> dict[str, Any] | None:
    """A shape that the user made is kept; another is fitted anew."""
    obj = objects.crowns(scene).get(tooth)
    return crowns.shape_of(obj) if obj and CrownRecord(obj).shaped_by_hand else None


def _fitting(scene: bpy.types.Scene) -> dict[str, Any]:
    chosen = scene.cuspid
    return {
        "contact_mm": typed(chosen.contact_mm),
        "clearance_mm": typed(chosen.clearance_mm),
        "model": files.model(chosen.crown_model),
    }


class Fitting(Job):
    def fitted(self, context: bpy.types.Context, tooth: int, afresh: bool) -> Steps[None]:
        """With a plan the crown follows its gap; without one it stands in the gap as the teeth are shown."""
        scene, case = context.scene, CaseRecord(context.scene)
        teeth = yield from gather(context)
        present = objects.crowns(scene)
        if plans := treatment.stored_plans(scene):
            reading.require_made_for(plans[0], teeth)
            if afresh and plans[0].target == "automatic":
                require_gaps_kept(plans[0].settings, [tooth])
            asked, fitting = outdated.planned_from(scene, plans[0]), fitting_of(scene)
            if asked.fitting != fitting:  # the settings are for all crowns
                others = [other for other in present if other != tooth]
                plans = yield from with_pontics(scene, plans, teeth, others)
            plans = yield from with_pontics(scene, plans, teeth, [tooth], afresh)
        else:
            shown = objects.teeth(scene).items()
            poses = {number: edits.motion_of(obj) for number, obj in shown} if case.mode == "TARGET" else None
            shape = None if afresh else _own_shape(scene, tooth)
            standing = {other: crowns.standing_mesh(scene, obj) for other, obj in present.items() if other != tooth}
            crown = yield from backend.request(
                "crowns.fit", teeth=teeth, tooth=tooth, poses=poses, shape=shape, crowns=standing, **_fitting(scene)
            )
        require_unchanged(scene, teeth)

        if tooth in present:
            record = CrownRecord(present[tooth])
            record.unseated, record.shaped_by_hand = False, record.shaped_by_hand and not afresh
        if plans:
            replace(asked, fitting=fitting).store(scene)
            treatment.replace_plans(scene, plans, case.chosen)
            scene.frame_set(scene.frame_end)  # where the crown has its full size
        else:
            crowns.crown_object(scene, tooth, crown["mesh"], crown["shape"], crown["pose"])
            crowns.stand_still(scene)
            for note in crown["notes"]:
                self.report({"WARNING"}, note)
        context.view_layer.update()
        context.view_layer.objects.active = objects.crowns(scene)[tooth]


class CUSPID_OT_add_crown(Fitting):
    """Generate a crown for a missing tooth, from the patient's other teeth, and seat it in the gap"""

    bl_idname = "cuspid.add_crown"
    bl_label = "Add Crown"

    tooth: IntProperty(name="Tooth", description="Its FDI number; 0 for the first gap", options={"SKIP_SAVE"})

    obstacle = staticmethod(no_teeth)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        backend.wake()
        self.tooth = self.tooth or next(iter(gaps(context.scene)), 0)
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "tooth", text="Tooth (FDI)")
        known = self.tooth in fdi.PERMANENT + fdi.MILK
        self.layout.label(text=notation.in_words(self.tooth).capitalize() if known else "Not an FDI number")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        tooth = self.tooth or next((gap for gap in gaps(context.scene) if fdi.position(gap) != THIRD_MOLAR), 0)
        if not tooth:
            raise BadInput("No tooth is missing. Give the number of the tooth to add.")
        return self.fitted(context, fdi.checked(tooth), afresh=True)


class CUSPID_OT_seat_crown(Fitting):
    """Fit the crown between its neighbours again, keeping the shape that you gave it"""

    bl_idname = "cuspid.seat_crown"
    bl_label = "Seat Again"

    obstacle = staticmethod(no_active_crown)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return self.fitted(context, objects.number_of(context.active_object), afresh=False)


CLASSES = (CUSPID_OT_add_crown, CUSPID_OT_seat_crown)
