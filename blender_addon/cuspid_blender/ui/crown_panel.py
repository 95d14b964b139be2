"""Fitting options, and the active crown's shape."""

import bpy

from ..operators.crowns import no_active_crown
from ..operators.shaping import MORPH, SLIDERS, sliding
from ..scene.records import CrownRecord
from ..widgets import ClosedPanel, fields, paragraph


class CUSPID_PT_crown(ClosedPanel):
    bl_label = "Crown"
    bl_order = 30

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        fields(layout, context.scene.cuspid, ("contact_mm", "clearance_mm"))
        layout.prop(context.scene.cuspid, "crown_model")
        if reason := no_active_crown(context):
            paragraph(layout, f"{reason}, to shape it.")
            return
        obj = context.active_object
        shape, record = obj.cuspid_shape, CrownRecord(obj)
        layout.operator("cuspid.vary_crown", icon="FILE_REFRESH")
        column = layout.column(align=True)
        for index, name in enumerate(("Width (mm)", "Depth (mm)", "Height (mm)")):
            column.prop(shape, "size_mm", index=index, text=name)
        grid = layout.grid_flow(row_major=True, columns=2, align=True)
        for index in range(SLIDERS):
            grid.prop(shape, "code", index=index, text=f"Shape {index + 1}", slider=True)

        column = layout.column(align=True)
        column.prop(shape, "other", text="")
        column.operator("cuspid.crown_like")
        if record.blend_ends:
            column.prop(shape, "blend")
        column = layout.column(align=True)
        column.operator("cuspid.morph_crown")
        if obj.data.shape_keys and (key := obj.data.shape_keys.key_blocks.get(MORPH)):
            column.prop(key, "value", text="Earlier Shape")

        row = layout.row()
        row.alert = record.unseated
        row.operator("cuspid.seat_crown")
        if sliding.failure:
            paragraph(layout, sliding.failure, "ERROR")


CLASSES = (CUSPID_PT_crown,)
