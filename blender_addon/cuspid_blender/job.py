"""Operators that take time: blocking when a script calls them, and in the background when a user does."""

import math
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from typing import ClassVar

import bpy

from cuspid_shared.errors import BadInput, Cancelled, CuspidError, Option
from cuspid_shared.wire.client import Steps

from . import backend
from .scene import records

SLICE_S = 0.02  # of work between two redraws
TURN_EVERY_S = 0.01
REDRAW_S = 0.15  # for the progress bar's sake

# Called before an undo, a redo or the opening of a file.
when_scene_is_replaced: list[Callable[[], None]] = []


class Action(bpy.types.Operator):
    """An operator that is one undo step, says why it is disabled, and shows a failure as a message."""

    bl_options = {"UNDO"}
    teeth_at_fault: ClassVar[list[int]] = []  # of the last failure, marked in the viewport until the next attempt

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        """Why the button is disabled, if it is."""
        return None

    def act(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    @classmethod
    def why_disabled(cls, context: bpy.types.Context) -> str | None:
        if context.mode != "OBJECT":
            return "Switch to Object Mode"
        return cls.obstacle(context)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if reason := cls.why_disabled(context):
            cls.poll_message_set(reason)
        return not reason

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            _require_free(context.scene)
            with records.restored_on_failure(context.scene):
                self.act(context)
        except CuspidError as error:
            return self.fail(error)
        redraw()
        return {"FINISHED"}

    def fail(self, error: CuspidError) -> set[str]:
        self.report({"WARNING" if isinstance(error, Cancelled) else "ERROR"}, error.worded(as_field))
        Action.teeth_at_fault = error.teeth
        redraw(viewport=True)
        return {"CANCELLED"}


class Job(Action):
    """Write `steps` as a generator: yield often, and change the scene only after the last yield."""

    running: ClassVar["Job | None"] = None
    status: ClassVar[tuple[float, str]] = 0.0, ""
    needs_backend: ClassVar[bool] = True
    wait_s: ClassVar[float] = 0.0  # before going to the background, so that a quick job shows no progress bar
    _stop_for: ClassVar[CuspidError | None] = None
    _has_begun = False

    @classmethod
    def why_disabled(cls, context: bpy.types.Context) -> str | None:
        missing = cls.needs_backend and not backend.is_available()
        return backend.NOT_INSTALLED if missing else super().why_disabled(context)

    @property
    def is_interactive(self) -> bool:
        return self.options.is_invoke and not bpy.app.background

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            _require_free(context.scene)
        except CuspidError as error:
            return self.fail(error)
        # The context passed in is good for this call only; `bpy.context` is always the present one.
        self._steps, self._timer = self._guarded(bpy.context), None
        self._has_begun = True
        Job.running, Job.status, Job._stop_for = self, (0.0, "Starting"), None
        self._redrawn_at, self._shown = time.perf_counter(), Job.status
        deadline, outcome = time.perf_counter() + (self.wait_s if self.is_interactive else math.inf), {"PASS_THROUGH"}
        try:
            while time.perf_counter() < deadline and (outcome := self._take_turn()) == {"PASS_THROUGH"}:
                between_turns()
        except BaseException:
            self.cancel(context)
            raise
        if outcome != {"PASS_THROUGH"}:
            self.cancel(context)
            return outcome
        self._timer = context.window_manager.event_timer_add(TURN_EVERY_S, window=context.window)
        context.window_manager.modal_handler_add(self)
        redraw()
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC" and event.value == "PRESS":
            Job.stop(Cancelled(f"{self.bl_label} was cancelled."))
        elif event.type != "TIMER":
            return {"PASS_THROUGH"}
        outcome = {"CANCELLED"}
        try:
            outcome = self._take_turn()
        finally:
            if outcome != {"PASS_THROUGH"}:
                self.cancel(context)
        return outcome

    def cancel(self, context: bpy.types.Context) -> None:
        """Ends the job however it went. Blender also calls this, when the window closes or another file is opened."""
        if not self._has_begun:  # only its dialog was dismissed, and another job may be running
            return
        Job.running = None
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
        self._steps.close()
        redraw()

    @staticmethod
    def stop(reason: CuspidError) -> None:
        if Job.running and not Job._stop_for:
            Job._stop_for = reason
            Job.running._steps.close()

    def _take_turn(self) -> set[str]:
        """Work until there is something to wait for, or the window is due a redraw."""
        if Job._stop_for:
            return self.fail(Job._stop_for)
        deadline = time.perf_counter() + SLICE_S
        try:
            for status in self._steps:
                Job.status = status or Job.status
                if status is None or time.perf_counter() > deadline:
                    if deadline > self._redrawn_at + REDRAW_S and Job.status != self._shown:
                        self._redrawn_at, self._shown = deadline, Job.status
                        redraw()
                    return {"PASS_THROUGH"}
        except CuspidError as error:
            return self.fail(error)
        return {"FINISHED"}

    @property
    def changes_scene(self) -> bool:
        """One that does not, such as a long render, leaves the user free to edit and undo meanwhile."""
        return "UNDO" in type(self).bl_options

    def _guarded(self, context: bpy.types.Context) -> Steps[None]:
        scene, changes_scene = context.scene, self.changes_scene
        try:
            with (
                records.restored_on_failure(scene) if changes_scene else nullcontext(),
                closing(self.steps(context)) as steps,
            ):
                for status in steps:
                    yield status
                    if changes_scene and (context.scene != scene or context.mode != "OBJECT"):
                        raise BadInput(f"The scene or the mode changed during {self.bl_label}. Try again.")
        except ReferenceError as error:
            raise BadInput(f"An object was deleted during {self.bl_label}. Try again.") from error


class CUSPID_OT_cancel(bpy.types.Operator):
    """Stop the running job and leave the scene as it was"""

    bl_idname = "cuspid.cancel"
    bl_label = "Cancel"

    def execute(self, context: bpy.types.Context) -> set[str]:
        Job.stop(Cancelled("The job was cancelled."))
        return {"FINISHED"}


def _require_free(scene: bpy.types.Scene) -> None:
    """Not in `poll`: a button that is greyed out under the pointer stays so until the pointer leaves it."""
    if Job.running:
        raise BadInput(f"{Job.running.bl_label} is still running. Wait for it, or press Esc.")
    records.require_known_format(scene)
    Action.teeth_at_fault = []


def as_field(option: Option) -> str:
    """The option as the panels and the file browser have it."""
    if option.name == "numbers":
        return "the option Number as " + "; ".join(f"'{name}={tooth}'" for name, tooth in option.value.items())
    if option.name == "confirm":
        return "the Confirm button in the Scan panel"
    chosen = bpy.context.scene.cuspid
    groups = chosen, chosen.setup, chosen.limits
    field = next(filter(None, (group.bl_rna.properties.get(option.name) for group in groups)), None)
    label = f"the option {field.name if field else option.name.capitalize()}"
    if option.name == "facing":
        return f"{label}, in the Tooth panel"
    return label if option.value is None else f"{label} set to {str(option.value).capitalize()}"


def between_turns() -> None:
    """Where, with a window, the user would have Blender to themselves."""
    time.sleep(0.001)


def redraw(viewport: bool = False) -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "PREFERENCES":
                area.tag_redraw()
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI" or (viewport and region.type == "WINDOW"):
                    region.tag_redraw()


@bpy.app.handlers.persistent
def _before_scene_is_replaced(*arguments: object) -> None:
    """Undoing and loading free the objects that a job holds, so it must end while they are still there."""
    if Job.running and Job.running.changes_scene:
        Job.stop(Cancelled("The job was stopped, because the scene was undone or replaced. Run it again."))
    Action.teeth_at_fault = []
    for callback in when_scene_is_replaced:
        callback()


CLASSES = (CUSPID_OT_cancel,)
_HANDLERS = (bpy.app.handlers.undo_pre, bpy.app.handlers.redo_pre, bpy.app.handlers.load_pre)


def register() -> None:
    for handlers in _HANDLERS:
        handlers.append(_before_scene_is_replaced)


def unregister() -> None:
    Job.stop(Cancelled("The add-on was disabled."))
    Job.running = None
    for handlers in _HANDLERS:
        handlers.remove(_before_scene_is_replaced)
