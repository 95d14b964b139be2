"""The teeth that are unsure, and the tools for correcting a scan."""

import bpy

from cuspid_shared import fdi
from cuspid_shared.doubts import REASONS, UNSTATED

from ..operators.mouse import STROKING, TOOLS, CUSPID_OT_correct
from ..scans.stored import StoredScan, scans_of
from ..scene.records import CaseRecord
from ..widgets import Panel, alert, paragraph, tooth_label

_CLICKING = [name for name in TOOLS if name not in STROKING]


class CUSPID_PT_scan(Panel):
    bl_label = "Scan"
    bl_order = 5

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(scans_of(context.scene))

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        scene, scans, active = context.scene, scans_of(context.scene), CUSPID_OT_correct.active
        row, shown = layout.row(align=True), CaseRecord(scene).shown_jaw or "both"
        for jaw in (*scans, "both"):
            text = "Front" if jaw == "both" and len(scans) == 1 else jaw.capitalize()
            row.operator("cuspid.show_jaw", text=text, depress=jaw == shown).jaw = jaw
        column = layout.column(align=True)
        for names in (_CLICKING[:2], _CLICKING[2:], STROKING):
            row = column.row(align=True)
            for name in names:
                is_active = bool(active and active.tool == name)
                row.operator("cuspid.correct", text=TOOLS[name][0], depress=is_active).tool = name
        if active and active.tool == "brush_margin":
            column.prop(context.window_manager, "cuspid_brush_mm")
        layout.operator("cuspid.segment_again", icon="FILE_REFRESH")

        # Last, so that the tools stay under the pointer as the list shrinks.
        _doubts(layout, scene, list(scans.values()))
        if deleted := [label for scan in scans.values() for label in scan.deleted]:
            alert(layout, f"The scan has {fdi.listed(deleted)}, which was deleted.")
        if deleted or any(not scan.gum for scan in scans.values()):
            layout.operator("cuspid.restore_deleted")


def _doubts(layout: bpy.types.UILayout, scene: bpy.types.Scene, scans: list[StoredScan]) -> None:
    by_reason: dict[str, list[int]] = {}
    for scan in scans:
        for label, reason in scan.doubts.items():
            by_reason.setdefault(REASONS.get(reason, UNSTATED), []).append(scan.number_of(label))
    if not by_reason:
        layout.label(text="No tooth is unsure.", icon="CHECKMARK")
        return
    box = layout.box().column()
    for reason, teeth in by_reason.items():
        paragraph(box, f"{reason.capitalize()}:", "ERROR")
        is_absent = reason in (REASONS["missed"], REASONS["hole"])
        for tooth in teeth:
            row = box.row(align=True)
            row.operator("cuspid.show_tooth", text=tooth_label(scene, tooth), icon="VIEWZOOM").tooth = tooth
            row.operator("cuspid.confirm_teeth", text="No Tooth" if is_absent else "Confirm").tooth = tooth
    if sum(map(len, by_reason.values())) > 1:
        box.separator()
        box.operator("cuspid.confirm_teeth", text="Confirm All", icon="CHECKMARK").tooth = 0


CLASSES = (CUSPID_PT_scan,)
