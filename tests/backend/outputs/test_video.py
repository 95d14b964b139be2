import json
import struct
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

import cuspid
from cuspid.outputs.treatment import Treatment
from cuspid.outputs.video import render
from cuspid_shared import rigid
from cuspid_shared.delivery.animation import mesh_at
from cuspid_shared.delivery.launch import NO_OPENGL, NOT_VALID, rendering
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.delivery.views import VIEWS
from cuspid_shared.errors import BadInput, Cancelled, CuspidError
from cuspid_shared.files import staged
from cuspid_shared.files.kinds import RENDERING, kind_of
from cuspid_shared.wire.client import finish
from tests.mean_mouth import UPPER_FRONT, mouth

needs_bpy = pytest.mark.skipif(not find_spec("bpy"), reason="bpy is not installed")
TINY = VideoOptions(height=90, seconds=0.1)


def colours(file):
    """Where a picture shows gum, enamel, and the warning's red."""
    red, green, blue = np.asarray(Image.open(file).convert("RGB"), int).transpose(2, 0, 1)
    middle = (np.arange(len(red)) > 0.08 * len(red)) & (np.arange(len(red)) < 0.86 * len(red))
    pink = (red > 120) & (red > green + 45)
    return pink & middle[:, None], (blue > 140) & (red > blue + 8) & ~pink & middle[:, None], pink & ~middle[:, None]


def centre_of(animation, name, view):
    part = next(part for part in animation["parts"] if part["name"] == name)
    return mesh_at(animation, part, 0, VIEWS[view].camera(animation)).vertices.mean(axis=0)


def test_the_views_are_as_a_clinician_sees_them_however_the_case_lies(treatment):
    animation = treatment.animation()
    for view in ("front", "upper"):
        assert centre_of(animation, "Tooth 13", view)[0] < centre_of(animation, "Tooth 23", view)[0]
    assert centre_of(animation, "Tooth 11", "front")[1] > centre_of(animation, "Tooth 41", "front")[1]
    assert centre_of(animation, "Tooth 23", "left")[2] > centre_of(animation, "Tooth 13", "left")[2]
    assert centre_of(animation, "Tooth 13", "right")[2] > centre_of(animation, "Tooth 23", "right")[2]
    assert centre_of(animation, "Tooth 11", "upper")[2] > centre_of(animation, "Gum upper", "upper")[2]
    assert centre_of(animation, "Tooth 41", "lower")[2] > centre_of(animation, "Gum lower", "lower")[2]


def test_jaws_that_are_not_in_their_bite_are_shown_apart():
    case = mouth([*UPPER_FRONT, 43, 42, 41, 31, 32, 33])
    away = rigid.from_vector(np.array([60, 0, 0, 0, 0, 2.0]))
    case = replace(case, teeth={t: mesh.moved(away) if t > 30 else mesh for t, mesh in case.teeth.items()})
    animation = Treatment(case, cuspid.plan(case, method="optimize")).animation()
    across, up, _ = centre_of(animation, "Tooth 11", "front") - centre_of(animation, "Tooth 41", "front")
    assert abs(across) < 3 and 10 < up < 16


@needs_bpy
def test_the_command_writes_a_video_stills_and_a_glb(folder, plan, run_cuspid, tmp_path):
    with staged(tmp_path, RENDERING) as earlier:  # of a longer plan
        Image.new("RGB", (2, 2)).save(earlier / "a#_stage_09.png")
    (tmp_path / "a#_stage_08.png").write_text("the user's")
    outputs = [word for suffix in ("mp4", "png", "glb") for word in ("-o", tmp_path / f"a#.{suffix}")]
    done = run_cuspid("render", folder / "initial", folder, *outputs, "--height", 181, "--seconds", 0.1)
    assert done.returncode == 0, done.stderr
    stills = [f"a#_stage_{stage:02}.png" for stage in range(4)]
    assert {file.name for file in tmp_path.iterdir()} == {"a#.mp4", "a#.glb", "a#_stage_08.png", *stills}
    assert {kind_of(tmp_path / name) for name in ("a#.mp4", "a#.glb", *stills)} == {RENDERING}
    assert not any(b"Jane" in file.read_bytes() for file in tmp_path.glob("*.[mp]*"))

    video = (tmp_path / "a#.mp4").read_bytes()
    (frames,) = struct.unpack_from(">I", video, video.rindex(b"stsz") + 12)
    assert b"avc1" in video and frames == 24 + 4 + 48  # the holds, and one frame a stage

    (gum, enamel, warning), (_, later, _) = (colours(tmp_path / stills[stage]) for stage in (0, 3))
    assert gum.mean() > 0.1 and enamel.mean() > 0.04 and not warning.any()
    assert not (gum | enamel)[:, [0, -1]].any() and (enamel ^ later).mean() > 0.004

    glb = (tmp_path / "a#.glb").read_bytes()
    scene = json.loads(glb[20 : 20 + struct.unpack_from("<I", glb, 12)[0]])
    (animation,) = scene["animations"]
    moved = {(scene["nodes"][it["target"]["node"]]["name"], it["target"]["path"]) for it in animation["channels"]}
    assert moved >= {("Tooth 13", "rotation"), ("Gum upper", "weights"), ("Tooth 22", "scale")}
    assert {"Crown 14", "Attachment 13"} <= {node["name"] for node in scene["nodes"]}


@needs_bpy
@pytest.mark.skipif(sys.platform != "linux", reason="OpenGL is switched off through Linux's EGL")
def test_without_opengl_cycles_renders_and_an_invalid_plan_is_marked(case, plan, tmp_path, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(tmp_path / "none"))
    monkeypatch.delenv("DISPLAY", raising=False)
    plan.poses[21][1, :3, 3] += 1
    notes = render(case, plan, tmp_path / "a.png", options=replace(TINY, height=180, view="before-after"))
    gum, _, warning = colours(tmp_path / "a_stage_03.png")
    assert notes[:2] == [NOT_VALID, NO_OPENGL] and warning.any()
    assert all(half.mean() > 0.03 for half in np.hsplit(gum, 2))


@needs_bpy
def test_cancelling_leaves_the_earlier_video(case, plan, tmp_path):
    def stop(share, doing):
        if doing.startswith("Rendering stage"):
            raise Cancelled

    with staged(tmp_path, RENDERING) as scratch:
        (scratch / "a.mp4").write_text("earlier")
    earlier = (video := tmp_path / "a.mp4").read_bytes()
    with pytest.raises(Cancelled):
        render(case, plan, video, options=replace(TINY, seconds=60, view="turntable"), progress=stop)
    assert list(tmp_path.iterdir()) == [video] and video.read_bytes() == earlier


@needs_bpy
def test_what_cannot_be_rendered_is_named(case, plan, tmp_path):
    with pytest.raises(BadInput, match=r"ends in \.mp4"):
        render(case, plan, tmp_path / "a.avi")
    upper = mouth(UPPER_FRONT)
    with pytest.raises(BadInput, match="no lower teeth"):
        render(upper, cuspid.plan(upper, method="optimize"), tmp_path / "a.mp4", options=VideoOptions("lower"))


FAILING = """
import atexit, sys
atexit.register(print, "Error: Not freed memory blocks: 4", file=sys.stderr)
raise RuntimeError("the disk\\nis full")
"""


def test_a_failed_render_quotes_its_cause_and_not_the_noise_after_it(treatment, tmp_path):
    (tmp_path / "__init__.py").touch(), (tmp_path / "delivery.py").write_text(FAILING)
    with pytest.raises(CuspidError, match=r"\(RuntimeError: the disk is full\)"):
        finish(rendering(treatment.animation(), [tmp_path / "a.mp4"], TINY, tmp_path))


@pytest.mark.parametrize("bad", [{"view": "back"}, {"preset": "x"}, {"height": 9}, {"seconds": 0}, {"name": "n" * 99}])
def test_bad_options_are_refused(bad):
    with pytest.raises(BadInput):
        VideoOptions(**bad)


COUNT_TEETH = """
import bpy, os, sys
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
teeth = [obj for obj in bpy.data.objects if obj.name.startswith("Tooth")]
print(len(teeth), sum("cuspid_fdi" in obj for obj in teeth), flush=True)
os._exit(0)
"""


@needs_bpy
def test_smoothed_teeth_in_a_studio_scene_are_not_offered_for_planning(tmp_path):
    case = mouth(UPPER_FRONT, scanned=True)
    render(case, cuspid.plan(case, method="optimize"), tmp_path / "a.blend")
    counted = subprocess.run([sys.executable, "-c", COUNT_TEETH, tmp_path / "a.blend"], capture_output=True, text=True)
    assert counted.stdout.split()[-2:] == ["6", "0"], counted.stderr
