"""Putting rendered pictures and captions together, in Blender's sequencer. Holds cost no rendering."""

from itertools import groupby
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from cuspid_shared.delivery import DISCLAIMER
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.plan import Plan

from .layouts import SIDE, Tile

FPS = 24
BRIGHT, QUIET, ACCENT, ALARM = (0.95, 0.96, 0.98), (0.62, 0.67, 0.73), (0.4, 0.72, 0.93), (1.0, 0.42, 0.36)
BAR_Y = 0.062


class Montage:
    """A scene whose frame n, counted from 1, shows the treatment at `moments[n - 1]`, in stages."""

    def __init__(self, plan: Plan, options: VideoOptions, moments: np.ndarray, folder: Path) -> None:
        self.scene = bpy.data.scenes.new("Montage")
        self.size, self.frames = options.size, len(moments)
        render = self.scene.render
        (render.resolution_x, render.resolution_y), render.fps, render.dither_intensity = self.size, FPS, 0
        render.use_file_extension = False
        self.scene.frame_end, self.scene.view_settings.view_transform = self.frames, "Standard"
        editor = self.scene.sequence_editor_create()
        self._strips = editor.strips if bpy.app.version >= (4, 4) else editor.sequences
        self._channel = 0
        fonts = Path(bpy.utils.system_resource("DATAFILES", path="fonts"))
        self._font = bpy.data.fonts.load(str(fonts / "Inter.woff2"))
        self._backdrop(folder / "backdrop.png")
        self._captions(plan, options.name, moments)

    def add_tile(self, tile: Tile, pictures: list[Path]) -> None:
        """One picture for each frame, all in one folder."""
        strip = self._strips.new_image("View", str(pictures[0]), self._next_channel(), 1, fit_method="ORIGINAL")
        for picture in pictures[1:]:
            strip.elements.append(picture.name)
        self._place(strip, tile.left + tile.width / 2, tile.bottom + tile.height / 2)
        if tile.title:
            self._text(tile.title, tile.left + tile.width / 2, tile.bottom - 0.022, "CENTER", 0.028, QUIET)

    def write_video(self, file: Path) -> None:
        render = self.scene.render
        if bpy.app.version >= (5, 0):
            render.image_settings.media_type = "VIDEO"
        render.image_settings.file_format, render.filepath = "FFMPEG", str(file)
        render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.constant_rate_factor = "MPEG4", "H264", "HIGH"
        self._render(animation=True)

    def write_still(self, frame: int, file: Path) -> None:
        self.scene.frame_current, self.scene.render.filepath = frame, str(file)
        self.scene.render.image_settings.color_mode, self.scene.render.use_stamp_filename = "RGB", False
        self._render(write_still=True)

    def _render(self, **how: bool) -> None:
        with bpy.context.temp_override(scene=self.scene):
            bpy.ops.render.render(**how)

    def _backdrop(self, file: Path) -> None:
        width, height = self.size
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        glow = np.exp(-0.9 * x**2 - 0.7 * (y - 0.1) ** 2)[..., None]
        image = bpy.data.images.new("Backdrop", width, height)
        image.pixels.foreach_set(((0.06, 0.075, 0.1, 1) + glow * (0.11, 0.13, 0.16, 0)).astype(np.float32).ravel())
        image.save(filepath=str(file))
        strip = self._strips.new_image("Backdrop", str(file), self._next_channel(), 1)
        setattr(strip, "duration" if hasattr(strip, "duration") else "frame_final_duration", self.frames)

    def _captions(self, plan: Plan, name: str, moments: np.ndarray) -> None:
        self._text("SIMULATION", 1 - SIDE, 0.955, "RIGHT", 0.023, QUIET)
        self._text(DISCLAIMER, 0.5, 0.03, "CENTER", 0.02, QUIET)
        if name:
            self._text(name, SIDE, 0.955, "LEFT", 0.032, BRIGHT)
        if not plan.valid:
            self._text("NOT A VALID PLAN", 0.5, 0.1, "CENTER", 0.04, ALARM)
        self._bar(1.0, (0.25, 0.29, 0.35), self._next_channel(), (1, self.frames + 1))
        channels, first = [self._next_channel() for _ in range(3)], 1
        for stage, frames in groupby(np.rint(moments).astype(int).tolist()):
            span = first, (first := first + len(list(frames)))
            week = round(stage * plan.settings.days_per_stage / 7)
            self._text(f"Stage {stage} of {plan.stages}", SIDE, 0.1, "LEFT", 0.036, BRIGHT, channels[0], span)
            self._text(f"Week {week}", 1 - SIDE, 0.1, "RIGHT", 0.036, BRIGHT, channels[1], span)
            if stage:
                self._bar(stage / plan.stages, ACCENT, channels[2], span)

    def _text(
        self,
        text: str,
        x: float,
        y: float,
        side: str,
        height: float,
        colour: tuple[float, ...],
        channel: int = 0,
        span: tuple[int, int] | None = None,
    ) -> None:
        strip = self._effect("TEXT", channel or self._next_channel(), span or (1, self.frames + 1))
        strip.text, strip.location, strip.font_size, strip.color = text, (x, y), height * self.size[1], (*colour, 1)
        strip.font = self._font
        anchor = "anchor" if hasattr(strip, "anchor_x") else "align"
        setattr(strip, f"{anchor}_x", side)
        setattr(strip, f"{anchor}_y", "CENTER")

    def _bar(self, share: float, colour: tuple[float, ...], channel: int, span: tuple[int, int]) -> None:
        strip, width = self._effect("COLOR", channel, span), share * (1 - 2 * SIDE)
        strip.color, strip.transform.scale_x = colour, width
        strip.transform.scale_y = 2 * max(self.size[1] // 360, 1) / self.size[1]  # whole pixels
        self._place(strip, SIDE + width / 2, BAR_Y)

    def _effect(self, kind: str, channel: int, span: tuple[int, int]) -> Any:
        extent = {"length": span[1] - span[0]} if bpy.app.version >= (5, 0) else {"frame_end": span[1]}
        strip = self._strips.new_effect(kind, kind, channel, span[0], **extent)
        strip.blend_type = "ALPHA_OVER"
        return strip

    def _place(self, strip: Any, x: float, y: float) -> None:
        strip.blend_type = "ALPHA_OVER"
        strip.transform.offset_x, strip.transform.offset_y = np.rint(np.multiply((x - 0.5, y - 0.5), self.size))

    def _next_channel(self) -> int:
        self._channel += 1
        return self._channel
