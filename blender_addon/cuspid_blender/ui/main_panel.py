"""The main job, from top to bottom: teeth, target, plan, crown, video."""

import bpy

from cuspid_shared.errors import BadInput, first_few
from cuspid_shared.settings import Settings

from .. import backend
from ..operators.installation import CUSPID_OT_install_backend
from ..operators.planning import CUSPID_OT_plan
from ..scene import edits, objects, treatment
from ..scene.properties import moves, settings_of
from ..scene.records import CaseRecord
from ..widgets import Panel, job_progress, paragraph, reason_for

_MODES = {"START": "cuspid.edit_start", "TARGET": "cuspid.edit_target", "PLAN": "cuspid.show_plan"}
_WATCHED = ("method", "pattern", "stages", "limits", "ipr_front_mm", "ipr_back_mm", "extract", "days_per_stage")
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
        layout.operator("cuspid.import_case", icon="IMPORT")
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
        moving = sum(map(moves, teeth))
        some = 0 < moving < len(teeth)
        row.operator("cuspid.plan", text=f"Plan {moving} of {len(teeth)} Teeth" if some else "Plan", icon="PLAY")
        row.operator("cuspid.select_teeth", text="", icon="RESTRICT_SELECT_OFF")
        job_progress(layout)
        reason_for(layout, CUSPID_OT_plan, context)
        if teeth and case.mode != "TARGET" and not edits.has_target(scene):
            paragraph(layout, "With no target, Plan sets the teeth up by itself.")
        _summary(layout, scene)

        layout.separator()
        layout.operator("cuspid.add_crown", icon="ADD")
        row = layout.row(align=True)
        row.operator("cuspid.render_video", icon="RENDER_ANIMATION")
        row.operator("cuspid.export_plan", icon="EXPORT")


def _offer_installation(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    paragraph(layout, "Cuspid computes in a separate program, which must be installed once.")
    layout.operator("cuspid.install_backend", icon="IMPORT")
    job_progress(layout)
    reason_for(layout, CUSPID_OT_install_backend, context)
    layout.operator("preferences.addon_show", text="Use an Existing Backend").module = backend.ADDON


def _summary(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    case, plan = CaseRecord(scene), treatment.stored_plan(scene)
    if not (plan or case.notes):
        return
    box = layout.box()
    if plan:
        weeks = plan.stages * plan.settings.days_per_stage / 7
        is_shown = case.mode == "PLAN"  # the verdict must not seem to be on a target that is being edited
        box.label(text=f"{'' if is_shown else 'Last plan: '}{plan.stages} stages, {weeks:.0f} weeks")
        if not plan.valid:
            paragraph(box, f"Not valid: {first_few(plan.check.get('faults', []))}.", "ERROR")
        elif is_shown:
            paragraph(box, "Checked: within the limits, and no collisions.", "CHECKMARK")
        if case.target_edited or _settings_changed(scene, plan.settings):
            paragraph(box, "The target or the settings have changed. Plan again.", "ERROR")
        for finding in plan.findings:
            paragraph(box, finding["text"], "ERROR" if finding["level"] == "warning" else "INFO")
    for note in plan.other_notes if plan else case.notes:
        paragraph(box, note, "INFO")


def _settings_changed(scene: bpy.types.Scene, planned_with: Settings) -> bool:
    """Apart from what hangs on the selection, which the user changes just to look at a tooth."""
    try:
        now = settings_of(scene)
    except BadInput:
        return True
    return any(getattr(now, name) != getattr(planned_with, name) for name in _WATCHED)


CLASSES = (CUSPID_PT_main,)
