"""STL, binary and text."""

import os
from pathlib import Path

import numpy as np

from cuspid_shared.mesh import Mesh

HEADER_BYTES = 84
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read_binary(path: Path) -> Mesh:
    corners = np.fromfile(path, TRIANGLE, offset=HEADER_BYTES)["corners"].reshape(-1, 3)
    return Mesh(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))


def write_stl(mesh: Mesh, path: str | os.PathLike[str]) -> None:
    """Write a binary STL file."""
    corners = mesh.vertices.take(mesh.faces, axis=0)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles = np.zeros(len(corners), TRIANGLE)
    triangles["corners"] = corners
    triangles["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-30)
    with Path(path).open("wb") as file:
        file.write(b"Cuspid, millimetres".ljust(HEADER_BYTES - 4) + len(triangles).to_bytes(4, "little"))
        file.write(triangles.data)
