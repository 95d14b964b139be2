"""What the plan amounts to: movements, measurements, enamel reduction and attachments."""

import bpy

from cuspid_shared import fdi
from cuspid_shared.plan import Plan, analysis

from ..operators.teeth import total_movement
from ..scene import objects, outdated, treatment
from ..scene.records import NUMBER
from ..widgets import ClosedPanel, alert, fields, paragraph, table, tooth_label


class CUSPID_PT_movements(ClosedPanel):
    bl_label = "Movements"
    bl_order = 21

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        scene = context.scene
        rows: list[tuple[str, ...]] = [("", "Mes", "Buc", "Ext", "Tor", "Tip", "Rot")]
        teeth = {obj[NUMBER]: obj for obj in objects.tooth_objects(scene) if obj[NUMBER] in fdi.PERMANENT + fdi.MILK}
        for tooth in (tooth for arch in fdi.ARCHES for tooth in fdi.along_arch(teeth, arch)):
            if (amounts := total_movement(scene, teeth[tooth])) is not None:
                shifts, turns = amounts[:3].round(1) + 0.0, amounts[3:].round() + 0.0
                rows.append((tooth_label(scene, tooth), *map("{:.1f}".format, shifts), *map("{:.0f}°".format, turns)))
        table(layout, rows, 0.12)
        paragraph(layout, "Mesial, buccal and extrusion in mm, then torque, tip and rotation: from start to target.")


class PlanPanel(ClosedPanel):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return treatment.stored_plan(context.scene) is not None

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        if plan := treatment.stored_plan(context.scene):
            if outdated.reason(context.scene):
                alert(layout, "These figures are of an outdated plan.")
            self.describe(layout, context.scene, plan)

    def describe(self, layout: bpy.types.UILayout, scene: bpy.types.Scene, plan: Plan) -> None:
        raise NotImplementedError


class CUSPID_PT_analysis(PlanPanel):
    bl_label = "Analysis"
    bl_order = 22

    def describe(self, layout: bpy.types.UILayout, scene: bpy.types.Scene, plan: Plan) -> None:
        rows = analysis.table(plan.analysis.get("before", {}), plan.analysis.get("after", {}))
        table(layout, [("", "Before", "After"), *rows], 0.5)


class CUSPID_PT_ipr(PlanPanel):
    bl_label = "IPR and Attachments"
    bl_order = 23

    def describe(self, layout: bpy.types.UILayout, scene: bpy.types.Scene, plan: Plan) -> None:
        rows = [
            (
                "–".join(tooth_label(scene, tooth) for tooth in contact["teeth"]),
                f"{contact['mm']:.2f} mm{' *' * contact['estimated']}",
                f"stage {contact['stage']}",
            )
            for contact in plan.ipr
        ]
        if rows:
            table(layout, rows, 0.3)
        else:
            layout.label(text="No enamel reduction is needed.")
        if any(contact["estimated"] for contact in plan.ipr):
            paragraph(layout, "* Estimated, as the scan lacks this wall. Measure it in the mouth first.")

        layout.label(text="Suggested attachments" if plan.attachments else "No attachment is suggested.")
        column = layout.column(align=True)
        for record in plan.attachments:
            row = column.row()
            row.alignment = "LEFT"
            text = f"{tooth_label(scene, record['tooth'])}: {record['reason']}"
            icon = "CHECKBOX_HLT" if record["accepted"] else "CHECKBOX_DEHLT"
            row.operator("cuspid.accept_attachment", text=text, icon=icon, emboss=False).tooth = record["tooth"]
        fields(layout, scene.cuspid.attachments)


CLASSES = (CUSPID_PT_movements, CUSPID_PT_analysis, CUSPID_PT_ipr)
