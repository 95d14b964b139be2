"""Rendering the treatment as a video or as stills."""

from pathlib import Path

import bpy
import numpy as np

from cuspid_shared.delivery.animation import Animation
from cuspid_shared.delivery.launch import TRYING_OPENGL, still_of
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.progress import Progress, part_of

from ..scene import keyframes
from .layouts import Tile, tiles_of
from .montage import FPS, Montage
from .studio import Framing

HOLDS_S = (1.0, 2.0)
RENDERING_SHARE = 0.9
DRAFT_TRIANGLES = 6000  # a tooth


class Filming:
    """Each picture is rendered once into `folder`, however many frames and files show it."""

    def __init__(
        self,
        scene: bpy.types.Scene,
        objects: list[bpy.types.Object],
        animation: Animation,
        options: VideoOptions,
        folder: Path,
    ) -> None:
        self.scene, self.objects, self.animation, self.options, self.folder = scene, objects, animation, options, folder
        self.tiles = tiles_of(options.view, animation)
        self._engine_works = scene.render.engine == "CYCLES"
        if scene.render.engine == "BLENDER_WORKBENCH":
            _lighten([obj for obj in objects if not obj.data.shape_keys])

    def write_video(self, file: Path, progress: Progress) -> None:
        stages = self.animation["plan"].stages
        seconds = self.options.seconds * (2 if self.tiles[0].turning else 1)
        frames_a_stage = max(round(seconds * FPS / max(stages, 1)), 1)
        moving = np.linspace(0, stages, stages * frames_a_stage + 1)
        moments = np.pad(moving, [round(FPS * hold) for hold in HOLDS_S], "edge")
        montage = self._montage(moments, part_of(progress, 0, RENDERING_SHARE))
        progress(RENDERING_SHARE, "Encoding the video")
        # Blender reads '#' and braces in an output path as patterns, so it is never given the user's.
        montage.write_video(plain := self.folder / "video.mp4")
        file.write_bytes(plain.read_bytes())
        bpy.data.scenes.remove(montage.scene)

    def write_stills(self, file: Path, progress: Progress) -> None:
        stages = range(self.animation["plan"].stages + 1)
        montage = self._montage(np.array(stages, float), part_of(progress, 0, RENDERING_SHARE))
        progress(RENDERING_SHARE, "Writing the stills")
        for stage in stages:
            montage.write_still(stage + 1, plain := self.folder / "still.png")
            still_of(file, stage).write_bytes(plain.read_bytes())
        bpy.data.scenes.remove(montage.scene)

    def _montage(self, moments: np.ndarray, progress: Progress) -> Montage:
        montage = Montage(self.animation["plan"], self.options, moments, self.folder)
        moving = np.cumsum([0, *(not tile.frozen for tile in self.tiles)])
        for index, tile in enumerate(self.tiles):
            share = part_of(progress, *moving[index : index + 2] / moving[-1])
            montage.add_tile(tile, self._pictures(index, tile, moments * (not tile.frozen), share))
        return montage

    def _pictures(self, index: int, tile: Tile, moments: np.ndarray, progress: Progress) -> list[Path]:
        render, stages = self.scene.render, self.animation["plan"].stages
        render.resolution_x, render.resolution_y = width, height = tile.pixels(self.options.size)
        framing = Framing(self.animation, tile.view, height / width, tile.turning)
        for obj, part in zip(self.objects, self.animation["parts"], strict=True):
            # Keyframes own `hide_render`; an object outside the scene's collections is not rendered either.
            for collection in obj.users_collection:
                collection.objects.unlink(obj)
            if tile.view.shows(part, before=tile.frozen):
                self.scene.collection.objects.link(obj)

        pictures = [self.folder / f"{index}-{moment:.4f}.png" for moment in moments]
        due = {picture: moment for picture, moment in zip(pictures, moments, strict=True) if not picture.exists()}
        for done, (picture, moment) in enumerate(due.items()):
            doing = f"Rendering stage {round(moment)} of {stages}" if self._engine_works else TRYING_OPENGL
            progress(done / len(due), doing)
            frame, subframe = divmod(keyframes.frame_of(moment) + 1e-6, 1)
            self.scene.frame_set(int(frame), subframe=subframe)
            framing.aim(self.scene, 180 * (1 - np.cos(np.pi * moment / max(stages, 1))) * tile.turning)
            render.filepath = str(picture)
            bpy.ops.render.render(write_still=True)
            self._engine_works = True
        return pictures


def _lighten(teeth: list[bpy.types.Object]) -> None:
    """Workbench's time goes with the number of triangles, so dense teeth are decimated once."""
    dense = [obj for obj in teeth if len(obj.data.polygons) > 1.5 * DRAFT_TRIANGLES]
    # Stand-ins, because an object that is hidden at this frame would not be evaluated.
    copies = [bpy.data.objects.new("Lighter", obj.data) for obj in dense]
    for copy in copies:
        copy.modifiers.new("Decimate", "DECIMATE").ratio = DRAFT_TRIANGLES / len(copy.data.polygons)
        bpy.context.scene.collection.objects.link(copy)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    lighter = [bpy.data.meshes.new_from_object(copy.evaluated_get(depsgraph)) for copy in copies]
    bpy.data.batch_remove(copies)
    for obj, data in zip(dense, lighter, strict=True):
        obj.data = data
