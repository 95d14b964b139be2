"""What panels and dialogs share."""

import textwrap
from collections.abc import Iterable, Sequence

import bpy

from cuspid_shared import fdi, notation

from .job import Action, Job

PIXELS_A_LETTER = 6.3


class Panel(bpy.types.Panel):
    """In the Cuspid tab. Write `fill`."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Cuspid"

    def draw(self, context: bpy.types.Context) -> None:
        self.fill(self.layout, context)

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        raise NotImplementedError


class ClosedPanel(Panel):
    bl_options = {"DEFAULT_CLOSED"}


def paragraph(layout: bpy.types.UILayout, text: str, icon: str = "NONE", width: float | None = None) -> None:
    """Text wrapped to `width` pixels, or to the region's."""
    context = bpy.context
    width = width or context.region.width / context.preferences.system.ui_scale - 50
    column = layout.column(align=True)
    column.scale_y = 0.8
    indent = "NONE" if icon == "NONE" else "BLANK1"
    letters = max(int((width - 24 * (icon != "NONE")) / PIXELS_A_LETTER), 12)
    for count, line in enumerate(textwrap.wrap(text, letters)):
        column.label(text=line, icon=indent if count else icon, translate=False)


def alert(layout: bpy.types.UILayout, text: str) -> None:
    column = layout.column()
    column.alert = True
    paragraph(column, text, "ERROR")


def reason_for(layout: bpy.types.UILayout, operator: type[Action], context: bpy.types.Context) -> None:
    """Under a main button; the others give their reason in the tooltip."""
    if reason := operator.why_disabled(context):
        paragraph(layout, reason, "INFO")


def job_progress(layout: bpy.types.UILayout) -> None:
    if Job.running:
        share, doing = Job.status
        row = layout.row(align=True)
        row.progress(factor=share, text=doing)
        row.operator("cuspid.cancel", text="", icon="X")


def fields(layout: bpy.types.UILayout, group: bpy.types.PropertyGroup, names: Iterable[str] = ()) -> None:
    """The named properties, or all, as one block."""
    column = layout.column(align=True)
    for name in names or type(group).__annotations__:
        column.prop(group, name)


def table(layout: bpy.types.UILayout, rows: Iterable[Sequence[str]], first_share: float) -> None:
    """Text in columns, the first of which takes `first_share` of the width."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    for first, *rest in rows:
        split = column.split(factor=first_share, align=True)
        split.label(text=first, translate=False)
        cells = split.grid_flow(row_major=True, columns=len(rest), even_columns=True, align=True)
        for cell in rest:
            cells.label(text=cell, translate=False)


def tooth_label(scene: bpy.types.Scene, tooth: int) -> str:
    """In the chosen notation."""
    return notation.label(tooth, scene.cuspid.notation) if tooth in fdi.PERMANENT + fdi.MILK else "?"
