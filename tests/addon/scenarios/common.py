"""What the scenarios share. They run inside Blender, where there is no pytest."""

import os
import re
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import bpy
import numpy as np
from bl_ext.user_default.cuspid import job, widgets
from bl_ext.user_default.cuspid.scene import objects, records, treatment
from bl_ext.user_default.cuspid.ui import main_panel

CASE, OUT = Path(os.environ["SCENARIO_CASE"]), Path(os.environ["SCENARIO_OUT"])
ops = bpy.ops.cuspid
SAME_MM = 0.002


def scene():
    return bpy.context.scene


def tooth(number):
    return objects.teeth(scene())[number]


def plan():
    return treatment.stored_plan(scene())


def imported(target=True):
    target_directory = str(CASE / "target") if target else ""
    assert ops.import_case(directory=str(CASE / "initial"), target_directory=target_directory) == {"FINISHED"}
    scene().cuspid.method = "optimize"  # the default method has a scenario of its own


def planned():
    imported()
    assert ops.plan() == {"FINISHED"}
    return plan()


def panel_text():
    """What the main panel says. There is no window, so its layout is a stand-in."""
    layout = mock.MagicMock()

    def say(_layout, text, *icon):
        layout.label(text=text)

    with mock.patch.object(widgets, "paragraph", say), mock.patch.object(main_panel, "paragraph", say):
        main_panel.CUSPID_PT_main.fill(None, layout, bpy.context)
    return " ".join(call.kwargs["text"] for call in layout.mock_calls if "text" in call.kwargs)


def go_to(stage):
    scene().frame_set(scene().timeline_markers[f"Stage {stage}"].frame)


def points(obj):
    """Some of the object's vertices in the world, as Blender evaluates them."""
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices[:40]])


def moved(matrix, vertices):
    return vertices @ matrix[:3, :3].T + matrix[:3, 3]


def assert_scene_plays(made, placement=None):
    """At each stage's marker, every tooth is where the plan has it. `placement` takes the plan to the world."""
    to_case = np.eye(4) if placement is None else np.linalg.inv(placement)
    go_to(0)
    starts = {number: moved(to_case, points(tooth(number))) for number in made.poses}
    for stage in range(made.stages + 1):
        go_to(stage)
        for number, start in starts.items():
            if made.present(number)[stage]:
                now = moved(to_case, points(tooth(number)))
                np.testing.assert_allclose(now, moved(made.shown(number)[stage], start), rtol=0, atol=SAME_MM)


def assert_same_motion(made, other, tolerance=SAME_MM):
    assert made.stages == other.stages
    for number, frame in other.frames.items():
        np.testing.assert_allclose(made.poses[number] @ frame, other.poses[number] @ frame, rtol=0, atol=tolerance)


def snapshot():
    bpy.context.view_layer.update()
    holders = [scene(), *scene().objects]
    return (
        {obj.name: np.array(obj.matrix_world).tolist() for obj in scene().objects},
        [
            {key: it[key].to_dict() if hasattr(it[key], "to_dict") else it[key] for key in _own_keys(it)}
            for it in holders
        ],
        [marker.name for marker in scene().timeline_markers],
        (len(bpy.data.meshes), len(bpy.data.actions), scene().frame_end, scene().unit_settings.scale_length),
    )


def _own_keys(holder):
    return [key for key in (records.CASE, records.NUMBER, records.TOOTH, records.CROWN, records.GUM) if key in holder]


@contextmanager
def refused(pattern, unchanged=True):
    """The operator fails with this message, and leaves the scene as it was."""
    before = snapshot()
    try:
        yield
    except RuntimeError as error:
        assert re.search(pattern, str(error)) and "Traceback" not in str(error), error
    else:
        raise AssertionError(f"nothing was refused; expected '{pattern}'")
    if unchanged:
        np.testing.assert_equal(snapshot(), before)
    assert not job.Job.running


def meanwhile(action):
    """Has the user do something once the job's request is with the backend."""
    waiting = [action]

    def between_turns():
        if waiting and job.Job.status[1] not in ("Starting", "Starting the backend", "Reading the teeth"):
            waiting.pop()()

    return mock.patch.object(job, "between_turns", between_turns)
