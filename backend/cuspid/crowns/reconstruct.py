"""The model's version of a real crown, and the crown's own low-pass versions."""

from collections.abc import Sequence
from dataclasses import dataclass

import igl
import numpy as np

from cuspid.geometry.queries import distances_mm
from cuspid.geometry.surface import weld
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh

from .model.crown_model import crown_model
from .model.encode import crown_points, fit_to_mesh, surface_to_fit
from .model.library import ModelPath
from .model.spectrum import harmonics
from .shaping import Crown, mesh_of, shape_of

UNLIKE_MM = 0.2  # a mean distance that sound crowns stay well under
MOST_BANDS = 1024
MOST_FILTERED_FACES = 40_000  # the eigenproblem's time and memory grow with vertices times bands


@dataclass(frozen=True, eq=False)
class Filtered:
    bands: int
    mesh: Mesh
    recovery_error_mm2: float  # the paper's shape recovery error: the mean squared shift of a vertex
    distance_mm: float  # mean, from the crown's vertices to the filtered surface


def reconstruct(mesh: Mesh, tooth: int, model: ModelPath = None) -> tuple[Crown, float]:
    """A closed crown, decoded from 16 numbers, a size and a pose, and the mesh's mean distance from it in mm.

    The mesh may be open, which completes its walls, or have a root, which is left out.
    """
    crowns = crown_model(tooth, model, coarse=True)
    fit = fit_to_mesh(mesh, crowns)
    shape = shape_of(tooth, fit.code, fit.scale, model)
    made = mesh_of(shape, model)
    distance_mm = distances_mm(crown_points(surface_to_fit(mesh), 2000, tooth, fit).points, made.moved(fit.pose)).mean()
    notes = (f"The mesh is unlike a sound tooth {tooth}. Check its number.",) if distance_mm > UNLIKE_MM else ()
    return Crown(shape, made, fit.pose, notes=notes), float(distance_mm)


def low_passed(mesh: Mesh, band_counts: Sequence[int]) -> list[Filtered]:
    """The mesh kept to each number of its own lowest harmonics. A very fine mesh is decimated first."""
    surface = surface_to_fit(mesh)
    if len(surface.faces) > MOST_FILTERED_FACES:
        surface = weld(Mesh(*igl.qslim(surface.vertices, surface.faces.astype(np.int32), MOST_FILTERED_FACES)[:2]))
    most = min(MOST_BANDS, len(surface.vertices) - 2)
    if not 4 <= min(band_counts) <= max(band_counts) <= most:
        raise BadInput(f"This mesh can be filtered to between 4 and {most} coefficients. Give a count in that range.")
    own, versions = harmonics(surface, max(band_counts)), []
    for bands in band_counts:
        smooth = Mesh(own.low_pass(surface.vertices, bands), surface.faces)
        error_mm2 = np.sum((smooth.vertices - surface.vertices) ** 2, axis=1).mean()
        versions.append(Filtered(bands, smooth, error_mm2, distances_mm(surface.vertices, smooth).mean()))
    return versions
