"""What the background Blender process runs; `cuspid_shared.delivery.launch` starts it."""

import json
import os
import shutil
import threading
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from cuspid_shared.delivery.animation import Animation
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import Progress, part_of
from cuspid_shared.wire import messages

from ..scene import keyframes, records, transforms
from . import studio
from .filming import Filming
from .layouts import tiles_of


def main(folder: Path, job: dict[str, Any]) -> None:
    # On Windows a pending read of the standard input stalls the loading of libraries, so a copy of it is read.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=(lifeline, folder), daemon=True).start()
    with (folder / "progress").open("a", buffering=1) as reports:
        write_files(
            messages.decode(bytearray((folder / "animation").read_bytes())),
            [Path(file) for file in job["files"]],
            VideoOptions(**job["options"]),
            job["opengl"],
            folder,
            lambda share, doing: print(json.dumps([share, doing]) + "\n", end="", file=reports),
        )
    os._exit(0)  # the files are written, and Blender's own way out is slow and can hang


def _end_with_parent(lifeline: int, folder: Path) -> None:
    os.read(lifeline, 1)
    shutil.rmtree(folder, ignore_errors=True)  # it holds the patient's teeth
    os._exit(1)


def write_files(
    animation: Animation, files: list[Path], options: VideoOptions, opengl: bool, scratch: Path, progress: Progress
) -> None:
    for done, file in enumerate(files):
        share = part_of(progress, done / len(files), (done + 1) / len(files))
        share(0.0, "Building the scene")
        scene, objects = studio.build_scene(animation)
        studio.set_look(scene, options, opengl)
        match file.suffix.lower():
            case ".mp4":
                Filming(scene, objects, animation, options, scratch).write_video(file, share)
            case ".png":
                Filming(scene, objects, animation, options, scratch).write_stills(file, share)
            case ".glb":
                _write_glb(scene, objects, animation, file)
            case ".blend":
                _write_blend(scene, animation, options, file)


def _write_glb(scene: bpy.types.Scene, objects: list[bpy.types.Object], animation: Animation, file: Path) -> None:
    """One animation, in metres. glTF cannot hide an object, so it shrinks to nothing."""
    for obj, part in zip(objects, animation["parts"], strict=True):
        if not part["visible"].all():
            keyframes.remove(obj, ("hide_viewport", "hide_render"))
            obj.hide_viewport = obj.hide_render = False
            keyframes.write(obj, "scale", part["scales"] * np.where(part["visible"], 1, 1e-4)[:, None])
    bpy.data.batch_remove([obj for obj in scene.objects if obj.type in ("CAMERA", "LIGHT")])
    studio.carry(scene, "Treatment", [obj for obj in scene.objects if not obj.parent], transforms.scaling(0.001))
    scene.name = "Simulation" if animation["plan"].valid else "Simulation of a plan that is not valid"
    bpy.ops.export_scene.gltf(
        filepath=str(plain := file.with_suffix(".glb")),
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=scene.name,
        export_force_sampling=False,
        export_anim_slide_to_zero=True,
    )
    plain.replace(file)


def _write_blend(scene: bpy.types.Scene, animation: Animation, options: VideoOptions, file: Path) -> None:
    """It opens looking at the teeth, and its camera has the first of the chosen views."""
    render = scene.render
    (render.resolution_x, render.resolution_y), render.film_transparent = options.size, False
    render.filepath = "//"
    studio.Framing(animation, tiles_of(options.view, animation)[0].view, 9 / 16).aim(scene)
    scene.frame_set(scene.frame_start)
    for screen in bpy.data.screens:
        for space in (area.spaces.active for area in screen.areas if area.type == "VIEW_3D"):
            space.shading.color_type, space.clip_start, space.clip_end = "VERTEX", 1.0, 10_000.0
            space.overlay.show_floor = space.overlay.show_extras = space.overlay.show_relationship_lines = False
            space.region_3d.view_location, space.region_3d.view_distance = (0, 0, -3), 130.0
            space.region_3d.view_rotation = scene.camera.matrix_basis.to_quaternion()
    _disown_stand_ins(scene, animation)
    bpy.ops.wm.save_as_mainfile(filepath=str(file), compress=True)


def _disown_stand_ins(scene: bpy.types.Scene, animation: Animation) -> None:
    """Smoothed or rootless teeth are for looking at. Were they planned and printed, the aligners would not fit."""
    shown = {Mesh(part["vertices"], part["faces"]).hash for part in animation["parts"] if part["role"] == "tooth"}
    if shown != set(animation["plan"].meshes.values()):
        for holder in (scene, *scene.objects):
            for key in (records.CASE, records.NUMBER, records.TOOTH, records.CROWN, records.ATTACHMENT):
                holder.pop(key, None)
            holder["cuspid_picture"] = True  # so that Plan does not take it for a tooth of the user's
