"""The built zip, in a clean profile, against a real backend. The checks are in scenarios/, which run inside Blender."""

import ast
import io
import os
import socket
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cuspid
from cuspid.intake import load_case, meshes_for_plan
from cuspid.staging.check import check_plan
from cuspid.teeth import prepare
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Limits, Settings

SCENARIOS = [
    (file.stem, node.name)
    for file in sorted(Path(__file__).with_name("scenarios").glob("*.py"))
    for node in ast.parse(file.read_text("utf-8")).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
]


@pytest.mark.parametrize(("module", "name"), SCENARIOS)
def test_scenario(blender, module, name):
    blender.play(module, name)


def test_the_zip_serves_three_platforms_and_both_pythons(extension):
    names = zipfile.ZipFile(extension).namelist()
    for library, pythons in (("pyzmq", ("cp311", "abi3")), ("msgpack", ("cp311", "cp313"))):
        for tags in ((python, platform) for python in pythons for platform in ("linux", "win_amd64", "macosx")):
            assert any(all(tag in name for tag in (library, *tags)) for name in names), (library, tags)


# Run by a Blender with an empty profile: neither add-on nor backend.
PLAY_ALONE = """
import json, os, sys, bpy, numpy as np
bpy.ops.wm.open_mainfile(filepath=os.path.abspath("saved.blend"))
assert not hasattr(bpy.types.Scene, "cuspid")
for stage, seen in enumerate(json.load(open("seen.json"))):
    bpy.context.scene.frame_set(bpy.context.scene.timeline_markers[f"Stage {stage}"].frame)
    for name, points in seen.items():
        obj = bpy.data.objects[name]
        np.testing.assert_allclose([obj.matrix_world @ v.co for v in obj.data.vertices[:40]], points, atol=1e-4)
print(stage, flush=True)
os._exit(0)
"""


def test_a_saved_file_plays_alone_and_the_exported_plan_fits_the_original_folder(blender, generated_case):
    blender.play("leaving", "save_and_export")
    plan = Plan.load(blender.folder / "exported")
    case = meshes_for_plan(generated_case / "initial", plan)
    assert not check_plan(plan, prepare(case.teeth))["faults"] and len(plan.pontics) == 1
    target = load_case(generated_case / "initial", generated_case / "target").target
    assert all(np.allclose(plan.poses[tooth][-1], target[tooth], atol=1e-3) for tooth in target)

    environment = os.environ | {"BLENDER_USER_RESOURCES": str(blender.folder / "empty profile")}
    played = subprocess.run(
        [blender.python, "-c", PLAY_ALONE], cwd=blender.folder, env=environment, capture_output=True, text=True
    )
    assert played.returncode == 0 and played.stdout.split()[-1] == str(plan.stages), played.stderr


def test_a_plan_from_corrected_scans_fits_the_raw_file_and_the_saved_case(blender, generated_case):
    blender.play("scans", "plan_confirm_and_save")
    plan, saved = Plan.load(blender.folder / "from scans"), load_case(blender.folder / "corrected.cuspid")
    assert not plan.unsure and 27 not in plan.meshes and saved.scan_records == plan.scans
    assert saved.settings.lock == (16,) and saved.target[17][1, 3] == pytest.approx(0.15, abs=1e-3)
    for initial in (generated_case / "scans" / "upper.stl", blender.folder / "corrected.cuspid"):
        case = meshes_for_plan(initial, plan)
        assert case.teeth.keys() == plan.meshes.keys() and case.gums["upper"].hash == saved.gums["upper"].hash


def test_no_backend_outlives_a_killed_blender(own_blender):
    own_blender.play("leaving", "start_backend")
    with socket.create_connection(("127.0.0.1", int((own_blender.folder / "port").read_text()))) as watcher:
        own_blender.process.kill()
        watcher.settimeout(20)
        while watcher.recv(1024):  # ZeroMQ's greeting, and then the end of the process
            pass


def test_an_update_takes_effect_without_a_restart(own_blender, extension):
    with zipfile.ZipFile(extension) as old, zipfile.ZipFile(own_blender.folder / "next.zip", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if "cuspid_shared" in name:
                with zipfile.ZipFile(io.BytesIO(content)) as wheel, zipfile.ZipFile(out := io.BytesIO(), "w") as later:
                    for inner in wheel.namelist():
                        added = b"NEXT_RELEASE = True" * (inner == "cuspid_shared/__init__.py")
                        later.writestr(inner.replace("+h", "+i"), wheel.read(inner) + added)
                content = out.getvalue()
            new.writestr(name.replace("+h", "+i"), content.replace(b"+h", b"+i") if "manifest" in name else content)
    own_blender.play("leaving", "update")


def test_a_saved_case_is_planned_in_blender_as_it_is_outside(blender, generated_case):
    case = load_case(generated_case / "initial", generated_case / "target")
    case = replace(case, settings=Settings(lock=(15,), delay={21: 2}, limits=Limits(horizontal_mm=0.2)))
    case.save(blender.folder / "saved")
    blender.play("leaving", "open_saved_case")
    inside, outside = Plan.load(blender.folder / "from blender"), cuspid.plan(load_case(blender.folder / "saved"))
    assert (inside.settings.lock, inside.settings.delay) == ((15,), {21: 2})
    assert inside.settings.limits.horizontal_mm == 0.2 and inside.stages == outside.stages
    assert all(np.allclose(inside.poses[tooth][-1], outside.poses[tooth][-1], atol=1e-3) for tooth in case.teeth)


def test_a_saved_case_keeps_its_automatic_target_and_its_moves(blender, generated_case):
    settings = Settings(method="optimize", moves={21: {"buccal_mm": 0.2}})
    (case := replace(load_case(generated_case / "initial"), settings=settings)).save(blender.folder / "no target")
    blender.play("leaving", "open_saved_case_without_target")
    inside, outside = Plan.load(blender.folder / "set up"), cuspid.plan(case)
    assert inside.target == outside.target == "automatic" and inside.settings == outside.settings
    assert all(np.allclose(inside.poses[tooth][-1], outside.poses[tooth][-1], atol=1e-3) for tooth in case.teeth)
