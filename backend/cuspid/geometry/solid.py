"""A mesh prepared for distance and contact queries."""

import numpy as np

from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh

from .distance import CELL_MM, Field, signed_distances
from .surface import close
from .tree import MAX_DEPTH, build_tree

LARGEST_MM = 120.0  # bounds the grid's memory


class Solid:
    """The space that a mesh encloses once its holes are capped. Everything public is in the mesh's coordinates.

    `frame` gives the axes to work in. With a tooth's own frame, results do not depend on how the case lies.
    `is_closed` promises that the mesh is already welded, closed and facing outward.
    """

    def __init__(
        self, mesh: Mesh, frame: np.ndarray | None = None, *, is_closed: bool = False, name: str = "A mesh"
    ) -> None:
        closed = mesh if is_closed else close(mesh)
        self.vertices = np.ascontiguousarray(closed.vertices, float)
        self.faces = np.ascontiguousarray(closed.faces, np.int32)
        self.frame = rigid.compose(np.eye(3), self.vertices.mean(0)) if frame is None else frame
        local = rigid.move(rigid.inverse(self.frame), self.vertices)
        self.clusters = build_tree(local, np.arange(len(local), dtype=np.int32)[:, None], leaf_size=8)
        self.box = self.clusters.boxes[0].reshape(2, 3)  # in the frame
        if (size := np.ptp(self.box, axis=0).max()) > LARGEST_MM:
            raise BadInput(f"{name} is {size:.0f} mm across, too large for a tooth. Check its units and stray parts.")
        low, high = np.floor(self.box[0] / CELL_MM) - 1, np.ceil(self.box[1] / CELL_MM) + 1
        grid = np.zeros((high - low + 1).astype(int), np.float32)
        self.field = Field(local, build_tree(local, self.faces, leaf_size=6), low * CELL_MM, grid)
        self.searched = False  # whether its grid has begun to fill

    def signed_distance(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Exact distances (N,), negative inside, and outward unit normals (N, 3).

        The nearest points of the surface are `points - distances[:, None] * normals`.
        """
        out = np.empty((len(points), 4))
        signed_distances(self.field, rigid.move(rigid.inverse(self.frame), points), out, np.empty(MAX_DEPTH, np.int32))
        return out[:, 0], out[:, 1:] @ self.frame[:3, :3].T
