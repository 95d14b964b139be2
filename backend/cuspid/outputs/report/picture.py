"""A small renderer for the report's pictures, so that exporting needs neither Blender nor OpenGL."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

from cuspid.geometry.raster import Canvas
from cuspid.geometry.surface import vertex_normals
from cuspid_shared.mesh import Mesh

OVERSAMPLING = 2
# Toward each light, as seen by the camera (x right, y up, z toward the eye), and its strength.
LIGHTS = (((-0.35, 0.45, 0.82), 0.55), ((0.6, -0.1, 0.8), 0.25), ((0.0, -0.7, 0.7), 0.12))
AMBIENT = 0.3


def picture(
    parts: Sequence[tuple[Mesh, np.ndarray]], centre: np.ndarray, mm: float, size: tuple[int, int]
) -> Image.Image:
    """Meshes in the camera's axes with their colours, seen from far away on white, `mm` wide around `centre` (2,)."""
    width, height = (OVERSAMPLING * side for side in size)
    scale = width / mm
    depth, _, surface = canvas = Canvas.blank(height, width, 6)
    for mesh, colours in parts:
        pixels = (mesh.vertices - (*centre, 0)) * (scale, -scale, 1) + (width / 2, height / 2, 0)
        values = np.hstack([vertex_normals(mesh), np.broadcast_to(colours, pixels.shape)])
        canvas.draw(pixels, mesh.faces, values, cull=True)

    covered = np.isfinite(depth)
    normals, colours = np.hsplit(surface[covered], 2)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    light, gloss = np.full(len(normals), AMBIENT, np.float32), np.zeros(len(normals), np.float32)
    for toward, strength in LIGHTS:
        halfway = np.add(toward, (0, 0, 1), dtype=np.float32)
        light += strength * (normals @ np.array(toward, np.float32)).clip(min=0)
        gloss += 0.4 * strength * (normals @ halfway / np.linalg.norm(halfway)).clip(min=0.5) ** 70
    openness = _openness(depth, covered, scale)[covered, None]
    # Light that reaches a crevice has bounced off its walls, and taken their colour.
    lit = colours * light[:, None] * (openness + 0.5 * (1 - openness) * colours) + gloss[:, None] * openness
    image = np.full((height, width, 3), 255, np.uint8)
    image[covered] = 255 * lit.clip(0, 1) ** (1 / 2.2)
    return Image.fromarray(image).reduce(OVERSAMPLING)


def _openness(depth: np.ndarray, covered: np.ndarray, pixels_per_mm: float) -> np.ndarray:
    """Ambient occlusion from the depth alone: what lies behind its surroundings is darker."""
    known, shade = np.where(covered, depth, 0), np.zeros_like(depth)
    for radius_mm in (0.7, 2.0, 5.0):
        side = 2 * round(radius_mm * pixels_per_mm / 2) + 1
        total, count = (uniform_filter(uniform_filter(a, side), side) for a in (known, covered.astype(np.float32)))
        shade += 0.26 * np.tanh((total / count.clip(min=1e-3) - known).clip(min=0) * 2.5 / radius_mm)
    return 1 - shade
