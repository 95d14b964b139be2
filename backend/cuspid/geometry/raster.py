"""The one rasteriser: which triangle is nearest at each pixel. It needs no OpenGL."""

import math
from typing import NamedTuple

import numpy as np

from .compiled import tight_kernel


class Canvas(NamedTuple):
    """At each pixel (H, W): the greatest z drawn, its triangle or -1, and the values (C,) interpolated there."""

    depth: np.ndarray
    faces: np.ndarray
    values: np.ndarray

    @classmethod
    def blank(cls, height: int, width: int, channels: int = 0) -> "Canvas":
        return cls(
            np.full((height, width), -np.inf, np.float32),
            np.full((height, width), -1, np.int32),
            np.zeros((height, width, channels), np.float32),
        )

    def draw(
        self, pixels: np.ndarray, faces: np.ndarray, values: np.ndarray | None = None, *, cull: bool = False
    ) -> "Canvas":
        """Draw triangles on vertices (V, 3) of column, row and z. `cull` skips those that face away."""
        values = np.zeros((len(pixels), 0)) if values is None else values
        corners = np.require(faces, np.int32, ["C", "W"])
        _draw(np.ascontiguousarray(pixels, float), corners, np.ascontiguousarray(values, float), cull, *self)
        return self


@tight_kernel
def _draw(
    pixels: np.ndarray,
    faces: np.ndarray,
    values: np.ndarray,
    cull: bool,
    depth: np.ndarray,
    nearest: np.ndarray,
    surface: np.ndarray,
) -> None:
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1], pixels[c, 0], pixels[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0 or (cull and area > 0):
            continue
        for y in range(max(math.ceil(min(ay, by, cy)), 0), min(math.floor(max(ay, by, cy)) + 1, depth.shape[0])):
            for x in range(max(math.ceil(min(ax, bx, cx)), 0), min(math.floor(max(ax, bx, cx)) + 1, depth.shape[1])):
                u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                w = 1 - u - v
                z = u * pixels[a, 2] + v * pixels[b, 2] + w * pixels[c, 2]
                if min(u, v, w) > -1e-9 and z > depth[y, x]:
                    depth[y, x], nearest[y, x] = z, face
                    for channel in range(values.shape[1]):
                        surface[y, x, channel] = (
                            u * values[a, channel] + v * values[b, channel] + w * values[c, channel]
                        )
