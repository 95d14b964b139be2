"""What leaves Blender. These are played by tests that go on to examine the files from outside."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.cuspid import backend
from bl_ext.user_default.cuspid.scene import reading

from cuspid_shared.wire.client import finish

from .common import (
    CASE,
    OUT,
    assert_scene_plays,
    go_to,
    meanwhile,
    ops,
    panel_text,
    plan,
    planned,
    points,
    scene,
    tooth,
)


def save_and_export():
    planned()
    ops.add_crown(tooth=14)
    ops.export_plan(directory=str(OUT / "exported"))
    seen = []
    for stage in range(plan().stages + 1):
        go_to(stage)
        seen.append({obj.name: points(obj).tolist() for obj in scene().objects if obj.visible_get()})
    (OUT / "seen.json").write_text(json.dumps(seen))
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "saved.blend"))


def test_another_file_is_opened_during_a_job():
    planned()
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / "other.blend"))
    with meanwhile(lambda: bpy.ops.wm.open_mainfile(filepath=str(OUT / "other.blend"))):
        assert ops.plan() == {"CANCELLED"}
    assert ops.plan() == {"FINISHED"}


def test_a_file_of_the_first_release_opens_and_is_planned_again():
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parents[2] / "released" / "0.1.0" / "case.blend"))
    saved = plan()
    assert_scene_plays(saved)
    assert finish(reading.read_planned_case(scene())).plan.pontics and tooth(21).cuspid.delay == 1
    assert "Checked" in panel_text() and ops.export_plan(directory=str(OUT / "first release")) == {"FINISHED"}
    tooth(21).cuspid.lock = True
    assert "Checked" not in panel_text()
    tooth(21).cuspid.lock = False
    ops.plan()
    assert plan().valid and plan().meshes == saved.meshes and plan().settings.limits.horizontal_mm == 0.2
    assert all(np.allclose(plan().poses[n][-1], saved.poses[n][-1], atol=1e-3) for n in saved.poses)


def start_backend():
    (OUT / "port").write_text(str(finish(backend.start().listening()).port))


def update():
    bpy.ops.extensions.package_install_files(
        filepath=str(OUT / "next.zip"), repo="user_default", enable_on_install=True
    )
    assert sys.modules["cuspid_shared"].NEXT_RELEASE and backend.ADDON in bpy.context.preferences.addons


def open_saved_case_without_target():
    ops.import_case(directory=str(OUT / "no target"))
    ops.plan()
    assert "Checked" in panel_text()
    plan().save(OUT / "set up")


def open_saved_case():
    ops.import_case(directory=str(OUT / "saved"))
    ops.plan()
    plan().save(OUT / "from blender")
    ops.import_case(directory=str(CASE / "initial"))
    assert abs(scene().cuspid.limits.horizontal_mm - 0.25) < 1e-6  # the next patient gets none of its settings
