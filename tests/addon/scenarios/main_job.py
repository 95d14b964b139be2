"""Import, plan and play."""

import shutil
from unittest import mock

import bpy
import numpy as np
from bl_ext.user_default.cuspid import backend
from bl_ext.user_default.cuspid.operators import installation, planning
from bl_ext.user_default.cuspid.operators.teeth import total_movement
from bl_ext.user_default.cuspid.scene import meshes, objects
from mathutils import Matrix

from .common import (
    CASE,
    OUT,
    SAME_MM,
    assert_same_motion,
    assert_scene_plays,
    go_to,
    imported,
    ops,
    panel_text,
    plan,
    planned,
    points,
    refused,
    scene,
    snapshot,
    tooth,
)


def test_the_timeline_plays_the_plan():  # with every default
    ops.import_case(directory=str(CASE / "initial"), target_directory=str(CASE / "target"))
    assert len(bpy.context.selected_objects) == len(list((CASE / "initial").iterdir()))
    assert ops.plan() == {"FINISHED"}
    assert plan().valid and plan().stages >= 4
    assert [marker.name for marker in scene().timeline_markers] == [f"Stage {s}" for s in range(plan().stages + 1)]
    assert_scene_plays(plan())


def test_planning_halfway_along_gives_the_same_plan_from_the_same_meshes():
    first = planned()
    before = [vertex.co.copy() for vertex in tooth(12).data.vertices]
    scene().frame_set(scene().frame_end // 2 + 1)
    ops.plan()
    assert plan().meshes == first.meshes
    assert_same_motion(plan(), first, 1e-6)
    assert before == [vertex.co for vertex in tooth(12).data.vertices]


def test_a_shorter_plan_replaces_a_longer_one():
    imported()
    scene().timeline_markers.new("My own", frame=3)
    scene().cuspid.limits.horizontal_mm = 0.05
    ops.plan()
    longer = plan().stages
    scene().cuspid.limits.horizontal_mm = 0.25
    ops.plan()
    assert plan().stages < longer and len(scene().timeline_markers) == plan().stages + 2
    assert tooth(12).animation_data.action.frame_range[1] == scene().frame_end
    assert len(bpy.data.actions) == len(plan().poses)
    assert_scene_plays(plan())


def test_plan_plans_the_whole_case_whatever_is_selected_or_hidden():
    first = planned()
    ops.edit_target()
    objects.select_only([tooth(13)])
    tooth(13).cuspid_movement.rotation_deg = 2
    tooth(12).hide_set(True)
    tooth(41).hide_viewport = True
    ops.plan()
    assert plan().settings.lock == () and not np.allclose(plan().poses[13][-1], np.eye(4), atol=0.01)
    for number in (12, 21, 41):
        np.testing.assert_allclose(plan().poses[number][-1], first.poses[number][-1], atol=SAME_MM)
    bpy.ops.object.select_all(action="DESELECT")
    assert ops.plan() == ops.auto_setup(discard=True) == {"FINISHED"}
    assert np.abs(total_movement(scene(), tooth(12))).max() > 0.5


def test_planning_only_the_selection_is_a_choice_of_its_own():
    imported()
    tooth(21).select_set(False)
    ops.plan_selected()
    assert np.allclose(plan().poses[21], np.eye(4)) and not np.allclose(plan().poses[12], np.eye(4))
    ops.select_teeth()
    assert "Checked" in panel_text() and "Only the selection was planned" in panel_text()
    ops.plan()
    assert not np.allclose(plan().poses[21], np.eye(4)) and "selection" not in panel_text()


def test_a_target_is_made_by_hand_or_imported_later():
    from_folder = planned()
    ops.clear_target()
    ops.edit_target()
    tooth(12).matrix_world = Matrix(from_folder.poses[12][-1].tolist()) @ tooth(12).matrix_world
    ops.plan()
    assert np.allclose(plan().poses[21], np.eye(4))
    np.testing.assert_allclose(plan().poses[12][-1], from_folder.poses[12][-1], atol=SAME_MM)
    ops.import_target(directory=str(CASE / "target"))
    ops.plan()
    assert_same_motion(plan(), from_folder)


def test_editing_the_start_leaves_the_target_where_it_was():
    first = planned()
    go_to(first.stages)
    end = points(tooth(12))
    ops.edit_start()
    tooth(12).matrix_world = Matrix.Translation(0.4 * first.frames[12][:3, 1]) @ tooth(12).matrix_world
    bpy.context.view_layer.update()
    start = points(tooth(12))
    with refused("The start has changed"):
        ops.show_plan()
    ops.plan()
    np.testing.assert_allclose(points(tooth(12)), start, atol=SAME_MM)
    go_to(plan().stages)
    np.testing.assert_allclose(points(tooth(12)), end, atol=SAME_MM)


def test_a_move_while_the_treatment_is_shown_is_noticed_and_changes_nothing():
    first = planned()
    scene().frame_set(9)
    tooth(12).location.x += 1
    assert [n for n, obj in objects.teeth(scene()).items() if planning.moved_in_vain(scene(), obj)] == [12]
    ops.plan()
    assert_same_motion(plan(), first, 1e-6)


def test_a_tooth_that_is_moved_at_the_last_stage_ends_there():
    first = planned()
    go_to(first.stages)
    objects.select_only([obj := tooth(21)])
    obj.matrix_basis = Matrix.Translation(0.2 * first.frames[21][:3, 1]) @ obj.matrix_basis
    end = points(obj)
    ops.plan()
    go_to(plan().stages)
    np.testing.assert_allclose(points(obj), end, atol=SAME_MM)
    np.testing.assert_allclose(plan().poses[12][-1], first.poses[12][-1], atol=SAME_MM)


def test_each_action_is_one_undo_step():
    imported()
    bpy.ops.ed.undo_push()
    before = snapshot()
    ops.plan("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert snapshot() == before
    bpy.ops.ed.redo()
    assert_scene_plays(plan())


def test_importing_again_replaces_the_case():
    planned()
    imported(target=False)
    assert sorted(obj.name for obj in bpy.data.objects) == sorted(f"Tooth {n}" for n in objects.teeth(scene()))
    assert plan() is None and not scene().timeline_markers and not bpy.data.actions


def test_clicking_one_tooths_file_imports_its_folder():
    ops.import_case(directory=str(CASE / "initial"), filename="12.stl")
    assert len(scene().objects) == len(list((CASE / "initial").iterdir()))


def test_the_second_jaw_joins_the_first():
    for jaw, quadrants in (("upper", "12"), ("lower", "34")):
        shutil.copytree(CASE / "initial", OUT / jaw, ignore=shutil.ignore_patterns(f"[!{quadrants}]*"))
        ops.import_case(directory=str(OUT / jaw))
    assert len(bpy.context.selected_objects) == len(list((CASE / "initial").iterdir()))


def test_integers_reach_blender_as_c_ints():
    with mock.patch.object(np, "int32", np.dtype("l").type):  # as on Windows
        bpy.ops.mesh.primitive_ico_sphere_add()
        assert meshes.faces_of(bpy.context.object.data).data.format == "i"


def test_a_disabled_button_says_why():
    for operator, reason in ((ops.plan, "Import a case"), (ops.show_plan, "Press Plan first")):
        with refused(reason):
            operator()
    imported()
    bpy.ops.object.select_all(action="DESELECT")
    with refused("Select the teeth to move"):
        ops.plan_selected()


def test_the_preferences_diagnose_the_backend():
    ops.check_backend()
    assert {"Version", "Device", "Crown model"} <= {label for label, _, is_well in installation.findings if is_well}
    assert backend.process.is_running
