"""Gums, Render and Export."""

import bpy
import numpy as np
from bl_ext.user_default.cuspid import job
from bl_ext.user_default.cuspid.delivery import gums

from .common import OUT, go_to, imported, meanwhile, ops, plan, planned, refused, scene, snapshot, tooth


def gum_under(number):
    """The upper gum's nearest point to the tooth's centre, seen from that tooth."""
    gum = bpy.data.objects["Gum upper"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    centre = gum.matrix_world.inverted() @ tooth(number).matrix_world.translation
    return np.array(tooth(number).matrix_world.inverted() @ gum.matrix_world @ gum.closest_point_on_mesh(centre)[1])


def render_settings():
    render = scene().render
    return render.engine, render.filepath, render.resolution_x, scene().camera, scene().world, len(bpy.data.scenes)


def test_gums_follow_the_teeth_and_go_with_their_plan():
    made = planned()
    before = snapshot()
    assert ops.add_gums() == ops.add_gums() == {"FINISHED"}
    assert [obj.name for obj in gums.added_objects(scene())] == ["Gum upper", "Gum lower"]
    keys = bpy.data.objects["Gum upper"].data.shape_keys.key_blocks
    for stage in range(1, made.stages + 1):
        go_to(stage)
        assert [key.name for key in keys[1:] if key.value] == [f"Stage {stage}"]
    at_end = gum_under(12)
    go_to(0)
    assert np.linalg.norm(at_end) < 3 and abs(np.linalg.norm(gum_under(12)) - np.linalg.norm(at_end)) < 0.2
    ops.remove_gums()
    assert snapshot() == before
    ops.add_gums()
    ops.plan()
    assert not gums.added_objects(scene())


def test_render_leaves_the_scene_alone_and_its_studio_scene_can_be_planned_in():
    imported()
    scene().cuspid.limits.horizontal_mm, tooth(15).cuspid.lock = 0.2, True
    ops.plan()
    made = plan()
    chosen = scene().cuspid_video
    chosen.view, chosen.height, chosen.seconds = "sheet", 90, 0.1
    before = snapshot(), render_settings()
    assert ops.render_video(filepath=str(OUT / "video")) == {"FINISHED"}
    assert b"avc1" in (OUT / "video.mp4").read_bytes()
    ops.render_video(filepath=str(OUT / "studio.blend"))
    assert (snapshot(), render_settings()) == before

    bpy.ops.wm.open_mainfile(filepath=str(OUT / "studio.blend"))
    assert scene().camera and len(gums.added_objects(scene())) == 2
    with refused("file that is open", unchanged=False):
        ops.render_video(filepath=str(OUT / "studio.blend"))
    assert ops.add_gums() == ops.select_teeth() == ops.plan() == {"FINISHED"}
    assert len(scene().timeline_markers) == made.stages + 1


def test_a_cancelled_export_leaves_the_earlier_one():
    planned()
    (folder := OUT / "cancelled").mkdir()
    (folder / "notes.txt").write_text("earlier")
    with meanwhile(ops.cancel):
        assert ops.export_plan(directory=str(folder)) == {"CANCELLED"}
    assert [file.name for file in folder.iterdir()] == ["notes.txt"] and not job.Job.running
    with refused("No folder was chosen"):
        ops.export_plan(directory="")
