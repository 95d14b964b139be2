"""Teeth that the user brings, with whatever parents, scale, origins and units."""

import bpy
import numpy as np
from bl_ext.user_default.cuspid.scene import objects
from mathutils import Euler, Matrix

from .common import (
    CASE,
    assert_same_motion,
    assert_scene_plays,
    ops,
    plan,
    planned,
    refused,
    scene,
    tooth,
)

ASKEW = Matrix.LocRotScale((3, -2, 1), Euler((0.3, 2.9, -1.2)), (0.01, 0.01, 0.01))


def own_teeth(scale=1.0):
    """Through Blender's own importer, so that each is named like '11' and has its origin at the world's."""
    for file in sorted((CASE / "initial").iterdir()):
        bpy.ops.wm.stl_import(filepath=str(file), global_scale=scale)
    bpy.ops.object.select_all(action="SELECT")
    scene().cuspid.method = "optimize"
    return list(scene().objects)


def reference():
    made = planned()
    bpy.ops.wm.read_homefile(use_empty=True)
    return made


def parent_all(children, matrix):
    scene().collection.objects.link(parent := bpy.data.objects.new("Jaw", None))
    for child in children:
        child.parent = parent
    parent.matrix_world = matrix
    bpy.context.view_layer.update()
    return parent


def test_objects_in_metres_with_odd_transforms_get_the_same_plan():
    expected, teeth = reference(), own_teeth(0.001)
    parent = parent_all(teeth[:6], Matrix())
    for index, obj in enumerate(teeth):  # the same teeth in the world, each in coordinates of its own
        scale = [(2, 2, 2), (1, 3, 0.5), (-1, 1, 1)][index % 3]
        local = Matrix.LocRotScale((0.1 * index, 0.02, 0), Euler((index, 1, 2)), scale)
        obj.data.transform(local.inverted() @ obj.matrix_world)
        if local.is_negative:
            obj.data.flip_normals()
        obj.matrix_basis = local
    parent.matrix_basis = Matrix.LocRotScale((0, 0.1, 0), Euler((1, 0, 0)), (1, 2, 3))
    for obj in teeth[:6]:
        obj.matrix_parent_inverse = parent.matrix_basis.inverted()
    teeth[7].delta_location.x, teeth[7].location.x = 0.5, teeth[7].location.x - 0.5
    before = [[vertex.co.copy() for vertex in obj.data.vertices[:9]] for obj in teeth]
    ops.import_target(directory=str(CASE / "target"))
    ops.plan()
    assert plan().mm_per_input_unit == 1000
    assert_same_motion(plan(), expected, 0.01)
    assert_scene_plays(plan(), np.diag([0.001, 0.001, 0.001, 1]))
    assert before == [[vertex.co for vertex in obj.data.vertices[:9]] for obj in teeth]


def test_an_unusual_scene_unit_is_taken_at_its_word():
    scene().unit_settings.scale_length = 0.1
    own_teeth(0.01)
    ops.edit_target()
    tooth(12).cuspid_movement.buccal_mm = 0.45
    ops.plan()
    assert plan().stages == 2
    assert_scene_plays(plan(), np.diag([0.01, 0.01, 0.01, 1]))


def test_an_import_has_true_size_in_the_scenes_units():
    scene().unit_settings.scale_length = 0.01
    made = planned()
    assert 0.5 < max(tooth(11).dimensions) < 1.5
    assert_scene_plays(made, np.diag([0.1, 0.1, 0.1, 1]))


def test_unselected_objects_are_obstacles_and_strays_are_left_alone():
    own_teeth()
    bpy.ops.mesh.primitive_cube_add()
    bpy.data.objects["12"].select_set(True)
    ops.edit_target()
    assert len(objects.teeth(scene())) == len(scene().objects) - 1
    assert [number for number, obj in objects.teeth(scene()).items() if not obj.cuspid.lock] == [12]
    tooth(12).cuspid_movement.mesial_mm = 3
    with refused("teeth 11 and 12"):
        ops.plan()
    ops.select_teeth()
    ops.lock_teeth(lock=False)
    assert not any(obj.cuspid.lock for obj in scene().objects)


def test_hidden_objects_join_as_obstacles_but_spare_copies_do_not():
    teeth = own_teeth()
    scene().collection.objects.link(spare := bpy.data.objects["12"].copy())
    for obj in (spare, bpy.data.objects["41"]):
        obj.hide_viewport = True
    bpy.data.objects["21"].select_set(False)
    with refused("Cannot read"):
        ops.import_target(directory=str(CASE / "nowhere"))
    bpy.data.objects["21"].select_set(True)  # a failed attempt has locked nothing
    ops.import_target(directory=str(CASE / "target"))
    ops.plan()
    assert len(plan().poses) == len(teeth) and plan().settings.lock == (41,) and objects.is_unclaimed(spare)


def test_moving_the_whole_case_keeps_its_plan_and_its_hashes():
    first = planned()
    parent_all(scene().objects[:], ASKEW)  # while the treatment is shown
    ops.plan()
    assert plan().meshes == first.meshes
    assert_same_motion(plan(), first)
    assert_scene_plays(plan(), np.array(ASKEW))


def test_a_stretched_parent_does_not_shear_the_teeth():
    first = planned()
    ops.edit_start()
    stretch = Matrix.Diagonal((1, 2, 3, 1))
    parent_all([child := tooth(12)], stretch)
    child.matrix_basis = stretch.inverted() @ child.matrix_basis
    ops.plan()
    assert_same_motion(plan(), first)
    assert_scene_plays(plan())


def test_moved_origins_and_applied_transforms_change_nothing():
    first = planned()
    ops.edit_start()
    bpy.ops.transform.resize(value=(0.1, 0.1, 0.1), center_override=(0, 0, 0))
    bpy.ops.object.transform_apply()
    ops.plan()
    assert plan().meshes == first.meshes
    ops.edit_target()
    bpy.ops.object.origin_set(type="ORIGIN_CENTER_OF_VOLUME")
    ops.plan()
    assert_same_motion(plan(), first)
    assert_scene_plays(plan(), np.diag([0.1, 0.1, 0.1, 1]))


def test_a_tooth_that_turns_past_a_half_turn_does_not_swing_round():
    first = planned()
    ops.edit_start()
    axis = first.frames[12][:3, 2]
    obj, half_turn = tooth(12), Matrix.Rotation(np.radians(184), 4, axis.tolist())
    for turn in (half_turn, half_turn.inverted()):  # one of the two crosses 180° on the way
        obj.data.transform(turn.inverted() @ obj.matrix_basis.to_3x3().to_4x4())
        obj.matrix_basis = Matrix.Translation(obj.location) @ turn
        ops.plan()
        quaternions = []
        for frame in range(scene().frame_start, scene().frame_end + 1):
            scene().frame_set(frame)
            quaternions.append(obj.rotation_quaternion.copy())
        assert np.linalg.norm(np.diff(quaternions, axis=0), axis=1).max() < 0.01
        ops.edit_start()
