"""An edit outdates the plan at once, with no timer or handler to notice it, and taking it back restores the plan."""

import json
from contextlib import contextmanager

import bpy
from bl_ext.user_default.cuspid.scene import objects

from .common import OUT, go_to, imported, meanwhile, ops, panel_text, plan, planned, refused, scene, tooth


def assert_outdated(cause):
    said = panel_text()
    assert "Checked" not in said and "outdated" in said and cause in said, said
    for leave in (
        lambda: ops.export_plan(directory=str(OUT / "outdated")),
        lambda: ops.render_video(filepath=str(OUT / "outdated" / "video.mp4")),
        ops.add_gums,
    ):
        with refused(f"outdated.*{cause}"):
            leave()
    assert not (OUT / "outdated").exists()


def assert_current():
    assert "Checked" in (said := panel_text()) and "outdated" not in said, said


@contextmanager
def changed(holder, name, value):
    assert_current()
    earlier = getattr(holder, name)
    setattr(holder, name, value)
    yield
    setattr(holder, name, earlier)
    assert_current()


def nudged(vector):
    return changed(vector, "x", vector.x + 0.05)


@contextmanager
def dented(obj):
    earlier = obj.data.vertices[7].co.copy()
    obj.data.vertices[7].co.x += 0.05
    yield
    obj.data.vertices[7].co = earlier
    assert_current()


def test_moving_a_tooth_in_any_mode():
    planned()
    for show, cause in ((ops.edit_target, "target of"), (ops.edit_start, "start of"), (ops.show_plan, "off its path")):
        show()
        with nudged(tooth(13).location):
            assert_outdated(cause)
    for vector in (tooth(13).scale, tooth(13).delta_location):
        with nudged(vector):
            assert_outdated("off its path")
    tooth(13).keyframe_insert("delta_location")
    assert_outdated("off its path")
    ops.show_plan()
    assert_current()
    go_to(2)
    tooth(13).location.x += 0.1
    tooth(13).keyframe_insert("location")
    go_to(0)
    assert_outdated("off its path")
    ops.show_plan()
    assert_current()


def test_a_changed_target_stays_outdated_through_other_buttons_undo_and_saving():
    planned()
    bpy.ops.ed.undo_push()
    ops.edit_target()
    tooth(13).cuspid_movement.rotation_deg = 2
    ops.show_plan()
    bpy.ops.ed.undo_push()
    assert_outdated("target of tooth 13")
    bpy.ops.ed.undo()
    assert_current()
    bpy.ops.ed.redo()
    assert_outdated("target of tooth 13")
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "edited.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(OUT / "edited.blend"))
    assert_outdated("target of tooth 13")
    ops.plan()
    assert_current()
    ops.clear_target()
    assert_outdated("target of")


def test_every_setting():
    planned()
    chosen, own = scene().cuspid, tooth(12).cuspid
    no_part_of_it = {"alternatives", "notation", "show_numbers", "show_contacts", "ghost", "extract_stage", "keep_gap"}
    no_part_of_it |= {"contact_mm", "clearance_mm", "crown_model"}  # without a crown
    for group in (chosen, chosen.limits, chosen.setup, chosen.attachments, own):
        for name in type(group).__annotations__.keys() - no_part_of_it:
            field, value = group.bl_rna.properties[name], getattr(group, name)
            if field.type == "ENUM":
                other = next(item.identifier for item in field.enum_items if item.identifier != value)
            elif field.type != "POINTER":
                other = "14" if field.type == "STRING" else not value if field.type == "BOOLEAN" else value + 1
            else:
                continue
            with changed(group, name, other):
                assert_outdated("settings have changed")
    with changed(chosen, "notation", "palmer"):
        assert_current()
    go_to(2)
    bpy.context.view_layer.objects.active = tooth(12)
    ops.pin()
    assert_outdated("pins")
    ops.unpin(stage=2)
    assert_current()


def test_editing_renumbering_or_deleting_a_tooth():
    planned()
    with dented(tooth(12)):
        assert_outdated("mesh or the number of tooth 12")
    one, other = tooth(31), tooth(41)
    for numbers, check in (((41, 31), lambda: assert_outdated("teeth 31 and 41")), ((31, 41), assert_current)):
        one["cuspid_fdi"], other["cuspid_fdi"] = numbers
        check()
    bpy.context.view_layer.objects.active = tooth(12)
    bpy.ops.object.mode_set(mode="EDIT")
    assert "Checked" not in panel_text()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_current()
    tooth(13).modifiers.new("Smooth", "SMOOTH")
    assert_outdated("tooth 13")
    tooth(13).hide_viewport = True
    ops.plan()  # with the modifier, although Blender does not run it
    tooth(13).hide_viewport = False
    assert_current()
    objects.remove(tooth(21))
    assert_outdated("no longer has tooth 21")


def test_editing_a_crown():
    planned()
    ops.add_crown(tooth=14)
    crown = objects.crowns(scene())[14]
    for edit in (nudged(crown.location), dented(crown)):
        with edit:
            assert_outdated("Crown 14 is not as")
    scene().cuspid.clearance_mm = 0.3
    assert_outdated("settings for crowns")
    ops.seat_crown()
    assert_current()
    crown["cuspid_fdi"] = 24
    assert_outdated("no crown for tooth 24")


def test_an_attachment_is_an_object_of_its_own_and_deleting_it_takes_it_back():
    imported(target=False)
    ops.edit_target()
    tooth(13).cuspid_movement.rotation_deg = 7
    ops.plan()
    ops.accept_attachment(tooth=13)
    ops.add_gums()
    go_to(2)
    attachment = bpy.data.objects["Attachment 13"]
    assert not any(obj.hide_select for obj in scene().objects)  # or a click would select the tooth behind
    for edit in (nudged(attachment.location), dented(attachment)):
        with edit:
            assert_outdated("Attachment 13 is not as")
    objects.select_only([attachment])
    bpy.ops.object.delete()
    assert_current()
    ops.export_plan(directory=str(folder := OUT / "no attachment"))
    assert [it["accepted"] for it in json.loads((folder / "plan.json").read_bytes())["attachments"]] == [False]
    assert not list(folder.glob("template*"))
    ops.remove_gums()
    assert [it["accepted"] for it in plan().attachments] == [False]


def test_an_edit_during_an_export_stops_it():
    planned()
    with meanwhile(lambda: setattr(tooth(12).cuspid, "lock", True)), refused("outdated"):
        ops.export_plan(directory=str(OUT / "overtaken"))
    assert not list((OUT / "overtaken").glob("*"))
