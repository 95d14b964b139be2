"""Getting a case and its target into the scene, and choosing what is shown."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.settings import Settings
from cuspid_shared.wire.client import Steps

from .. import backend
from ..backend.files import folder_contents
from ..job import Action, Job
from ..scans import arriving, correcting
from ..scene import edits, objects, transforms, treatment, viewport
from ..scene.properties import NOTATIONS, facing_of, take_settings
from ..scene.records import CaseRecord, ToothRecord
from .gathering import adopt, gather, keep_moves_at_the_end, no_teeth, require_unchanged

_AUTO = ("auto", "Recognize", "Decide from the whole set and its geometry")
_UNITS = {"mm": "Millimetres", "cm": "Centimetres", "m": "Metres", "in": "Inches"}


def _option(name: str, *items: tuple[str, str, str]) -> Any:
    return EnumProperty(name=name, items=(_AUTO, *items), options={"SKIP_SAVE"})


class Recognition:
    """The options that settle what the meshes leave open. They are needed only where a message asks for them."""

    notation: _option("Notation", *NOTATIONS, ("none", "None", "Ignore the names, and go by the geometry"))
    units: _option("Units", *((symbol, name, "") for symbol, name in _UNITS.items()))
    jaw: _option("Jaw", ("upper", "Upper", "There is only an upper jaw"), ("lower", "Lower", "Only a lower jaw"))
    numbers: StringProperty(
        name="Number",
        description="Corrections such as scan3.stl=21, with semicolons between them; 0 leaves a mesh out",
        options={"SKIP_SAVE"},
    )

    def recognition_options(self) -> dict[str, Any]:
        options = {name: value for name in ("notation", "units", "jaw") if (value := getattr(self, name)) != "auto"}
        pairs = [entry.rpartition("=") for entry in self.numbers.split(";") if entry.strip()]
        if not all(name.strip() and tooth.strip().isdecimal() for name, _, tooth in pairs):
            raise BadInput(f"Cannot read Number '{self.numbers}'. Give a name and its FDI number: scan3.stl=21.")
        return options | {"numbers": {name.strip(): int(tooth) for name, _, tooth in pairs}}


class Browsing:
    """A job that first asks for a folder, or for one file in it."""

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})
    filename: StringProperty(subtype="FILE_NAME", options={"HIDDEN", "SKIP_SAVE"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        backend.wake()
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def chosen_contents(self) -> Steps[dict[str, Any]]:
        """Someone who clicks several files, or a single tooth's, means their folder."""
        name = self.filename if len(self.files) < 2 else ""
        if name and (yield from backend.request("intake.names_one_tooth", name=name)):
            name = ""
        return (
            yield from folder_contents(str(Path(bpy.path.abspath(self.directory), name)) if name else self.directory)
        )


class DiscardsTarget:
    """Asks first, unless the target is one that automatic setup would make again."""

    def invoke(self: Any, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        scene = context.scene
        try:
            corrected = edits.corrected_teeth(scene)
        except BadInput as error:
            return self.fail(error)
        if not corrected and (CaseRecord(scene).automatic_target or not edits.has_target(scene)):
            return self.execute(context)
        lost = f"Your corrections of {fdi.listed(corrected)}" if corrected else "The target that you gave"
        return context.window_manager.invoke_confirm(
            self, event, message=f"{lost} will be lost.", confirm_text="Discard", icon="WARNING"
        )


class CUSPID_OT_import_case(Recognition, Browsing, Job):
    """Import a folder with a scan of each jaw or a mesh of each tooth; or one file, such as a scan or a saved case"""

    bl_idname = "cuspid.import_case"
    bl_label = "Import Case"

    target_directory: StringProperty(
        name="Target", description="A folder of the same teeth where they should end; optional", options={"SKIP_SAVE"}
    )

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, options = context.scene, self.recognition_options()
        initial = yield from self.chosen_contents()
        target = (yield from folder_contents(self.target_directory)) if self.target_directory else None
        found = yield from backend.request("intake.load", initial=initial, target=target, options=options)
        adding = _adds_to_case(scene, found["teeth"])
        if adding:
            arriving.require_room(scene, found)
        unit_mm = 1 / transforms.scale_of(CaseRecord(scene).placement) if adding else objects.mm_per_scene_unit(scene)
        made = yield from arriving.built(found, unit_mm)

        if not adding:
            if arriving.remove_earlier_case(scene):
                self.report({"WARNING"}, "The case that was in this scene was replaced. Undo brings it back.")
            _forget_patients_settings(scene)
            objects.begin_case(scene, found["mm_per_input_unit"])
        had_target = edits.has_target(scene)
        arriving.add(scene, found, made)
        if found["automatic"] and not had_target:
            edits.set_target(scene, found["target"], automatic=True, by_number=found["settings"].moves)
        elif found["target"]:
            CaseRecord(scene).automatic_target, CaseRecord(scene).moves = False, None
        if found["settings"]:
            take_settings(scene, found["settings"])
            CaseRecord(scene).has_own_settings = True
        _take_notes(self, scene, found["notes"])
        objects.select_only([] if found["scans"] else objects.teeth(scene).values())  # outlines would hide the margins
        scene.cuspid.show_numbers = True
        viewport.look_at_front(context, CaseRecord(scene).placement @ found["jaw"])
        if self.is_interactive and any(record["smooth"] for record in found["scans"].values()):
            correcting.prepare(scene)


def _adds_to_case(scene: bpy.types.Scene, new_teeth: Iterable[int]) -> bool:
    """Other teeth, such as the second jaw, join the scene's case. The same teeth replace an imported one."""
    present = objects.tooth_objects(scene)
    twice = {objects.number_of(obj) for obj in present} & set(new_teeth)
    if present and not twice and CaseRecord(scene).placement is not None:
        edits.settle(scene)
        return True
    if own := [obj.name for obj in present if not ToothRecord(obj).imported]:
        what = fdi.listed(twice) if twice else "teeth"
        raise BadInput(f"The scene already has {what}, among them your own {own[0]}. Import into a new scene.")
    return False


def _take_notes(operator: bpy.types.Operator, scene: bpy.types.Scene, notes: list[str]) -> None:
    case = CaseRecord(scene)
    case.notes = list(dict.fromkeys([*case.notes, *notes])) or None
    for note in notes:
        operator.report({"INFO"}, note)


class CUSPID_OT_number_objects(Recognition, Job):
    """Find which teeth the selected objects are, from their names or else their geometry"""

    bl_idname = "cuspid.number_objects"
    bl_label = "Number Selected"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        usable = any(objects.is_unclaimed(obj) or objects.is_tooth(obj) for obj in context.selected_objects)
        return None if usable else "Select your tooth objects"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        backend.wake()
        return context.window_manager.invoke_props_dialog(self)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        yield from adopt(context, self.recognition_options(), renumber=True)
        context.scene.cuspid.show_numbers = True


class CUSPID_OT_import_target(Recognition, Browsing, Job):
    """Take the target from a folder that holds the same teeth where they should end"""

    bl_idname = "cuspid.import_target"
    bl_label = "Import Target"

    obstacle = staticmethod(no_teeth)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene = context.scene
        teeth = yield from gather(context)
        folder = yield from self.chosen_contents()
        options = self.recognition_options()
        found = yield from backend.request("intake.target", teeth=teeth, folder=folder, options=options)
        require_unchanged(scene, teeth)
        if corrected := edits.corrected_teeth(scene):
            self.report(
                {"WARNING"}, f"Your corrections of {fdi.listed(corrected)} were replaced. Undo brings them back."
            )
        edits.set_target(scene, found["target"])
        _take_notes(self, scene, found["notes"])
        treatment.show_still(scene, "TARGET")


class CUSPID_OT_clear_target(DiscardsTarget, Action):
    """Forget the target, so that Plan sets the teeth up by itself"""

    bl_idname = "cuspid.clear_target"
    bl_label = "Clear Target"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        editing = CaseRecord(context.scene).mode == "TARGET"
        return None if editing or edits.has_target(context.scene) else "There is no target"

    def act(self, context: bpy.types.Context) -> None:
        edits.settle(context.scene)
        edits.set_target(context.scene, {})
        treatment.show_still(context.scene, "START")


class CUSPID_OT_edit_start(Action):
    """Show the teeth before treatment. Moving a tooth now changes where it starts"""

    bl_idname = "cuspid.edit_start"
    bl_label = "Start"

    obstacle = staticmethod(no_teeth)

    def act(self, context: bpy.types.Context) -> None:
        edits.settle(context.scene)
        treatment.show_still(context.scene, "START")


class CUSPID_OT_edit_target(Job):
    """Show the teeth after treatment. Moving a tooth now changes where it ends"""

    bl_idname = "cuspid.edit_target"
    bl_label = "Target"

    obstacle = staticmethod(no_teeth)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene = context.scene
        keep_moves_at_the_end(scene)
        teeth = yield from gather(context)
        facing = facing_of(scene)
        if stale := {n for n, obj in objects.teeth(scene).items() if n in facing or edits.frame_of(obj) is None}:
            found = yield from backend.request("intake.frames", teeth=teeth, facing=facing)
            edits.set_frames(scene, {tooth: found["frames"][tooth] for tooth in stale})
        require_unchanged(scene, teeth)
        treatment.show_still(scene, "TARGET")


class CUSPID_OT_select_teeth(Action):
    """Select every tooth"""

    bl_idname = "cuspid.select_teeth"
    bl_label = "Select All Teeth"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None if objects.tooth_objects(context.scene) else "No object has a tooth number yet"

    def act(self, context: bpy.types.Context) -> None:
        active = context.active_object
        objects.select_only(sorted(objects.tooth_objects(context.scene), key=lambda obj: obj != active))


CLASSES = (
    CUSPID_OT_import_case,
    CUSPID_OT_number_objects,
    CUSPID_OT_import_target,
    CUSPID_OT_clear_target,
    CUSPID_OT_edit_start,
    CUSPID_OT_edit_target,
    CUSPID_OT_select_teeth,
)


def _forget_patients_settings(scene: bpy.types.Scene) -> None:
    """What was chosen for one patient must not pass to the next. Limits that the user set stay."""
    if CaseRecord(scene).has_own_settings:
        take_settings(scene, Settings())
    elif CaseRecord(scene).placement is not None:
        scene.cuspid.setup.close_gaps = ""
