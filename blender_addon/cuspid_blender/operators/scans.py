"""Finding the teeth of scans, and correcting what was found. Points are in the world, on the scan as it is shown."""

from collections.abc import Mapping
from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.wire.client import Steps

from .. import backend
from ..job import Action, Job, redraw
from ..scans import correcting, places, showing
from ..scans.correcting import NO_EDIT, Edit
from ..scans.stored import StoredScan, scans_of
from ..scene import edits, objects
from ..widgets import fields
from .case import Recognition
from .gathering import segment_selected

BRUSH_MM = 0.8
_JAWS = (("upper", "Upper", "The upper jaw"), ("lower", "Lower", "The lower jaw"))


def no_scan(context: bpy.types.Context) -> str | None:
    return None if scans_of(context.scene) else "The teeth were not cut from a scan"


def _point(name: str) -> Any:
    return FloatVectorProperty(name=name, subtype="XYZ", options={"HIDDEN", "SKIP_SAVE"})


def _tooth(name: str, description: str = "Its FDI number, in place of a point") -> Any:
    return IntProperty(name=name, description=description, options={"HIDDEN", "SKIP_SAVE"})


def _scan_with(scene: bpy.types.Scene, tooth: int) -> StoredScan:
    if not (scan := scans_of(scene).get(fdi.arch_of(fdi.checked(tooth)))):
        raise BadInput(f"No scan has tooth {tooth}. Choose one that was cut from a scan.")
    return scan


class CUSPID_OT_find_teeth(Recognition, Job):
    """Find and number the teeth of the selected scans, one for each jaw. Your objects are hidden, and not changed"""

    bl_idname = "cuspid.find_teeth"
    bl_label = "Find Teeth in Selected"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None if any(map(objects.is_unclaimed, context.selected_objects)) else "Select the scan of each jaw"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        backend.wake()
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        fields(self.layout, self.properties, ("units", "jaw", "numbers"))

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        edits.settle(context.scene)
        yield from segment_selected(context, self.recognition_options(), insist=True)
        showing.look_at(context, next(iter(scans_of(context.scene).values())), at_bite=False)
        if self.is_interactive:
            correcting.prepare(context.scene)


class Correcting(Job):
    """Write `edits`."""

    recuts: ClassVar[bool] = True
    wait_s = 0.5
    obstacle = staticmethod(no_scan)

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        raise NotImplementedError

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        context.view_layer.update()
        for warning in (yield from correcting.corrected(context.scene, self.edits(context.scene), self.recuts)):
            self.report({"WARNING"}, warning)
        redraw(viewport=True)


class Pointing:
    jaw: EnumProperty(
        name="Jaw",
        items=(("auto", "Nearest", "The jaw that the points lie on"), *_JAWS),
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def pointed(self, scene: bpy.types.Scene, points: Any, tooth: int = 0) -> places.Pointed:
        own = [scan for arch, scan in scans_of(scene).items() if self.jaw in ("auto", arch)]
        return places.pointed(scene, [_scan_with(scene, tooth)] if tooth else own, np.array(points, float))

    def chosen(self, scene: bpy.types.Scene, tooth: int, point: Any) -> tuple[Arch, int]:
        tooth = tooth or self.pointed(scene, [point]).tooth_under()
        return _scan_with(scene, tooth).arch, tooth


class CUSPID_OT_add_tooth(Pointing, Correcting):
    """Click a tooth that was taken for gum"""

    bl_idname = "cuspid.add_tooth"
    bl_label = "Add Tooth"

    point: _point("Point")

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        found = self.pointed(scene, [self.point])
        return {found.scan.arch: ("added", {"point": found.points[0]})}


class CUSPID_OT_remove_tooth(Pointing, Correcting):
    """Click what is no tooth. It becomes gum, and so stays in the models"""

    bl_idname = "cuspid.remove_tooth"
    bl_label = "Remove Tooth"

    point: _point("Point")
    tooth: _tooth("Tooth")

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        arch, tooth = self.chosen(scene, self.tooth, self.point)
        return {arch: ("removed", {"tooth": tooth})}


class CUSPID_OT_merge_teeth(Pointing, Correcting):
    """Click the two parts of one tooth"""

    bl_idname = "cuspid.merge_teeth"
    bl_label = "Merge Teeth"

    point: _point("Point")
    other_point: _point("Other Point")
    tooth: _tooth("Tooth")
    other: _tooth("Other Tooth")

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        arch, tooth = self.chosen(scene, self.tooth, self.point)
        return {arch: ("merged", {"tooth": tooth, "other": self.chosen(scene, self.other, self.other_point)[1]})}


class CUSPID_OT_split_tooth(Pointing, Correcting):
    """Click where two teeth meet that were taken for one"""

    bl_idname = "cuspid.split_tooth"
    bl_label = "Split Tooth"

    point: _point("Point")

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        found = self.pointed(scene, [self.point])
        return {found.scan.arch: ("split", {"point": found.points[0]})}


class CUSPID_OT_renumber_tooth(Pointing, Correcting):
    """Click a tooth and give its number. The others follow"""

    bl_idname = "cuspid.renumber_tooth"
    bl_label = "Renumber Tooth"

    point: _point("Point")
    tooth: _tooth("Tooth")
    number: IntProperty(name="Number (FDI)", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.number = self.number or self.tooth
        return context.window_manager.invoke_props_dialog(self, width=220)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.activate_init = True
        self.layout.prop(self, "number")

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        arch, tooth = self.chosen(scene, self.tooth, self.point)
        return {arch: ("renumbered", {"tooth": tooth, "number": self.number})}


class CuspidStrokePoint(bpy.types.PropertyGroup):
    point: FloatVectorProperty(subtype="XYZ")


class Stroking(Pointing):
    stroke: CollectionProperty(type=CuspidStrokePoint, options={"HIDDEN", "SKIP_SAVE"})
    tooth: _tooth("Tooth", "Its FDI number; by default the stroke tells")

    def stroked(self, scene: bpy.types.Scene) -> places.Pointed:
        return self.pointed(scene, [it.point for it in self.stroke], self.tooth)


class CUSPID_OT_brush_margin(Stroking, Correcting):
    """Drag from a tooth over what belongs to it. With Ctrl, over what is gum"""

    bl_idname = "cuspid.brush_margin"
    bl_label = "Brush Margin"

    radius_mm: FloatProperty(name="Radius (mm)", default=BRUSH_MM, min=0.05, max=10, options={"SKIP_SAVE"})
    erase: BoolProperty(name="Erase", options={"SKIP_SAVE"})

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        found = self.stroked(scene)
        asked = {"stroke": found.points, "radius_mm": self.radius_mm, "erase": self.erase}
        return {found.scan.arch: ("brushed", asked | {"tooth": self.tooth or found.first_tooth()})}


class CUSPID_OT_redraw_margin(Stroking, Correcting):
    """Draw where a tooth's margin should run, from the margin to the margin"""

    bl_idname = "cuspid.redraw_margin"
    bl_label = "Redraw Margin"

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        found = self.stroked(scene)
        return {found.scan.arch: ("redrawn", {"tooth": self.tooth or found.nearest_tooth(), "stroke": found.points})}


class CUSPID_OT_segment_again(Correcting):
    """Find the teeth of the scans anew. What you have corrected or confirmed stays"""

    bl_idname = "cuspid.segment_again"
    bl_label = "Segment Again"

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        return dict.fromkeys(scans_of(scene), ("segmented_again", {}))


class CUSPID_OT_restore_deleted(Correcting):
    """Cut the teeth and the gums that you have deleted from the scan again"""

    bl_idname = "cuspid.restore_deleted"
    bl_label = "Restore Deleted"

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        return dict.fromkeys(scans_of(scene), NO_EDIT)


class CUSPID_OT_confirm_teeth(Correcting):
    """You have looked, and this is right as it is. The plan stays good"""

    bl_idname = "cuspid.confirm_teeth"
    bl_label = "Confirm"

    tooth: _tooth("Tooth", "Its FDI number; 0 for all that are unsure")

    recuts = False

    def edits(self, scene: bpy.types.Scene) -> Mapping[Arch, Edit]:
        if not self.tooth:
            unsure = {arch: list(map(scan.number_of, scan.doubts)) for arch, scan in scans_of(scene).items()}
            return {arch: ("confirmed", {"teeth": teeth}) for arch, teeth in unsure.items() if teeth}
        scan = _scan_with(scene, self.tooth)
        if self.tooth not in map(scan.number_of, [*scan.labels, *scan.doubts]):
            raise BadInput(f"The scan neither has nor doubts tooth {self.tooth}. Confirm only its own teeth.")
        return {scan.arch: ("confirmed", {"teeth": [self.tooth]})}


class CUSPID_OT_show_jaw(Action):
    """Show this jaw alone, from the bite; or both, from the front"""

    bl_idname = "cuspid.show_jaw"
    bl_label = "Show Jaw"

    jaw: EnumProperty(name="Jaw", items=(("both", "Both", "Both jaws"), *_JAWS), options={"SKIP_SAVE"})

    obstacle = staticmethod(no_scan)

    def act(self, context: bpy.types.Context) -> None:
        scans, arch = scans_of(context.scene), None if self.jaw == "both" else self.jaw
        if arch and arch not in scans:
            raise BadInput(f"The case has no {arch} scan. Show the other jaw.")
        showing.show_start(context.scene)
        showing.show_only(context.scene, arch)
        showing.look_at(context, scans[arch or min(scans)], at_bite=bool(arch))


class CUSPID_OT_show_tooth(Action):
    """Look closely at this tooth, with the other jaw out of the way"""

    bl_idname = "cuspid.show_tooth"
    bl_label = "Show Tooth"

    tooth: _tooth("Tooth", "Its FDI number")

    obstacle = staticmethod(no_scan)

    def act(self, context: bpy.types.Context) -> None:
        scene, scan = context.scene, _scan_with(context.scene, self.tooth)
        label = next((label for label in scan.teeth if scan.number_of(label) == self.tooth), self.tooth)
        showing.show_start(scene)
        showing.show_only(scene, scan.arch)
        objects.select_only([scan.teeth[label]] if label in scan.teeth else [])
        showing.look_at(context, scan, label)
        if not bpy.app.background:
            correcting.prepare(scene)


CLASSES = (
    CuspidStrokePoint,
    CUSPID_OT_find_teeth,
    CUSPID_OT_add_tooth,
    CUSPID_OT_remove_tooth,
    CUSPID_OT_merge_teeth,
    CUSPID_OT_split_tooth,
    CUSPID_OT_renumber_tooth,
    CUSPID_OT_brush_margin,
    CUSPID_OT_redraw_margin,
    CUSPID_OT_segment_again,
    CUSPID_OT_restore_deleted,
    CUSPID_OT_confirm_teeth,
    CUSPID_OT_show_jaw,
    CUSPID_OT_show_tooth,
)
