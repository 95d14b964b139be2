"""A labelled scan, cut into its teeth and its gum."""

import numpy as np

from cuspid_shared.mesh import Mesh

from .polygons import part

LARGEST_LABEL = 255
GUM = "gum"


def split_by_face(vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> dict[str, Mesh]:
    """Parts named 'label 14', and 'gum' for label 0."""
    if not ((labels == np.round(labels)) & (labels >= -1) & (labels <= LARGEST_LABEL)).all():
        raise ValueError("its labels are not tooth numbers")
    labels = labels.astype(int).clip(min=0)
    return {f"label {label}" if label else GUM: part(vertices, faces[labels == label]) for label in np.unique(labels)}


def split_by_vertex(vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> dict[str, Mesh]:
    """A triangle takes the label of two of its corners, and is gum where all three differ."""
    if labels.shape != (len(vertices),):
        raise ValueError(f"it has {len(vertices):,} vertices but {labels.size:,} labels")
    a, b, c = labels[faces].T
    return split_by_face(vertices, faces, np.where((a == b) | (a == c), a, np.where(b == c, b, 0)))
