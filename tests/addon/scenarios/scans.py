"""Raw scans: their teeth found, corrected, kept and planned. The jaws are simulated, with y up."""

from unittest import mock

import bpy
import numpy as np
from bl_ext.user_default.cuspid.operators import mouse
from bl_ext.user_default.cuspid.scans import stored
from bl_ext.user_default.cuspid.scene import meshes, objects, outdated, records
from bl_ext.user_default.cuspid.ui import scan_panel
from mathutils import Vector

from cuspid_shared.doubts import UNSURE_COLOUR, colour_of

from .common import CASE, OUT, moved, ops, panel_text, plan, refused, scene, snapshot, tooth


def scan():
    return stored.scans_of(scene())["upper"]


def numbers():
    return list(objects.teeth(scene()))


def imported(name="upper.stl"):
    assert ops.import_case(directory=str(CASE / "scans"), filename=name) == {"FINISHED"}
    return numbers()


def vertices(number):
    bpy.context.view_layer.update()
    return moved(np.array(tooth(number).matrix_world), meshes.vertices_of(tooth(number).data))


def nearest(number, point):
    return (own := vertices(number))[np.linalg.norm(own - point, axis=1).argmin()]


def top(number):
    return nearest(number, vertices(number).mean(0) - (0, 4, 0))


def area(obj):
    return sum(face.area for face in obj.data.polygons)


def stroke(points):
    return [{"name": "", "point": point} for point in points]


def colour(number):
    return tooth(number).active_material.diffuse_color[:3]


def doubt(reasons):
    """As the segmenter would of a poorer scan."""
    unsure = {"unsure": list(reasons), "reasons": {str(number): why for number, why in reasons.items()}}
    stored.store(scene(), "upper", scan().record | unsure, scan().labels)


def test_each_correction_changes_its_own_teeth_only():
    found = imported()
    assert found == [*range(11, 18), *range(21, 28)]
    np.testing.assert_allclose([colour(it) for it in found], [colour_of(it, it in scan().doubts) for it in found])
    areas, whole = {it: area(tooth(it)) for it in found}, sum(map(area, scan().parts.values()))
    far, mesh, tooth(26).cuspid.delay = tooth(26), tooth(26).data, 3

    def assert_mended(*teeth):
        assert numbers() == found == scan().labels and all(tooth(it).name == f"Tooth {it}" for it in found)
        assert all(abs(area(tooth(it)) / areas[it] - 1) < 0.1 for it in teeth)
        assert abs(sum(map(area, scan().parts.values())) / whole - 1) < 0.005

    ops.remove_tooth(point=(point := top(14)))
    assert 14 not in numbers() and abs(sum(map(area, scan().parts.values())) / whole - 1) < 0.005
    with refused("That is gum"):
        ops.remove_tooth(point=point)
    with refused("not on a scan"):
        ops.add_tooth(point=(500, 0, 0))
    ops.add_tooth(point=point)
    assert_mended(14)

    between = nearest(15, vertices(14).mean(0))
    ops.merge_teeth(point=top(14), other_point=top(15))
    assert len(numbers()) == len(found) - 1 and all(tooth(it).name == f"Tooth {it}" for it in numbers())
    ops.split_tooth(point=between)
    assert_mended(14, 15)

    ops.renumber_tooth(point=top(25), number=26)
    assert tooth(27) == far and 25 not in numbers() and far.name == "Tooth 27"
    ops.renumber_tooth(tooth=26, number=25)
    assert_mended()

    own = vertices(11)
    margin = own[own[:, 2] > own[:, 2].mean()]
    margin = margin[margin[:, 1].argmax()]
    ops.brush_margin(stroke=stroke([margin]), radius_mm=2, erase=True)
    assert areas[11] - 10 < (bitten := area(tooth(11))) < areas[11] - 2
    ops.segment_again()
    assert area(tooth(11)) == bitten
    ops.redraw_margin(stroke=stroke(own[np.linalg.norm(own - margin - (x, 2, 0), axis=1).argmin()] for x in (-4, 0, 4)))
    assert area(tooth(11)) > bitten + 1
    ops.brush_margin(stroke=stroke([top(11), margin]), radius_mm=2)
    assert area(tooth(11)) > areas[11]
    assert (tooth(26), far.data, far.cuspid.delay) == (far, mesh, 3)


def test_corrections_survive_undoing_and_reopening():
    imported()
    bpy.ops.ed.undo_push()
    ops.remove_tooth("EXEC_DEFAULT", True, point=(point := top(17)))
    ops.remove_tooth("EXEC_DEFAULT", True, tooth=27)
    bpy.ops.ed.undo()
    assert 27 in numbers() and 17 not in numbers() and sorted(scan().labels) == numbers()
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "scan.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "scan.blend"))
    stored._surfaces.clear()
    ops.segment_again()
    assert 17 not in numbers()
    ops.add_tooth(point=point)
    assert 17 in numbers()
    ops.import_case(directory=str(CASE / "initial"))
    assert not stored.scans_of(scene()) and not any(mesh.name.startswith("Scan") for mesh in bpy.data.meshes)


def test_what_the_user_did_to_the_objects_is_kept_or_refused():
    found = imported()
    own, place = tooth(11), vertices(11).mean(0)
    own.location.z += 5
    ops.edit_target()
    tooth(11).location.x += 1
    ops.edit_start()
    motion, before = records.ToothRecord(own).motion, area(own)
    ops.brush_margin(stroke=stroke([top(11)]), tooth=11, radius_mm=1, erase=True)
    assert tooth(11) == own and area(own) < before - 1 and np.array_equal(records.ToothRecord(own).motion, motion)
    np.testing.assert_allclose(vertices(11).mean(0), place + np.array([0, 0, 5]), atol=0.3)

    objects.remove(tooth(24))
    with refused("has tooth 24, which was deleted.*Restore Deleted"):
        ops.plan()
    ops.restore_deleted()
    assert numbers() == found

    tooth(17)[records.NUMBER] = 48
    with refused("upper scan cannot hold tooth 48"):
        ops.segment_again()
    tooth(48)[records.NUMBER] = 18
    ops.segment_again()
    assert 18 in numbers() and sorted(scan().labels) == numbers()

    tooth(21).data.vertices[5].co.z += 0.5
    with refused("Tooth 21 is not as it was cut"):
        ops.remove_tooth(tooth=21)


def test_a_labelled_scan_is_corrected_too():
    found = imported("labelled.obj")
    ops.remove_tooth(point=(point := top(16)))
    assert 16 not in numbers()
    ops.add_tooth(point=point)
    assert numbers() == found


def test_own_scans_are_hidden_and_a_failure_leaves_them_as_they_were():
    bpy.ops.mesh.primitive_uv_sphere_add(radius=25)
    with refused("No teeth"):
        ops.find_teeth()
    bpy.ops.wm.stl_import(filepath=str(CASE / "scans" / "upper.stl"), global_scale=0.001)
    own = bpy.context.active_object
    own.location = 0.2, 0, 0
    scene().cuspid.setup.close_gaps = "none"
    with refused("Close Gaps"):
        ops.plan()
    assert own.visible_get() and own.select_get() and not own.hide_render
    before = snapshot()[0][own.name], meshes.vertices_of(own.data).tolist()
    ops.find_teeth()
    assert not own.visible_get() and (snapshot()[0][own.name], meshes.vertices_of(own.data).tolist()) == before
    assert len(numbers()) == 14 and abs(vertices(11)[:, 0].mean() - 0.2) < 0.01
    ops.remove_tooth(point=vertices(17)[len(vertices(17)) // 2], tooth=0)
    assert len(numbers()) == 13


def test_the_pointer_finds_the_part_that_is_seen():
    imported()
    region = mock.Mock(x=0, y=0, data=mock.Mock(view_distance=100))
    with (
        mock.patch.object(mouse, "_view_at", return_value=region),
        mock.patch.object(mouse, "region_2d_to_origin_3d", return_value=Vector(top(16)) - Vector((0, 50, 0))),
        mock.patch.object(mouse, "region_2d_to_vector_3d", return_value=Vector((0, 1, 0))),
    ):
        assert mouse._hit(bpy.context, Vector((0, 0)))[1:] == ("upper", 16)
        ops.remove_tooth(tooth=16)
        assert mouse._hit(bpy.context, Vector((0, 0)))[1:] == ("upper", stored.GUM)


def plan_confirm_and_save():
    """From the user's own object. The test outside reads what this writes."""
    bpy.ops.wm.stl_import(filepath=str(CASE / "scans" / "upper.stl"))
    ops.edit_target()
    ops.remove_tooth(tooth=27)
    doubt({12: "margin", 28: "missed"})
    ops.show_tooth(tooth=28)
    ops.edit_start()
    np.testing.assert_allclose(colour(12), UNSURE_COLOUR)
    with mock.patch.object(scan_panel, "paragraph") as said:
        scan_panel.CUSPID_PT_scan.fill(None, mock.MagicMock(), bpy.context)
    assert "The margin is unclear:" in [call.args[1] for call in said.mock_calls]

    ops.edit_target()
    tooth(17).location.y += 0.15
    scene().cuspid.method, tooth(16).cuspid.lock = "optimize", True
    ops.plan()
    assert plan().unsure == [12, 28] and "Look at tooth 12" in panel_text() and colour(12) == colour(11)
    with refused("unsure.*the Confirm button"):
        ops.export_plan(directory=str(OUT / "from scans"))
    ops.confirm_teeth(tooth=12)
    assert plan().unsure == [28]
    ops.confirm_teeth()
    assert not outdated.reason(scene()) and "Look at" not in panel_text()
    ops.export_plan(directory=str(OUT / "from scans"))
    ops.save_case(filepath=str(OUT / "corrected"))

    ops.remove_tooth(tooth=26)
    assert "no longer has tooth 26" in outdated.reason(scene())
    tooth(11).location.z += 1
    ops.save_case(filepath=str(OUT / "moved.cuspid"))
    ops.import_case(directory=str(OUT), filename="moved.cuspid")
    place = vertices(11).mean(0)
    ops.brush_margin(stroke=stroke([top(11)]), erase=True)
    assert 26 not in numbers() and np.abs(vertices(11).mean(0) - place).max() < 0.3

    ops.import_case(directory=str(CASE / "initial"))
    with refused("another patient's"):
        ops.save_case(filepath=str(OUT / "corrected.cuspid"))
