"""Draws crowns in a grid, for looking at them without Blender."""

from collections.abc import Sequence

import igl
import numpy as np
from PIL import Image, ImageDraw

from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

ENAMEL = np.array([250, 243, 226])
PAPER = (38, 42, 50)
LIGHT = np.array([-0.5, 0.55, 0.67])
FIELD_MM = 14.0


def view(tilt_deg: float, turn_deg: float = 0.0) -> np.ndarray:
    """Tilt 0 looks down on the biting surface; 90 looks at the side that faces the tongue, or turned 180, the cheek."""
    tilt, turn = np.radians([tilt_deg, turn_deg])
    return rigid.rotation_of(np.array([-tilt, 0, 0])) @ rigid.rotation_of(np.array([0, 0, turn]))


def drawn(mesh: Mesh, rotation: np.ndarray, pixels: int, label: str = "") -> Image.Image:
    vertices = mesh.vertices @ rotation.T
    corners = vertices[mesh.faces]
    normals = igl.per_face_normals(vertices, mesh.faces.astype(np.int64))
    shade = 0.22 + 0.62 * (normals @ LIGHT).clip(0) + 0.18 * normals[:, 2] ** 2
    facing = np.flatnonzero(normals[:, 2] > 0)
    order = facing[np.argsort(corners[facing, :, 2].sum(1))]
    outlines = (corners[order, :, :2] * (1, -1) / FIELD_MM + 0.5) * 2 * pixels
    picture = Image.new("RGB", (2 * pixels, 2 * pixels), PAPER)
    pen = ImageDraw.Draw(picture)
    for outline, colour in zip(outlines.reshape(-1, 6), (shade[order, None] * ENAMEL).astype(int), strict=True):
        pen.polygon(outline.tolist(), tuple(colour.tolist()))
    picture = picture.reduce(2)
    ImageDraw.Draw(picture).text((4, 2), label, "lightgray", font_size=13)
    return picture


def grid(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    side = rows[0][0].width
    sheet = Image.new("RGB", (side * max(map(len, rows)), side * len(rows)), PAPER)
    for y, row in enumerate(rows):
        for x, picture in enumerate(row):
            sheet.paste(picture, (x * side, y * side))
    return sheet
