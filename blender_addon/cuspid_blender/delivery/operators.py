"""Render, Export and the gums' buttons."""

import time
from contextlib import closing
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, StringProperty

from cuspid_shared import fdi
from cuspid_shared.delivery.folders import replacing_export
from cuspid_shared.delivery.launch import rendering, require_renderable
from cuspid_shared.errors import BadInput
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import SAVED_CASE
from cuspid_shared.plan import Plan
from cuspid_shared.wire.client import Steps

from .. import backend
from ..backend.files import folder_contents
from ..job import Action, Job
from ..operators.gathering import gather, no_teeth, require_unchanged
from ..operators.planning import no_plan
from ..scans import correcting
from ..scans.stored import scans_of
from ..scene import edits, outdated, treatment
from ..scene.properties import settings_of
from ..scene.reading import read_gums, read_planned_case
from ..scene.records import CaseRecord
from ..widgets import fields
from . import gums
from .panel import options_of

CASE_SUFFIX = ".cuspid"
LOOK_EVERY_S = 0.5
KEEPING = 1.0, "Finishing"  # the last status before a result is kept


def _planned_case(scene: bpy.types.Scene) -> Steps[dict[str, Any]]:
    planned = yield from read_planned_case(scene)
    return {"plan": planned.plan, "teeth": planned.teeth, "gums": planned.gums}


def _while_current(scene: bpy.types.Scene, steps: Steps[None]) -> Steps[None]:
    """The window stays live, so the plan may be edited, undone or replaced while it is on its way out."""
    name, text, due = scene.name, treatment.stored_text(scene), 0.0

    def require_same() -> None:
        now = bpy.data.scenes.get(name)  # undoing frees the earlier one
        if not now or (treatment.stored_text(now), _parts_of(outdated.require_current(now))) != (text, parts):
            raise BadInput("The plan changed meanwhile, so the job was stopped. Try again.")

    parts = _parts_of(outdated.require_current(scene))
    with closing(steps):
        for status in steps:
            yield status
            if status == KEEPING or time.monotonic() > due:
                require_same()
                due = time.monotonic() + LOOK_EVERY_S


def _parts_of(plan: Plan) -> tuple[object, ...]:
    """What deleting an object takes out of a plan, and what confirming does."""
    return [record["tooth"] for record in plan.pontics], plan.attachments, plan.unsure


def _refused_at_once(operator: Job, context: bpy.types.Context) -> set[str] | None:
    """So that nobody chooses a file in vain."""
    return operator.fail(BadInput(why)) if (why := outdated.reason(context.scene)) else None


def _path(text: str, what: str) -> Path:
    if not text.strip() or (text.startswith("//") and not bpy.data.is_saved):
        raise BadInput(f"No {what} was chosen. Give its full path.")
    return Path(bpy.path.abspath(text)).expanduser()


class CUSPID_OT_render_video(Job):
    """Render the treatment with gums, lights and captions. It runs in the background, and leaves this scene alone"""

    bl_idname = "cuspid.render_video"
    bl_label = "Render"
    bl_options: set[str] = set()

    filepath: StringProperty(subtype="FILE_PATH")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    obstacle = staticmethod(no_plan)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if refusal := _refused_at_once(self, context):
            return refusal
        backend.wake()
        # Not the .blend file's name, which may be the patient's.
        self.filepath = str(Path(self.filepath or "treatment").with_suffix(context.scene.cuspid_video.suffix))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        fields(self.layout, context.scene.cuspid_video, ("view", "preset", "height", "seconds", "patient"))

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return _while_current(context.scene, self._rendered(context))

    def _rendered(self, context: bpy.types.Context) -> Steps[None]:
        file, options = _path(self.filepath, "file"), options_of(context.scene)
        file = file if file.suffix else file.with_suffix(context.scene.cuspid_video.suffix)
        require_renderable([file])
        if bpy.data.is_saved and file.resolve() == Path(bpy.data.filepath).resolve():
            raise BadInput("That is the file that is open. Choose another name for the studio scene.")
        animation = yield from backend.request("outputs.animation", **(yield from _planned_case(context.scene)))
        notes = yield from rendering(animation, [file], options, Path(__file__).parents[1], bpy.app.binary_path)
        self.report({"INFO"}, " ".join(notes))


class CUSPID_OT_export_plan(Job):
    """Write a printable model of each jaw at each stage, the report, and plan.json"""

    bl_idname = "cuspid.export_plan"
    bl_label = "Export"
    bl_options: set[str] = set()

    directory: StringProperty(subtype="DIR_PATH")

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        plan = treatment.stored_plan(context.scene)
        return "Only a valid plan can be exported" if plan and not plan.valid else no_plan(context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if refusal := _refused_at_once(self, context):
            return refusal
        if unsure := outdated.require_current(context.scene).unsure:
            remedy = "Correct what is wrong, and settle the rest with the Confirm button in the Scan panel."
            return self.fail(BadInput(f"Cuspid is unsure of {fdi.listed(unsure)}. {remedy}"))
        backend.wake()
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return _while_current(context.scene, self._exported(context))

    def _exported(self, context: bpy.types.Context) -> Steps[None]:
        folder, name = _path(self.directory, "folder"), context.scene.cuspid_video.patient
        case = yield from _planned_case(context.scene)
        with replacing_export(folder) as scratch:

            def write(piece: tuple[str, np.ndarray]) -> None:
                (scratch / Path(piece[0]).name).write_bytes(piece[1].data)

            yield from backend.request("outputs.export", on_piece=write, name=name, **case)
            case["plan"].save(scratch)
            yield KEEPING
        self.report({"INFO"}, f"Wrote the models, report.html and plan.json to {folder}")


class CUSPID_OT_save_case(Job):
    """Write the teeth, the scans with your corrections, the target and the settings as one .cuspid file"""

    bl_idname = "cuspid.save_case"
    bl_label = "Save Case"

    filepath: StringProperty(subtype="FILE_PATH")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default=f"*{CASE_SUFFIX}", options={"HIDDEN"})

    obstacle = staticmethod(no_teeth)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        backend.wake()
        self.filepath = self.filepath or f"case{CASE_SUFFIX}"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, case, file = context.scene, CaseRecord(context.scene), _path(self.filepath, "file")
        if file.is_dir():
            raise BadInput(f"{file} is a folder. Give a file name that ends in {CASE_SUFFIX}.")
        file = Path(bpy.path.ensure_ext(str(file), CASE_SUFFIX))
        require_replaceable(file, SAVED_CASE)
        teeth = yield from gather(context)
        yield from correcting.with_typed_numbers(scene)
        content = yield from backend.request(
            "outputs.saved_case",
            teeth=teeth,
            target=None if case.automatic_target else edits.target_of(scene) or None,
            scans={arch: (scan.surface(), scan.record) for arch, scan in scans_of(scene).items()},
            settings=settings_of(scene),
            mm_per_input_unit=case.mm_per_input_unit,
            notes=case.notes,
            gums=(yield from read_gums(scene)),
            earlier=(yield from folder_contents(str(file))) if file.exists() and file.stat().st_size else None,
        )
        require_unchanged(scene, teeth)
        with staged(file.parent) as scratch:
            (scratch / file.name).write_bytes(content.data)
        self.report({"INFO"}, f"Wrote {file}")


class CUSPID_OT_add_gums(Job):
    """Show gums that follow the teeth, and the accepted attachments. Planning again removes them"""

    bl_idname = "cuspid.add_gums"
    bl_label = "Add Gums"

    obstacle = staticmethod(no_plan)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return _while_current(context.scene, self._added(context.scene))

    def _added(self, scene: bpy.types.Scene) -> Steps[None]:
        animation = yield from backend.request("outputs.animation", **(yield from _planned_case(scene)))
        yield KEEPING
        gums.add_gums(scene, animation["parts"])


class CUSPID_OT_remove_gums(Action):
    """Remove the moving gums and attachments"""

    bl_idname = "cuspid.remove_gums"
    bl_label = "Remove Gums"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None if gums.are_added(context.scene) else "No gums were added"

    def act(self, context: bpy.types.Context) -> None:
        gums.remove_gums(context.scene)


CLASSES = (
    CUSPID_OT_render_video,
    CUSPID_OT_export_plan,
    CUSPID_OT_save_case,
    CUSPID_OT_add_gums,
    CUSPID_OT_remove_gums,
)


def register() -> None:
    treatment.on_plan_replaced.append(gums.remove_gums)


def unregister() -> None:
    treatment.on_plan_replaced.remove(gums.remove_gums)
