"""Colours by vertex, in linear RGB, the same in the report and in the video."""

import igl
import numpy as np
from scipy import sparse

from cuspid.geometry.surface import vertex_normals
from cuspid_shared.mesh import Mesh

from .gum import Gum
from .jaws import PlacedCrown

ATTACHMENT = np.array([0.22, 0.50, 0.78])  # real ones are tooth-coloured, and would not show
NECK, BODY, EDGE = (0.88, 0.75, 0.56), (0.93, 0.87, 0.75), (0.91, 0.89, 0.84)
FISSURE = np.array([0.62, 0.50, 0.36])
MUCOSA, ATTACHED_GUM, MARGIN = (0.50, 0.12, 0.14), (0.72, 0.27, 0.27), (0.72, 0.23, 0.24)


def enamel_colours(crown: PlacedCrown) -> np.ndarray:
    """Warm at the neck, paler toward the biting edge, and darker in the fissures and between the teeth: (V, 3)."""
    heights = crown.seen.vertices[:, 2]
    colours = _ramp(heights / heights.max(), (-1.0, 0.1, 1.0), (NECK, BODY, EDGE))
    mesial, _, biting = vertex_normals(crown.seen).T
    depth = (_hollowness(crown.seen).clip(0, 0.8) * biting.clip(min=0) + 0.4 * mesial**4)[:, None]
    return colours * (1 - depth + depth * FISSURE)


def gum_colours(gum: Gum) -> np.ndarray:
    """Coral near the teeth, and redder away from them: (V, 3)."""
    below = gum.lowest_margin_mm - gum.vertices[..., 2].mean(axis=0)
    return _ramp(below, (-5.0, -1.0, 1.0, 8.0), (MARGIN, ATTACHED_GUM, ATTACHED_GUM, MUCOSA))


def _ramp(values: np.ndarray, stops: tuple[float, ...], colours: tuple[tuple[float, ...], ...]) -> np.ndarray:
    return np.column_stack([np.interp(values, stops, channel) for channel in zip(*colours, strict=True)])


def _hollowness(mesh: Mesh) -> np.ndarray:
    """Mean curvature in 1/mm, positive in grooves, averaged over a few rings of neighbours."""
    faces = mesh.faces.astype(np.int64)
    adjacent = sparse.csr_array(igl.adjacency_matrix(faces), dtype=float)
    pull = np.einsum("vk,vk->v", igl.cotmatrix(mesh.vertices, faces) @ mesh.vertices, vertex_normals(mesh))
    area = igl.massmatrix(mesh.vertices, faces, igl.MASSMATRIX_TYPE_BARYCENTRIC).diagonal()
    pull, area = (adjacent @ (adjacent @ np.nan_to_num(np.column_stack([pull, area]), posinf=0, neginf=0))).T
    return pull / (2 * area + 1e-9)
