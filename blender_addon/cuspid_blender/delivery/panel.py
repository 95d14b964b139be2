"""The choices for Render and Export."""

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from cuspid_shared.delivery.options import HEIGHTS, LAYOUTS, MAX_NAME_LETTERS, MAX_SECONDS, PRESETS, VideoOptions

from ..widgets import ClosedPanel, fields

_KINDS = (
    (".mp4", "Video", "One MP4"),
    (".png", "Stills", "A PNG for each stage"),
    (".glb", "GLB", "The animation, for web pages and 3D viewers"),
    (".blend", "Studio Scene", "A new .blend with gums, materials, lights and a camera"),
)


def _items(choices: dict[str, str]) -> list[tuple[str, str, str]]:
    return [(name, name.replace("-", " and ").capitalize(), meaning) for name, meaning in choices.items()]


class CuspidVideo(bpy.types.PropertyGroup):
    suffix: EnumProperty(name="Output", items=_KINDS)
    view: EnumProperty(name="View", items=_items(LAYOUTS), default=VideoOptions.view)
    preset: EnumProperty(name="Quality", items=_items(PRESETS), default=VideoOptions.preset)
    height: IntProperty(name="Height", subtype="PIXEL", min=HEIGHTS[0], max=HEIGHTS[1], default=VideoOptions.height)
    seconds: FloatProperty(
        name="Seconds",
        description="About how long the movement takes",
        min=0.1,
        max=MAX_SECONDS,
        precision=1,
        default=VideoOptions.seconds,
    )
    patient: StringProperty(
        name="Patient", description="A name for the video and the report; none by default", maxlen=MAX_NAME_LETTERS
    )


def options_of(scene: bpy.types.Scene) -> VideoOptions:
    chosen = scene.cuspid_video
    return VideoOptions(chosen.view, chosen.preset, chosen.height, chosen.seconds, chosen.patient)


class CUSPID_PT_delivery(ClosedPanel):
    bl_label = "Gums, Video and Export"
    bl_order = 35

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        row = layout.row(align=True)
        row.operator("cuspid.add_gums", icon="ADD")
        row.operator("cuspid.remove_gums", text="", icon="X")
        layout.use_property_split, layout.use_property_decorate = True, False
        fields(layout, context.scene.cuspid_video)


CLASSES = (CuspidVideo, CUSPID_PT_delivery)


def register() -> None:
    bpy.types.Scene.cuspid_video = PointerProperty(type=CuspidVideo)


def unregister() -> None:
    del bpy.types.Scene.cuspid_video
