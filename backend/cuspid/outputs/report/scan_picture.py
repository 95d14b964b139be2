"""A segmented scan as a picture, for those who check it without Blender."""

import numpy as np
from PIL import Image, ImageDraw

from cuspid.geometry.sampling import unit
from cuspid.intake.scan import GUM, Scan
from cuspid_shared import fdi
from cuspid_shared.doubts import GUM_COLOUR, colour_of, doubts_in_words
from cuspid_shared.mesh import Mesh

from .picture import picture

SIDE, BORDER_MM = 560, 12.0
VIEWS = ((0, 0), (62, 0), (55, 75), (55, -75))  # the eye's tilt from above the bite, and its bearing from the front


def scan_picture(scan: Scan) -> Image.Image:
    """From above the bite, from the front and from both sides, with each tooth's number; unsure ones are red."""
    parts = {label: mesh for label in (GUM, *scan.teeth) if (mesh := scan.cut(label))}
    row = fdi.along_arch(scan.teeth, fdi.arch_of(scan.teeth[0]))
    centres = np.array([parts[tooth].vertices.mean(0) for tooth in row])
    forward, up = _axes(centres, row, scan.mesh)
    sheet = Image.new("RGB", (2 * SIDE, 2 * SIDE), "white")
    for index, (tilt, bearing) in enumerate(np.radians(VIEWS)):
        toward = np.cos(bearing) * forward + np.sin(bearing) * np.cross(up, forward)
        eye, right = np.cos(tilt) * up + np.sin(tilt) * toward, np.cross(up, toward)
        axes = np.array([right, np.cross(eye, right), eye])
        places = (centres @ axes.T)[:, :2]
        middle, mm = (places.min(0) + places.max(0)) / 2, np.ptp(places, axis=0).max() + 2 * BORDER_MM
        coloured = [
            (_facing(mesh, axes), np.array(colour_of(label, label in scan.unsure) if label else GUM_COLOUR))
            for label, mesh in parts.items()
        ]
        pen = ImageDraw.Draw(view := picture(coloured, middle, mm, (SIDE, SIDE)))
        for tooth, (x, y) in zip(row, (places - middle) * (1, -1) * SIDE / mm + SIDE / 2, strict=True):
            pen.text((x, y), f"{tooth}{'?' * (tooth in scan.unsure)}", "black", anchor="mm", font_size=15)
        sheet.paste(view, (index % 2 * SIDE, index // 2 * SIDE))
    lines = [f"Look at {text}." for _, text in doubts_in_words(scan.unsure, scan.reasons)]
    ImageDraw.Draw(sheet).multiline_text((SIDE + 10, 10), "\n".join(lines), "red", font_size=16)
    return sheet


def _axes(centres: np.ndarray, row: list[int], mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Toward the front teeth, and toward the bite."""
    away = centres - centres.mean(0)
    up = np.linalg.svd(away)[2][2]
    up *= np.copysign(1, up @ (centres.mean(0) - mesh.vertices.mean(0)))
    forward = -np.array([fdi.position(tooth) for tooth in row]) @ away
    return unit(forward - (forward @ up) * up), up


def _facing(mesh: Mesh, axes: np.ndarray) -> Mesh:
    """In a view's axes, with every triangle turned to the eye, since a scan may be wound either way."""
    corners = (vertices := mesh.vertices @ axes.T)[mesh.faces]
    away = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] < 0
    return Mesh(vertices, np.where(away[:, None], mesh.faces[:, ::-1], mesh.faces))
