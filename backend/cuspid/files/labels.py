"""A labelled surface, as its parts. Each part remembers where it came from, so that the surface can be kept."""

from dataclasses import dataclass

import numpy as np

from cuspid.geometry.parts import part
from cuspid_shared.mesh import Mesh

from .size_checks import require_scan_triangles

LARGEST_LABEL = 255
GUM = "gum"


@dataclass(frozen=True, eq=False)
class LabelledPart(Mesh):
    surface: Mesh
    in_surface: np.ndarray  # (F,) which of the surface's triangles its own are


def split_by_face(vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> dict[str, Mesh]:
    """Parts named 'label 14', and 'gum' for label 0."""
    require_scan_triangles(len(faces), "The labelled scan")
    if not ((labels == np.round(labels)) & (labels >= -1) & (labels <= LARGEST_LABEL)).all():
        raise ValueError("its labels are not tooth numbers")
    labels = labels.astype(int).clip(min=0)
    surface, parts = Mesh(vertices, faces), dict[str, Mesh]()
    for label in np.unique(labels):
        own = part(vertices, faces[chosen := np.flatnonzero(labels == label)])
        parts[f"label {label}" if label else GUM] = LabelledPart(own.vertices, own.faces, surface, chosen)
    return parts


def split_by_vertex(vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> dict[str, Mesh]:
    if labels.shape != (len(vertices),):
        raise ValueError(f"it has {len(vertices):,} vertices but {labels.size:,} labels")
    return split_by_face(vertices, faces, labels_of_faces(faces, labels))


def labels_of_faces(faces: np.ndarray, by_vertex: np.ndarray) -> np.ndarray:
    """A triangle takes the label of two of its corners, and is gum where all three differ."""
    a, b, c = by_vertex[faces].T
    return np.where((a == b) | (a == c), a, np.where(b == c, b, 0))
