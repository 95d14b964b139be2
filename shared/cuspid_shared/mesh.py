"""A triangle mesh as two plain arrays, known by its content."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

MAX_TEETH = 52
MAX_TRIANGLES_A_TOOTH = 1_000_000
MAX_TRIANGLES_A_CASE = 10_000_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """`vertices` (V, 3) in millimetres and `faces` (F, 3), welded or not. Neither changes once hashed."""

    vertices: np.ndarray
    faces: np.ndarray

    @cached_property
    def hash(self) -> str:
        """SHA-256 of the triangles' corners as float32, so that welding does not change it."""
        corners = self.vertices.astype("<f4", copy=False).take(self.faces, axis=0)
        return hashlib.sha256(corners.data).hexdigest()

    def moved(self, matrix: np.ndarray) -> "Mesh":
        return Mesh(self.vertices @ matrix[:3, :3].T + matrix[:3, 3], self.faces)
