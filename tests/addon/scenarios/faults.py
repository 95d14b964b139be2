"""Each fault ends in a message, with the scene as it was, and the next request works."""

import os
import shutil
import signal
import sys
from unittest import mock

import bpy
from bl_ext.user_default.cuspid import backend, job
from bl_ext.user_default.cuspid.backend.process import Process

from cuspid_shared.wire.client import finish

from .common import (
    CASE,
    OUT,
    assert_scene_plays,
    imported,
    meanwhile,
    ops,
    plan,
    planned,
    refused,
    scene,
    snapshot,
    tooth,
)


def test_bad_files_are_named():
    shutil.copytree(CASE / "initial", folder := OUT / "truncated")
    (folder / "12.stl").write_bytes((folder / "12.stl").read_bytes()[:1000])
    with refused(r"12\.stl"):
        ops.import_case(directory=str(folder))
    with refused("Cannot read .*nowhere"):
        ops.import_case(directory=str(OUT / "nowhere"))
    shutil.copy(CASE / "target" / "15.stl", folder / "12.stl")
    planned()
    with refused("(?i)target.*12"):
        ops.import_target(directory=str(folder))


def test_bad_teeth_are_named():
    planned()
    tooth(12).data.vertices[5].co.x = float("nan")
    with refused("Tooth 12 .*NaN"):
        ops.plan()
    tooth(12).data.clear_geometry()
    with refused("Tooth 12 is an empty mesh"):
        ops.plan()
    tooth(12)["cuspid_fdi"] = 11
    with refused("are both tooth 11"):
        ops.plan()


def test_bad_targets_are_named():
    planned()
    ops.edit_target()
    tooth(21).scale.x = 1.2
    with refused("Tooth 21 was scaled"):
        ops.plan()
    tooth(21).scale.x = 1
    tooth(21).cuspid_movement.mesial_mm = 3
    with refused("teeth 11 and 21"):
        ops.plan()


def test_what_keyframes_cannot_overrule_is_named():
    imported()
    tooth(12).constraints.new("LIMIT_LOCATION")
    with refused("Tooth 12 .* has a constraint"):
        ops.plan()
    tooth(12).constraints.clear()
    tooth(12).parent = tooth(11)
    with refused("Tooth 12 .* is a child of Tooth 11"):
        ops.plan()


def test_cancelling_leaves_the_earlier_plan():
    planned()
    scene().cuspid.limits.horizontal_mm = 0.1
    before = snapshot()
    with meanwhile(ops.cancel):
        assert ops.plan() == {"CANCELLED"}
    assert snapshot() == before
    assert ops.plan() == {"FINISHED"}


def test_teeth_are_renamed_moved_or_deleted_during_a_job():
    imported()
    with meanwhile(lambda: setattr(tooth(12), "name", "Renamed")):
        ops.plan()
    assert_scene_plays(plan())
    ops.edit_target()
    with meanwhile(lambda: setattr(tooth(12).cuspid_movement, "buccal_mm", 0)), refused("teeth were moved", False):
        ops.plan()
    with meanwhile(lambda: bpy.data.objects.remove(tooth(21))), refused("tooth 21 came or went", False):
        ops.plan()
    ops.plan()
    assert 21 not in plan().poses


def test_the_scene_is_undone_during_a_job():
    imported()
    bpy.ops.ed.undo_push()
    before = snapshot()
    tooth(12).name = "Renamed"
    bpy.ops.ed.undo_push()
    with meanwhile(bpy.ops.ed.undo):
        assert ops.plan() == {"CANCELLED"}
    assert snapshot() == before
    assert ops.plan() == {"FINISHED"}


def test_a_missing_or_broken_backend_is_named():
    with mock.patch.dict(os.environ, CUSPID_BACKEND=str(OUT / "nothing")), refused("Cannot run .*nothing"):
        imported()
    with mock.patch.dict(os.environ, CUSPID_BACKEND=sys.executable), refused("did not start .*serve"):
        imported()


def test_a_backend_that_dies_or_hangs_is_replaced():
    planned()
    preferences = bpy.context.preferences.addons[backend.ADDON].preferences
    with meanwhile(lambda: os.kill(backend.process.pid, signal.SIGTERM)), refused("stopped during the job"):
        ops.plan()
    if hasattr(signal, "SIGSTOP"):
        frozen, preferences.patience_s = backend.start(), 2
        finish(backend.request("status.hello"))
        os.kill(frozen.pid, signal.SIGSTOP)
        with refused("has not answered for 2 s"):
            ops.plan()
        preferences.property_unset("patience_s")
        assert not frozen.is_running
    assert ops.plan() == {"FINISHED"}


def test_a_connection_file_reaches_a_backend_that_is_running():
    served = Process(backend.command())
    finish(served.listening()).save(file := OUT / "connection.json")
    preferences = bpy.context.preferences.addons[backend.ADDON].preferences
    preferences.connection_file = str(file)
    try:
        with mock.patch.dict(os.environ, CUSPID_BACKEND=""):
            assert finish(backend.request("status.hello"))["pid"] == served.pid
            served.stop()
            with refused("No backend is listening"):
                imported()
    finally:
        preferences.connection_file = ""
        served.stop()


def test_a_file_from_a_later_release_is_not_touched():
    imported()
    scene()["cuspid_case"]["format"] = 2
    with refused("saved by a later Cuspid"):
        ops.plan()


def test_a_failure_marks_its_teeth_and_names_blenders_own_option():
    imported()
    tooth(11)["cuspid_tooth"].pop("motion")
    with refused("lacks tooth 11.*the option Extract or the option Lock"):
        ops.plan()
    assert job.Action.teeth_at_fault == [11]
    tooth(11).cuspid.lock = True
    ops.auto_setup()
    assert job.Action.teeth_at_fault == []
