"""What leaves Blender. These are played by tests that go on to examine the files from outside."""

import json

import bpy
from bl_ext.user_default.cuspid import backend

from cuspid_shared.wire.client import finish

from .common import OUT, go_to, meanwhile, ops, plan, planned, points, scene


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


def start_backend():
    (OUT / "port").write_text(str(finish(backend.start().listening()).port))
