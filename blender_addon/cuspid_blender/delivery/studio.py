"""A scene of its own for the treatment: the case upright, with a camera that carries its lights."""

import math
from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix, Vector

from cuspid_shared import rigid
from cuspid_shared.delivery.animation import Animation
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.delivery.views import View
from cuspid_shared.mesh import Mesh

from ..scene import objects, treatment
from ..scene.properties import take_pins
from ..scene.records import CaseRecord, ToothRecord
from . import gums, materials

JAW_TO_WORLD = rigid.from_vector(np.array([0, 0, 0, math.pi / 2, 0, 0]))  # z up, facing Blender's front view
DISTANCE_MM = 380.0  # as with a clinical macro lens, there is little perspective
BACKDROP = (0.022, 0.030, 0.042)
# Toward each light as the camera sees it (x right, y up, z behind the camera), its strength, and its width in degrees.
LIGHTS = {
    "Key": ((-0.55, 0.5, 0.8), 2.0, 28),
    "Fill": ((0.75, 0.05, 0.7), 0.85, 45),
    "Bounce": ((0.0, -0.7, 0.7), 0.45, 60),
}
AMBIENT = 0.22


def build_scene(animation: Animation) -> tuple[bpy.types.Scene, list[bpy.types.Object]]:
    """The scene, and an object for each part."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, plan = bpy.context.scene, animation["plan"]
    objects.begin_case(scene, plan.mm_per_input_unit)
    CaseRecord(scene).placement = JAW_TO_WORLD @ rigid.inverse(animation["jaw"])
    for part in animation["parts"]:
        if part["role"] == "tooth" and (tooth := part["tooth"]):
            mesh = objects.centred(Mesh(part["vertices"], part["faces"]))
            record = ToothRecord(objects.add_tooth(scene, tooth, mesh))
            record.motion, record.frame = plan.poses[tooth][-1], plan.frames[tooth]
    take_pins(scene, plan.settings)
    treatment.replace_plans(scene, [plan])

    made, standing = [], {"tooth": objects.teeth(scene), "pontic": objects.crowns(scene)}
    for part in animation["parts"]:
        if part["role"] in standing and part["tooth"]:
            made.append(standing[part["role"]][part["tooth"]])
            materials.paint(made[-1], part)
        else:
            made.append(gums.add_part(scene, part))
    if not np.allclose(animation["parting"], np.eye(4)):
        placement = CaseRecord(scene).placement
        lower = [obj for obj, part in zip(made, animation["parts"], strict=True) if part["arch"] == "lower"]
        carry(scene, "Lower jaw", lower, placement @ animation["parting"] @ rigid.inverse(placement))
    _add_camera_and_lights(scene)
    return scene, made


def carry(scene: bpy.types.Scene, name: str, children: list[bpy.types.Object], matrix: np.ndarray) -> None:
    """Moves animated objects as one, by giving them a parent."""
    scene.collection.objects.link(parent := bpy.data.objects.new(name, None))
    parent.matrix_basis = Matrix(matrix.tolist())
    for child in children:
        child.parent = parent


def _add_camera_and_lights(scene: bpy.types.Scene) -> None:
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.data.sensor_fit = "HORIZONTAL"
    scene.camera.data.clip_start, scene.camera.data.clip_end = DISTANCE_MM / 3, DISTANCE_MM * 2
    scene.collection.objects.link(scene.camera)
    for name, (toward, strength, width_deg) in LIGHTS.items():
        light = bpy.data.objects.new(name, bpy.data.lights.new(name, "SUN"))
        light.data.energy, light.data.angle = strength, math.radians(width_deg)
        light.parent, light.rotation_euler = scene.camera, Vector(toward).to_track_quat("Z", "Y").to_euler()
        scene.collection.objects.link(light)
    scene.world = bpy.data.worlds.new("Studio")
    scene.world.color = BACKDROP
    if not scene.world.node_tree:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (AMBIENT, AMBIENT, AMBIENT, 1)


def set_look(scene: bpy.types.Scene, options: VideoOptions, opengl: bool) -> None:
    """Workbench draws a draft where there is OpenGL, and Cycles does the rest."""
    render, draft = scene.render, options.preset == "draft"
    render.film_transparent, render.dither_intensity, render.image_settings.compression = True, 0, 1
    if draft and opengl:
        render.engine, scene.view_settings.view_transform = "BLENDER_WORKBENCH", "Standard"
        scene.display.render_aa = "FXAA"
        scene.display.shading.color_type, scene.display.shading.show_backface_culling = "VERTEX", True
        _light_workbench()
        return
    import _cycles

    render.engine, render.use_persistent_data = "CYCLES", True
    scene.view_settings.view_transform = "Khronos PBR Neutral"
    cycles = scene.cycles
    cycles.device, cycles.filter_width = _cycles_device(), 1.2
    cycles.samples, cycles.max_bounces = (2, 2) if draft else (64, 6) if cycles.device == "GPU" else (10, 4)
    cycles.use_denoising = _cycles.with_openimagedenoise
    if not cycles.use_denoising:  # as in Debian's Blender
        cycles.samples *= 8
    cycles.denoising_prefilter = "NONE" if draft else "FAST"
    cycles.denoising_quality = "FAST" if draft else "BALANCED"
    cycles.use_light_tree = cycles.caustics_reflective = False


def _light_workbench() -> None:
    """Workbench ignores the scene's lights, and takes its own from the preferences, which this process never saves."""
    system = bpy.context.preferences.system
    system.use_studio_light_edit, system.light_ambient = True, (0.55 * AMBIENT,) * 3
    for light, (toward, strength, _) in zip(system.solid_lights, LIGHTS.values(), strict=False):
        light.use, light.direction, light.smooth = True, Vector(toward).normalized(), 0.0
        light.diffuse_color, light.specular_color = (0.36 * strength,) * 3, (0.2 * strength,) * 3
    system.solid_lights[-1].use = False


def _cycles_device() -> str:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    for kind, *_ in preferences.get_device_types(bpy.context):
        if kind != "NONE" and any(device.type == kind for device in preferences.get_devices_for_type(kind)):
            preferences.compute_device_type = kind
            return "GPU"
    return "CPU"


class Framing:
    """Stands the camera so that a view fills the picture, and holds still through the treatment."""

    def __init__(self, animation: Animation, view: View, shape: float, turning: bool = False) -> None:
        """`shape` is the picture's height over its width. A `turning` view has room for every angle."""
        self.animation, self.view = animation, view
        points = view.outline(animation)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        self.centre = view.camera(animation)[:3] @ np.append(centre, 1)
        points = rigid.move(view.camera(animation), points)
        seen = np.vstack(
            [rigid.move(rigid.inverse(self._camera(at)), points) for at in range(0, 360 * turning + 1, 15)]
        )
        slopes = seen[:, :2] / -seen[:, 2:]
        self.middle = (slopes.min(axis=0) + slopes.max(axis=0)) / 2
        self.width = 1.04 * (np.ptp(slopes, axis=0) / (1, shape)).max()

    def aim(self, scene: bpy.types.Scene, turned_deg: float = 0.0) -> None:
        scene.camera.matrix_basis = Matrix((CaseRecord(scene).placement @ self._camera(turned_deg)).tolist())
        lens = scene.camera.data
        lens.lens, (lens.shift_x, lens.shift_y) = lens.sensor_width / self.width, self.middle / self.width

    def _camera(self, turned_deg: float) -> np.ndarray:
        axes = replace(self.view, around_deg=self.view.around_deg + turned_deg).camera(self.animation)[:3, :3]
        return rigid.compose(axes, self.centre + DISTANCE_MM * axes[:, 2])
