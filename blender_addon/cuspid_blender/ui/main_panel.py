"""The main job, from top to bottom: teeth, target, plan, crown, video."""

import bpy

from cuspid_shared import fdi
from cuspid_shared.errors import first_few

from .. import backend
from ..operators.installation import CUSPID_OT_install_backend
from ..operators.planning import CUSPID_OT_plan
from ..operators.scans import CUSPID_OT_find_teeth
from ..scene import edits, objects, outdated, treatment
from ..scene.records import CaseRecord
from ..widgets import Panel, alert, job_progress, paragraph, reason_for

_MODES = {"START": "cuspid.edit_start", "TARGET": "cuspid.edit_target", "PLAN": "cuspid.show_plan"}
_HINTS = {
    "START": "Moving a tooth changes its start.",
    "TARGET": "Move teeth to where they should end.",
    "PLAN": "To move a tooth, press Target.",
}


class CUSPID_PT_main(Panel):
    bl_label = "Cuspid"

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        layout = layout.column()
        if not backend.is_available():
            _offer_installation(layout, context)
            return
        scene, case = context.scene, CaseRecord(context.scene)
        teeth = objects.tooth_objects(scene)
        row = layout.row(align=True)
        row.operator("cuspid.import_case", icon="IMPORT")
        if teeth:
            row.operator("cuspid.save_case", icon="FILE_TICK")
        if not teeth or not CUSPID_OT_find_teeth.obstacle(context):
            layout.operator("cuspid.find_teeth", icon="VIEWZOOM")
        row = layout.row(align=True)
        row.operator("cuspid.import_target")
        row.operator("cuspid.auto_setup")
        row.operator("cuspid.clear_target", text="", icon="X")

        if teeth:
            layout.separator()
            row = layout.row(align=True)
            for mode, operator in _MODES.items():
                row.operator(operator, depress=case.mode == mode)
            for hint in (_HINTS[case.mode], *(case.setup_notes if case.mode == "TARGET" else ())):
                paragraph(layout, hint)
        layout.separator()
        row = layout.row(align=True)
        row.scale_y = 1.6
        locked = sum(obj.cuspid.lock for obj in teeth)
        row.operator("cuspid.plan", text=f"Plan ({locked} Locked)" if locked else "Plan", icon="PLAY")
        row.operator("cuspid.plan_selected", text="", icon="RESTRICT_SELECT_OFF")
        job_progress(layout)
        reason_for(layout, CUSPID_OT_plan, context)
        if teeth and case.mode != "TARGET" and not edits.has_target(scene):
            paragraph(layout, "With no target, Plan sets the teeth up by itself.")
        why_outdated = outdated.reason(scene)
        _summary(layout, scene, why_outdated)

        layout.separator()
        layout.operator("cuspid.add_crown", icon="ADD")
        row = layout.row(align=True)
        row.enabled = not why_outdated
        row.operator("cuspid.render_video", icon="RENDER_ANIMATION")
        row.operator("cuspid.export_plan", icon="EXPORT")


def _offer_installation(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    paragraph(layout, "Cuspid computes in a separate program, which must be installed once.")
    layout.operator("cuspid.install_backend", icon="IMPORT")
    job_progress(layout)
    reason_for(layout, CUSPID_OT_install_backend, context)
    layout.operator("preferences.addon_show", text="Use an Existing Backend").module = backend.ADDON


def _summary(layout: bpy.types.UILayout, scene: bpy.types.Scene, why_outdated: str | None) -> None:
    case, plan = CaseRecord(scene), treatment.stored_plan(scene)
    if not (plan or case.notes):
        return
    box = layout.box()
    if why_outdated:
        alert(box, why_outdated)
        box = box.column()
        box.active = False
    if plan:
        weeks = plan.stages * plan.settings.days_per_stage / 7
        box.label(text=f"{'Last plan: ' if why_outdated else ''}{plan.stages} stages, {weeks:.0f} weeks")
        if not plan.valid:
            paragraph(box, f"Not valid: {first_few(plan.check.get('faults', []))}.", "ERROR")
        elif not why_outdated:
            paragraph(box, "Checked: within the limits, and no collisions.", "CHECKMARK")
        if not why_outdated and outdated.planned_from(scene, plan).held:
            moving = plan.poses.keys() - {*plan.settings.lock, *plan.settings.extract}
            paragraph(box, f"Only the selection was planned: {fdi.listed(moving) if moving else 'no tooth'}.", "INFO")
        for finding in plan.findings:
            paragraph(box, finding["text"], "ERROR" if finding["level"] == "warning" else "INFO")
    for note in plan.other_notes if plan else case.notes:
        paragraph(box, note, "INFO")


CLASSES = (CUSPID_PT_main,)
