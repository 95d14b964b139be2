"""The corrections as tools for the mouse. A tool only gathers points: each correction is an operator, and an undo step.

It holds no object from one event to the next, since the user may undo meanwhile.
"""

from typing import Any, ClassVar, NamedTuple

import bpy
import numpy as np
from bpy.props import EnumProperty
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

from cuspid_shared.errors import CuspidError
from cuspid_shared.fdi import Arch

from ..job import Action, Job, redraw
from ..scans import correcting, showing
from ..scans.stored import GUM, scans_of
from ..scene import objects, transforms
from ..scene.records import CaseRecord
from .scans import BRUSH_MM, no_scan

# By the operator that each calls: its button, and what to do.
TOOLS = {
    "add_tooth": ("Add", "Click the biting surface of a tooth that was taken for gum"),
    "remove_tooth": ("Remove", "Click what is no tooth, and it becomes gum"),
    "merge_teeth": ("Merge", "Click one part of a tooth, and then the other"),
    "split_tooth": ("Split", "Click where two teeth meet that were taken for one"),
    "renumber_tooth": ("Renumber", "Click a tooth and type its number, and the others follow"),
    "brush_margin": ("Brush", "Drag from a tooth over what belongs to it. Ctrl erases. [ and ] change the radius"),
    "redraw_margin": ("Redraw", "Draw where a margin should run, from the margin to the margin"),
}
STROKING = ("brush_margin", "redraw_margin")
RESIZING = {"LEFT_BRACKET": 0.8, "RIGHT_BRACKET": 1.25, "NUMPAD_MINUS": 0.8, "NUMPAD_PLUS": 1.25}
STEP_PIXELS = 5
LONGEST_JUMP_MM = 4.0  # a stroke that slips over an edge must not paint what lies far behind


class Hit(NamedTuple):
    point: Vector  # in the world
    arch: Arch
    tooth: int  # or GUM


class CUSPID_OT_correct(Action):
    """Correct the scans with the mouse"""

    bl_idname = "cuspid.correct"
    bl_label = "Correct"
    bl_options: set[str] = set()

    tool: EnumProperty(name="Tool", items=[(name, *words) for name, words in TOOLS.items()])

    active: ClassVar["CUSPID_OT_correct | None"] = None
    obstacle = staticmethod(no_scan)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return TOOLS[properties.tool][1]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if (earlier := CUSPID_OT_correct.active) and earlier.tool == self.tool:
            end_tool()
            return {"CANCELLED"}
        if self.execute(context) != {"FINISHED"}:
            return {"CANCELLED"}
        self.stroke: list[Hit] = []
        self.under: Hit | None = None  # the pointer
        self.erasing, self._first, self._pixel = False, 0, Vector((0, 0))
        CUSPID_OT_correct.active = self
        context.window_manager.modal_handler_add(self)
        self._say(context)
        return {"RUNNING_MODAL"}

    def act(self, context: bpy.types.Context) -> None:
        showing.show_start(context.scene)
        objects.select_only([])
        correcting.prepare(context.scene)

    def cancel(self, context: bpy.types.Context) -> None:
        if CUSPID_OT_correct.active is self:
            end_tool()

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if CUSPID_OT_correct.active is not self:
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type.startswith("TIMER") or event.type == "INBETWEEN_MOUSEMOVE":
            return {"PASS_THROUGH"}
        if self.why_disabled(context) or CaseRecord(context.scene).mode != "START":
            end_tool()
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type in ("ESC", "RIGHTMOUSE") and event.value == "PRESS":
            end_tool()
            return {"CANCELLED"}
        try:
            return {"RUNNING_MODAL"} if self._takes(context, event) else {"PASS_THROUGH"}
        except CuspidError as error:
            self.fail(error)
        except RuntimeError as error:  # of the operator that was called
            self.report({"WARNING"}, str(error).removeprefix("Error: ").strip())
        return {"RUNNING_MODAL"}

    def _takes(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        """What it does not take goes on to Blender, so that the view can be turned and the panels used."""
        pixel = Vector((event.mouse_x, event.mouse_y))
        region = _view_at(context, pixel)
        context.window.cursor_modal_set("CROSSHAIR") if region else context.window.cursor_modal_restore()
        if self.stroke:
            self._extend(context, pixel)
            if event.type == "LEFTMOUSE" and event.value == "RELEASE":
                self._end_stroke(context)
            redraw(viewport=True)
            return True
        if self.tool == "brush_margin":
            self.erasing, self.under = event.ctrl, None if Job.running else _hit(context, pixel)
            redraw(viewport=True)
            if region and event.type in RESIZING and event.value == "PRESS":
                context.window_manager.cuspid_brush_mm *= RESIZING[event.type]
                return True
        if event.type != "LEFTMOUSE" or event.value != "PRESS" or event.alt or not (hit := _hit(context, pixel)):
            return False
        if self.tool in STROKING:
            self.stroke, self._pixel = [hit], pixel
        else:
            self._click(context, hit)
        return True

    def _click(self, context: bpy.types.Context, hit: Hit) -> None:
        if self.tool in ("add_tooth", "split_tooth"):
            self._call(point=hit.point, jaw=hit.arch)
        elif hit.tooth == GUM:
            self.report({"WARNING"}, "That is gum. Click a tooth.")
        elif self.tool != "merge_teeth":
            self._call(tooth=hit.tooth)
        else:
            first, self._first = self._first, 0 if self._first else hit.tooth
            objects.select_only([objects.teeth(context.scene)[hit.tooth]] if self._first else [])
            self._say(context)
            if first not in (0, hit.tooth):
                self._call(tooth=first, other=hit.tooth)

    def _extend(self, context: bpy.types.Context, pixel: Vector) -> None:
        """In small steps, so that a quick stroke follows the surface too."""
        if steps := int((pixel - self._pixel).length / STEP_PIXELS):
            longest = LONGEST_JUMP_MM * transforms.scale_of(CaseRecord(context.scene).placement)
            pixels = [self._pixel.lerp(pixel, (step + 1) / steps) for step in range(steps)]
            for hit in _hits(context, pixels, self.stroke[0].arch):
                if (hit.point - self.stroke[-1].point).length < longest:
                    self.stroke.append(hit)
            self._pixel, self.under = pixel, self.stroke[-1]

    def _end_stroke(self, context: bpy.types.Context) -> None:
        stroke, self.stroke = self.stroke, []
        given: dict[str, Any] = {"stroke": [{"name": "", "point": it.point} for it in stroke], "jaw": stroke[0].arch}
        if self.tool == "brush_margin":
            radius_mm = context.window_manager.cuspid_brush_mm
            self._call(**given, tooth=stroke[0].tooth, radius_mm=radius_mm, erase=self.erasing)
        elif len(stroke) > 1:
            self._call(**given)

    def _call(self, **arguments: Any) -> None:
        getattr(bpy.ops.cuspid, self.tool)("INVOKE_DEFAULT", True, **arguments)

    def _say(self, context: bpy.types.Context) -> None:
        name, hint = TOOLS[self.tool]
        hint = f"Now click the other part of tooth {self._first}" if self._first else hint
        context.workspace.status_text_set(f"{name}: {hint}. Esc or a right click ends it.")


def end_tool() -> None:
    if CUSPID_OT_correct.active:
        CUSPID_OT_correct.active = None
        for window in bpy.context.window_manager.windows:
            window.cursor_modal_restore()
            window.workspace.status_text_set(None)
        redraw(viewport=True)


def _view_at(context: bpy.types.Context, pixel: Vector) -> bpy.types.Region | None:
    """The 3D view at a pixel of the window, unless a side bar or a header covers it there."""
    regions = [it for area in context.window.screen.areas if area.type == "VIEW_3D" for it in area.regions]
    there = [it for it in regions if 0 <= pixel.x - it.x < it.width and 0 <= pixel.y - it.y < it.height]
    return there[0] if there and all(it.type == "WINDOW" for it in there) else None


def _hit(context: bpy.types.Context, pixel: Vector) -> Hit | None:
    return next(iter(_hits(context, [pixel])), None)


def _hits(context: bpy.types.Context, pixels: list[Vector], arch: Arch | None = None) -> list[Hit]:
    """What is seen of the scans, or of one, at each pixel where anything is."""
    scans = [scan for scan in scans_of(context.scene).values() if arch in (None, scan.arch)]
    parts = [(scan, label, obj) for scan in scans for label, obj in scan.parts.items() if obj.visible_get()]
    hits = []
    for pixel in pixels:
        if region := _view_at(context, pixel):
            at = region, region.data, pixel - Vector((region.x, region.y))
            eye, way = region_2d_to_origin_3d(*at, clamp=10 * region.data.view_distance), region_2d_to_vector_3d(*at)
            found = []
            for scan, label, obj in parts:
                to_local = obj.matrix_world.inverted_safe()
                is_hit, point, *_ = obj.ray_cast(to_local @ eye, to_local.to_3x3() @ way)
                found += [Hit(obj.matrix_world @ point, scan.arch, label and scan.number_of(label))] * is_hit
            hits += [found[np.argmin([(it.point - eye).length for it in found])]] if found else []
    return hits


CLASSES = (CUSPID_OT_correct,)


def register() -> None:
    bpy.types.WindowManager.cuspid_brush_mm = bpy.props.FloatProperty(
        name="Radius (mm)", description="Of the brush", default=BRUSH_MM, min=0.1, max=5, step=10, options=set()
    )


def unregister() -> None:
    end_tool()
    del bpy.types.WindowManager.cuspid_brush_mm
