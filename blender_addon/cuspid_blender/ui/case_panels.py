"""Options for the whole case."""

import bpy

from ..scene import treatment
from ..scene.records import CaseRecord
from ..widgets import ClosedPanel, fields, paragraph
from . import overlays


class CUSPID_PT_limits(ClosedPanel):
    bl_label = "Limits"
    bl_order = 10

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        layout.label(text="The most in one stage")
        fields(layout, context.scene.cuspid.limits)
        fields(layout, context.scene.cuspid, ("ipr_front_mm", "ipr_back_mm"))


class CUSPID_PT_staging(ClosedPanel):
    bl_label = "Staging"
    bl_order = 11

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        chosen = context.scene.cuspid
        fields(layout, chosen, ("method", "pattern", "model"))
        fields(layout, chosen, ("stages", "days_per_stage", "seed"))
        layout.label(text="Jaw Movement, in the target")
        layout.prop(chosen, "jaw_movement", text="")
        layout.separator()
        layout.operator("cuspid.plan_selected")
        row = layout.row(align=True)
        row.operator("cuspid.alternatives")
        row.prop(chosen, "alternatives")
        plans = treatment.stored_plans(context.scene)
        column = layout.column(align=True)
        for index, plan in enumerate(plans if len(plans) > 1 else ()):
            text = (
                f"{plan.stages} stages, path {plan.check['path_mm']:.1f}, bite {plan.check['bite_opening_mm']:.1f} mm"
            )
            is_shown = index == CaseRecord(context.scene).chosen
            column.operator("cuspid.show_plan", text=text, depress=is_shown).alternative = index


class CUSPID_PT_setup(ClosedPanel):
    bl_label = "Auto Setup"
    bl_order = 12

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        layout.label(text="The most that it may use")
        setup = context.scene.cuspid.setup
        fields(layout, setup, (name for name in type(setup).__annotations__ if name.endswith("_mm")))
        layout.label(text="Close the gaps of these teeth")
        layout.prop(setup, "close_gaps", text="", placeholder="14, 24")


class CUSPID_PT_overlays(ClosedPanel):
    bl_label = "Overlays"
    bl_order = 40

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        chosen = context.scene.cuspid
        row = layout.row()
        row.prop(chosen, "show_numbers", text="Numbers")
        row.prop(chosen, "notation", text="")
        row = layout.row()
        row.label(text="Ghost")
        row.prop(chosen, "ghost", expand=True)
        layout.prop(chosen, "show_contacts")
        if chosen.show_contacts:
            failure = overlays.finding_contacts.failure
            paragraph(layout, failure or overlays.LEGEND, "ERROR" if failure else "NONE")


CLASSES = (CUSPID_PT_limits, CUSPID_PT_staging, CUSPID_PT_setup, CUSPID_PT_overlays)
