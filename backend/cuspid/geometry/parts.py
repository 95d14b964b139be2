"""Meshes taken apart and put together."""

from collections.abc import Iterable

import numpy as np

from cuspid_shared.mesh import Mesh


def part(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """The mesh of these faces, without the vertices that they do not use."""
    if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise ValueError("a face names a vertex that is not there")
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    return Mesh(vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[faces])


def joined(meshes: Iterable[Mesh]) -> Mesh:
    first, *others = meshes = list(meshes)
    if not others:
        return first
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces))
