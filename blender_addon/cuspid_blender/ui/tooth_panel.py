"""The active tooth's controls."""

import bpy

from cuspid_shared import fdi, notation

from ..scene import edits, objects
from ..scene.records import NUMBER, CaseRecord, ToothRecord
from ..widgets import ClosedPanel, fields, paragraph


class CUSPID_PT_tooth(ClosedPanel):
    bl_label = "Tooth"
    bl_order = 20

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        row = layout.row(align=True)
        row.operator("cuspid.number_objects")
        row.operator("cuspid.select_teeth")
        row = layout.row(align=True)
        row.operator("cuspid.lock_teeth")
        row.operator("cuspid.lock_teeth", text="Unlock Selected").lock = False
        if not objects.is_tooth(obj := context.active_object):
            layout.label(text="Click a tooth to steer it.")
            return
        layout.prop(obj, f'["{NUMBER}"]', text="Number (FDI)")
        known = obj[NUMBER] in fdi.PERMANENT + fdi.MILK
        layout.label(text=notation.in_words(int(obj[NUMBER])).capitalize() if known else "Not an FDI number")
        layout.prop(obj.cuspid, "facing")

        editing = CaseRecord(context.scene).mode == "TARGET" and edits.frame_of(obj) is not None
        column = layout.column()
        column.enabled = editing
        fields(column, obj.cuspid_movement)
        if not editing:
            paragraph(layout, "Press Target to move it by number.")

        controls = obj.cuspid
        for pair in (("lock", "delay"), ("extract", "extract_stage")):
            row = layout.row()
            for name in pair:
                row.prop(controls, name)
        if controls.extract:
            layout.prop(controls, "keep_gap")
        layout.prop(controls, "has_limits")
        if controls.has_limits:
            fields(layout, controls.limits)
        layout.operator("cuspid.pin", icon="PINNED")
        for stage in sorted(map(int, ToothRecord(obj).pins)):
            row = layout.row()
            row.label(text=f"Pinned at stage {stage}")
            row.operator("cuspid.unpin", text="", icon="X").stage = stage


CLASSES = (CUSPID_PT_tooth,)
