"""Shaping a crown live. Its code is kept on the object, and the backend turns the code into a mesh."""

import json
from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, FloatVectorProperty, IntProperty, PointerProperty

from cuspid_shared.records import Record
from cuspid_shared.wire.client import Steps

from .. import backend
from ..backend import files
from ..job import Action, Job, when_scene_is_replaced
from ..live import Live
from ..scene import crowns, edits, keyframes, objects, reading, transforms
from ..scene.records import CROWN, NUMBER, CaseRecord, CrownRecord
from .crowns import no_active_crown

SLIDERS = 8  # the main directions of the latent space; the rest of the code stays as it is
MORPH = "Morph"
sliding = Live(wait_s=0.03)


def _take(scene: bpy.types.Scene, obj: bpy.types.Object, answer: dict[str, Any]) -> None:
    crowns.reshape(scene, obj, answer["mesh"], answer["shape"])
    record = CrownRecord(obj)
    record.shaped_by_hand = record.unseated = True


def _follow(obj: bpy.types.Object, method: str, **arguments: Any) -> None:
    name = obj.name

    def work() -> Steps[None]:
        answer = yield from backend.request(
            method, model=files.model(bpy.context.scene.cuspid.crown_model), **arguments
        )
        if (crown := bpy.context.scene.objects.get(name)) and CROWN in crown and crown.mode == "OBJECT":
            _take(bpy.context.scene, crown, answer)

    sliding.run(work)


def _part_of_shape(key: str, size: int, **options: Any) -> Any:
    """Sliders on the first `size` numbers of one entry of the shape."""

    def read(group: bpy.types.PropertyGroup) -> list[float]:
        return crowns.shape_of(group.id_data)[key][:size] if CROWN in group.id_data else [0.0] * size

    def write(group: bpy.types.PropertyGroup, values: tuple[float, ...]) -> None:
        shape = crowns.shape_of(group.id_data)
        shape[key][:size] = values
        CrownRecord(group.id_data).shape = json.dumps(shape)
        _follow(group.id_data, "crowns.mesh", shape=shape)

    return FloatVectorProperty(size=size, get=read, set=write, options=set(), **options)


def _blend(group: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    if ends := CrownRecord(group.id_data).blend_ends:
        _follow(group.id_data, "crowns.blended", ends=json.loads(ends), share=group.blend)


class CuspidShape(bpy.types.PropertyGroup):
    code: _part_of_shape("code", SLIDERS, name="Shape", description="In standard deviations", soft_min=-3, soft_max=3)
    size_mm: _part_of_shape("size_mm", 3, name="Size (mm)", min=2, max=20, step=5)
    other: PointerProperty(
        name="Tooth",
        description="Any crown or tooth, to take the shape from",
        type=bpy.types.Object,
        poll=lambda group, obj: obj.type == "MESH" and obj != group.id_data,
    )
    blend: FloatProperty(
        name="Blend",
        description="From the crown's earlier shape to the one taken from the other tooth",
        min=0,
        max=1,
        subtype="FACTOR",
        update=_blend,
        options=set(),
    )
    variations: IntProperty(options={"HIDDEN"})  # how many were asked for, which seeds the next


class CUSPID_OT_vary_crown(Job):
    """Another crown of the same size"""

    bl_idname = "cuspid.vary_crown"
    bl_label = "Another Variation"

    obstacle = staticmethod(no_active_crown)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        obj, model = context.active_object, files.model(context.scene.cuspid.crown_model)
        seed = obj.cuspid_shape.variations + 1
        answer = yield from backend.request("crowns.varied", shape=crowns.shape_of(obj), seed=seed, model=model)
        obj.cuspid_shape.variations = seed
        _take(context.scene, obj, answer)


class CUSPID_OT_crown_like(Job):
    """Take the shape of the chosen tooth, or else of the other selected one. Blend then goes between the two"""

    bl_idname = "cuspid.crown_like"
    bl_label = "Like This Tooth"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return no_active_crown(context) or (None if _example(context) else "Choose a tooth, or select just one")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene, obj, example = context.scene, context.active_object, _example(context)
        edits.settle(scene)
        to_case = np.linalg.inv(CaseRecord(scene).placement) @ transforms.world(example)
        mesh = yield from reading.read_object(example.name, example, to_case)
        earlier: Record = crowns.shape_of(obj)
        answer = yield from backend.request(
            "crowns.alike",
            example=mesh,
            source=example.get(NUMBER),
            tooth=objects.number_of(obj),
            model=files.model(scene.cuspid.crown_model),
        )
        record = CrownRecord(obj)
        record.blend_ends = None  # so that moving the slider to its end asks for nothing
        obj.cuspid_shape.blend = 1
        record.blend_ends = json.dumps([earlier, answer["shape"]])
        _take(scene, obj, answer)


def _example(context: bpy.types.Context) -> Any:
    """The object to take the shape from, or None."""
    crown = context.active_object
    others = [obj for obj in context.selected_objects if obj != crown and obj.type == "MESH"]
    return crown.cuspid_shape.other or (others[0] if len(others) == 1 else None)


class CUSPID_OT_morph_crown(Action):
    """Keyframe a morph from this shape, at the first frame, to the one that you give the crown next, at the last"""

    bl_idname = "cuspid.morph_crown"
    bl_label = "Morph From This Shape"

    obstacle = staticmethod(no_active_crown)

    def act(self, context: bpy.types.Context) -> None:
        scene, obj = context.scene, context.active_object
        obj.shape_key_clear()
        obj.shape_key_add(name="Basis", from_mix=False)
        key = obj.shape_key_add(name=MORPH, from_mix=False)
        frames = np.array([scene.frame_start, scene.frame_end])
        keyframes.write(obj.data.shape_keys, key.path_from_id("value"), np.array([1.0, 0.0]), frames=frames)
        scene.frame_set(scene.frame_end)


CLASSES = (CuspidShape, CUSPID_OT_vary_crown, CUSPID_OT_crown_like, CUSPID_OT_morph_crown)


def register() -> None:
    bpy.types.Object.cuspid_shape = PointerProperty(type=CuspidShape)
    when_scene_is_replaced.append(sliding.stop)


def unregister() -> None:
    sliding.stop()
    when_scene_is_replaced.remove(sliding.stop)
    del bpy.types.Object.cuspid_shape
