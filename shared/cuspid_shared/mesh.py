"""A triangle mesh as two plain arrays, known by its content."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .errors import BadInput

MAX_TEETH = 52
MAX_TRIANGLES_A_TOOTH = 1_000_000
MAX_TRIANGLES_A_SCAN = 4_000_000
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

    @cached_property
    def flaw(self) -> str | None:
        """What makes the mesh unusable, to follow its name in a message."""
        if not len(self.faces):
            return "is an empty mesh"
        if self.faces.min() < 0 or self.faces.max() >= len(self.vertices):
            return "has triangles on vertices that it lacks"
        if not np.isfinite(self.vertices).all():
            return "has coordinates that are not numbers (NaN or infinity)"
        return None

    def moved(self, matrix: np.ndarray) -> "Mesh":
        return Mesh(self.vertices @ matrix[:3, :3].T + matrix[:3, 3], self.faces)


def require_within_limits(triangles: dict[str, int]) -> None:
    """Refuses too large a case from its teeth's triangle counts, which are keyed by what messages call them."""
    if len(triangles) > MAX_TEETH:
        raise BadInput(f"There are {len(triangles)} teeth, and the most is {MAX_TEETH}. Leave out what is not a tooth.")
    for name, count in triangles.items():
        if count > MAX_TRIANGLES_A_TOOTH:
            raise BadInput(f"{name} has {count:,} triangles, and the most is {MAX_TRIANGLES_A_TOOTH:,}. Decimate it.")
    if (total := sum(triangles.values())) > MAX_TRIANGLES_A_CASE:
        raise BadInput(f"The case has {total:,} triangles, and the most is {MAX_TRIANGLES_A_CASE:,}. Decimate it.")
