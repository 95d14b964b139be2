"""Adding a crown and shaping it."""

import bpy
import numpy as np
from bl_ext.user_default.cuspid.scene import crowns, meshes, objects, reading

from cuspid_shared.plan.pontic import pontics_of
from cuspid_shared.wire.client import finish

from .common import OUT, SAME_MM, go_to, imported, moved, ops, plan, planned, points, refused, scene, tooth


def crown():
    return objects.crowns(scene())[14]


def vertices():
    return meshes.vertices_of(meshes.as_seen(crown()))


def assert_crown_plays():
    (pontic,) = pontics_of(plan())
    for stage in np.flatnonzero(pontic.visible):
        go_to(stage)
        expected = moved(pontic.shown(plan())[stage], pontic.mesh.vertices[:40] * pontic.scales[stage])
        np.testing.assert_allclose(points(crown()), expected, rtol=0, atol=SAME_MM)
    assert pontic.visible[-1]


def test_a_crown_is_an_animated_object_in_its_gap():
    planned()
    ops.add_crown(tooth=14)
    assert crown()["cuspid_fdi"] == 14 and len(crown().data.vertices) >= 10_000 and crown().animation_data.action
    assert (crown().location - (tooth(13).location + tooth(15).location) / 2).length < 2.5
    assert_crown_plays()
    with refused("no gap for tooth 11"):
        ops.add_crown(tooth=11)
    with refused("99 is not an FDI"):
        ops.add_crown(tooth=99)
    objects.remove(crown())
    ops.show_plan()
    assert not objects.crowns(scene()) and not finish(reading.read_planned_case(scene())).plan.pontics


def test_a_crown_from_before_the_plan_joins_it_and_keeps_a_shape_made_by_hand():
    imported()
    ops.add_crown(tooth=14)
    fitted = vertices()
    crown().cuspid_shape.code[0] += 2
    crown().cuspid_shape.size_mm[2] = 6
    shaped = vertices()
    assert abs(np.ptp(shaped[:, 2]) - 6) < 0.01 and np.abs(shaped - fitted).max() > 0.1
    ops.plan()
    np.testing.assert_allclose(vertices(), shaped, atol=SAME_MM)
    assert_crown_plays()

    ops.vary_crown()
    varied = vertices()
    assert np.abs(varied - shaped).max() > 0.1
    ops.show_plan()
    assert np.array_equal(vertices(), varied)
    with refused("Seat Again"):
        ops.export_plan(directory=str(OUT / "unseated"))
    ops.seat_crown()
    np.testing.assert_allclose(vertices(), varied, atol=SAME_MM)
    assert_crown_plays()


def test_a_crown_is_made_like_a_tooth_blended_and_morphed():
    imported()
    ops.add_crown(tooth=14)
    fitted = vertices()
    ops.morph_crown()
    crown().cuspid_shape.other = tooth(15)
    ops.crown_like()
    alike = vertices()
    assert np.abs(alike - fitted).max() > 0.1
    crown().cuspid_shape.blend = 0
    np.testing.assert_allclose(vertices(), fitted, atol=SAME_MM)
    crown().cuspid_shape.blend = 1
    scene().frame_set(scene().frame_start)
    np.testing.assert_allclose(vertices(), fitted, atol=SAME_MM)
    scene().frame_set(scene().frame_end)
    np.testing.assert_allclose(vertices(), alike, atol=SAME_MM)


def test_a_crown_for_an_extracted_tooth_needs_its_gap_kept():
    imported(target=False)
    tooth(21).cuspid.extract = True
    ops.plan()
    with refused("closes the gap of tooth 21.*Keep Gap"):
        ops.add_crown(tooth=21)
    tooth(21).cuspid.keep_gap = True
    ops.plan()
    ops.add_crown(tooth=21)
    assert plan().pontics[0]["visible"][-1]


def test_a_saved_crown_can_be_shaped_later():
    imported()
    ops.add_crown(tooth=14)
    shape, saved = crowns.shape_of(crown()), vertices()
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "crown.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "crown.blend"))
    crown().cuspid_shape.code[1] = shape["code"][1] + 2
    assert np.abs(vertices() - saved).max() > 0.05
    crown().cuspid_shape.code[1] = shape["code"][1]
    np.testing.assert_allclose(vertices(), saved, atol=SAME_MM)
