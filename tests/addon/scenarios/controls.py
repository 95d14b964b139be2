"""Steering the plan from the panel."""

import bpy
import numpy as np
from bl_ext.user_default.cuspid.operators.teeth import total_movement
from bl_ext.user_default.cuspid.scene import edits, objects, treatment
from bl_ext.user_default.cuspid.ui import overlays
from mathutils import Matrix

from cuspid_shared.movements import movement
from cuspid_shared.wire.client import finish

from .common import (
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
    tooth,
)


def test_locks_delays_limits_and_extractions_are_obeyed():
    imported()
    tooth(21).cuspid.lock = True
    tooth(41).cuspid.delay = 2
    tooth(12).cuspid.has_limits, tooth(12).cuspid.limits.rotation_deg = True, 0.8
    tooth(15).cuspid.extract, tooth(15).cuspid.extract_stage = True, 2
    ops.plan()
    first = plan()
    assert np.allclose(first.poses[21], np.eye(4)) and np.allclose(first.poses[41][:3], np.eye(4))
    assert first.stages >= 11 and first.settings.limits_of(12).rotation_deg == 0.8
    assert_scene_plays(first)
    assert tooth(15).hide_viewport and tooth(15).hide_render
    ops.plan()  # with the extracted tooth hidden
    assert_same_motion(plan(), first, 1e-6)
    go_to(1)
    assert not tooth(15).hide_viewport
    go_to(2)
    ops.edit_target()
    assert tooth(15).hide_viewport
    ops.edit_start()
    assert not tooth(15).hide_viewport and not tooth(15).hide_render


def test_a_pinned_pose_is_passed_through():
    first = planned()
    go_to(3)
    bpy.context.view_layer.objects.active = obj = tooth(21)
    obj.matrix_basis = Matrix.Translation(0.3 * first.frames[21][:3, 1]) @ obj.matrix_basis
    ops.pin()
    pinned = points(obj)
    ops.plan()
    go_to(3)
    np.testing.assert_allclose(points(obj), pinned, atol=SAME_MM)
    ops.unpin(stage=3)
    ops.plan()
    assert_same_motion(plan(), first)


def test_a_tooth_is_moved_by_number():
    imported(target=False)
    ops.edit_target()
    tooth(21).cuspid_movement.buccal_mm = 0.4
    tooth(21).cuspid_movement.rotation_deg = -3
    ops.plan()
    frame, wanted = plan().frames[21], [0, 0.4, 0, 0, 0, -3]
    np.testing.assert_allclose(movement(21, frame, plan().poses[21][-1] @ frame), wanted, atol=SAME_MM)
    np.testing.assert_allclose(total_movement(scene(), tooth(21)), wanted, atol=SAME_MM)


def test_with_no_target_the_teeth_are_set_up_and_can_then_be_moved():
    imported(target=False)
    ops.plan()
    automatic = plan()
    assert automatic.valid and np.abs(total_movement(scene(), tooth(12))).max() > 0.5
    assert automatic.analysis["after"].keys() >= {"overjet_mm"}
    ops.auto_setup()
    tooth(21).cuspid_movement.buccal_mm += 0.2
    ops.plan()
    np.testing.assert_allclose(plan().poses[12][-1], automatic.poses[12][-1], atol=SAME_MM)
    assert not np.allclose(plan().poses[21][-1], automatic.poses[21][-1], atol=0.05)


def test_a_target_is_automatic_until_it_is_corrected_and_corrections_are_not_discarded_unasked():
    imported(target=False)
    ops.auto_setup()
    ops.plan()
    assert plan().target == "automatic"
    ops.edit_target()
    tooth(21).cuspid_movement.buccal_mm += 0.2
    for _ in ("before the correction is planned", "and after"):
        with refused("tooth 21 was corrected by hand"):
            ops.auto_setup()
        ops.plan()
        assert plan().target == "given"
    ops.auto_setup(discard=True)
    assert ops.auto_setup() == ops.plan() == {"FINISHED"} and plan().target == "automatic"


def test_the_panel_shows_the_findings_before_and_after_an_edit():
    findings = planned().findings
    ops.edit_target()
    tooth(13).cuspid_movement.rotation_deg = 2
    assert findings and all(finding["text"] in panel_text() for finding in findings)
    ops.plan()
    assert plan().findings and all(finding["text"] in panel_text() for finding in plan().findings)


def test_a_locked_tooth_that_the_target_moves_is_named():
    imported()
    tooth(21).cuspid.lock = True
    ops.plan()
    assert "moves tooth 21, but locked teeth stay" in panel_text()


def test_a_jaw_that_moved_is_asked_about_and_left_out_of_the_teeths_movements():
    imported()
    ops.edit_target()
    for obj in (obj for number, obj in objects.teeth(scene()).items() if number > 30):
        obj.location.x += 20
    with refused("the option Jaw Movement set to Skeletal"):
        ops.plan()
    scene().cuspid.jaw_movement = "skeletal"
    ops.plan()
    assert "Checked" in panel_text() and "superimposed" in panel_text()
    frame = plan().frames[41]
    planned_amounts = movement(41, frame, plan().poses[41][-1] @ frame)
    np.testing.assert_allclose(total_movement(scene(), tooth(41)), planned_amounts, atol=SAME_MM)
    assert np.abs(planned_amounts[:3]).max() < 1


def test_a_tooth_is_told_which_way_it_faces():
    imported(target=False)
    outward = edits.frame_of(tooth(15))[:3, 1]
    tooth(15).cuspid.facing = "lingual"
    ops.edit_target()
    assert edits.frame_of(tooth(15))[:3, 1] @ outward < -0.5
    tooth(12).cuspid_movement.buccal_mm = 0.2
    ops.plan()
    assert plan().settings.facing == {15: "lingual"} and plan().frames[15][:3, 1] @ outward < -0.5


def test_alternatives_can_be_switched_between():
    imported()
    scene().cuspid.method, scene().cuspid.alternatives = "diffusion", 2
    ops.alternatives()
    first, second = treatment.stored_plans(scene())
    assert first.valid and second.valid and not np.array_equal(first.poses[12], second.poses[12])
    ops.show_plan(alternative=1)
    assert plan().to_dict() == second.to_dict()
    assert_scene_plays(second)


def test_the_baseline_is_shown_as_not_valid():
    imported(target=False)
    ops.edit_target()
    tooth(12).cuspid_movement.mesial_mm = 28  # straight through its neighbour
    scene().cuspid.method, scene().cuspid.limits.horizontal_mm = "interpolate", 1
    ops.plan()
    assert not plan().valid


def test_an_accepted_attachment_survives_planning_again():
    imported(target=False)
    ops.edit_target()
    tooth(13).cuspid_movement.rotation_deg = 7
    ops.plan()
    ops.accept_attachment(tooth=13)
    ops.plan()
    assert [(record["tooth"], record["accepted"]) for record in plan().attachments] == [(13, True)]


def test_contacts_are_found_where_the_teeth_stand():
    imported()
    ops.edit_target()
    tooth(21).cuspid_movement.mesial_mm = 1.5
    poses = {number: edits.shown_motion(scene(), obj) for number, obj in objects.teeth(scene()).items()}
    found = finish(overlays.find_contacts(poses))
    deepest = found["depths_mm"].argmax()
    assert found["depths_mm"][deepest] > 0.3 and set(found["teeth"][deepest]) == {11, 21}
    assert np.linalg.norm(found["points"][deepest] - (tooth(11).location + tooth(21).location) / 2) < 4
