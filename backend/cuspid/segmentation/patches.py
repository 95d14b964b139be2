"""A surface as a graph of small patches, whose links are cheap to cut along hollows, as at the gum line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from cuspid.geometry.sampling import cells_of, unit
from cuspid.geometry.surface import groups, shared_edges, sheets
from cuspid_shared.mesh import Mesh

from .views import View

PATCH_MM, FINE_MM, NEAR_MM = 0.36, 0.14, 0.6  # a patch's size, and that within so far of a likely border
GRAIN_MM = 0.17  # over which normals are smoothed
HOLLOW_MM, BLUR_MM = 3.3, 0.15  # a hollow of this radius costs 1 / e; none counts as sharper than the other
CHEAPEST, MOST_BULGE = 0.05, 0.15
WHOLE = 2000  # flows are whole numbers: so many to a millimetre of flat surface
_CORNERS = NEAR_MM * (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5)


@dataclass(frozen=True, eq=False)
class Patches:
    """P patches, each one or more whole triangles, so that the work does not grow with the scan's resolution."""

    of_faces: np.ndarray  # (F,)
    centres: np.ndarray  # (P, 3)
    normals: np.ndarray  # (P, 3) outward
    areas: np.ndarray  # (P,)
    links: np.ndarray  # (L, 2)
    lengths: np.ndarray  # (L,) of the border that each link crosses

    @classmethod
    def of(cls, mesh: Mesh, views: Sequence[View], borders: np.ndarray) -> "Patches":
        """`mesh` is welded, and its outside is what `views` see. Patches are finer round `borders` (N, 3)."""
        a, b, c = (mesh.vertices.take(corner, axis=0) for corner in mesh.faces.T)
        centres, normals = (a + b + c) / 3, np.cross(b - a, c - a) / 2
        corners, clashing = shared_edges(mesh.faces)
        sheet, flipped = sheets(corners, clashing, len(centres))
        normals[flipped] *= -1
        facing = np.zeros(len(centres))
        for view in views:
            seen = view.faces[view.faces >= 0]
            facing += np.bincount(sheet[seen], np.sign(normals[seen] @ view.axes[2]), len(centres))
        normals[facing[sheet] < 0] *= -1

        is_fine = np.isin(cells_of(centres, NEAR_MM), np.unique(cells_of(borders[:, None] + _CORNERS, NEAR_MM)))
        pairs, cell = corners // 3, cells_of(centres, np.where(is_fine, FINE_MM, PATCH_MM)[:, None])
        is_inner = cell[pairs[:, 0]] == cell[pairs[:, 1]]
        patch = groups(pairs[is_inner], len(centres))
        areas = np.sqrt(np.einsum("fk,fk->f", normals, normals)) + 1e-12
        sums = np.column_stack([np.bincount(patch, part) for part in (*centres.T * areas, *normals.T, areas)])

        start = corners[~is_inner, 0]
        ends = (mesh.vertices.take(mesh.faces.ravel()[it], axis=0) for it in (start, start // 3 * 3 + (start + 1) % 3))
        one, other = patch[pairs[~is_inner]].T
        # Summed as vectors, a border's saw-tooth adds nothing to its length.
        steps = np.subtract(*ends) * np.where((one < other) ^ flipped[start // 3], 1, -1)[:, None]
        keys, link = np.unique(np.minimum(one, other) << 32 | np.maximum(one, other), return_inverse=True)
        lengths = np.sqrt(sum(np.bincount(link, axis) ** 2 for axis in steps.T))
        links = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
        return cls(patch, sums[:, :3] / sums[:, 6:], unit(sums[:, 3:6]), sums[:, 6], links, lengths)

    @cached_property
    def hollowness(self) -> np.ndarray:
        """The curvature (L,) across each link, per millimetre; negative on a bulge."""
        one, other = self.links.T
        step = self.centres.take(one, axis=0) - self.centres.take(other, axis=0)
        apart = np.sqrt(np.einsum("lk,lk->l", step, step)) + 1e-9
        nearness = sparse.csr_array((np.exp(-0.5 * (apart / GRAIN_MM) ** 2), (one, other)), (len(self.areas),) * 2)
        own = self.normals * self.areas[:, None]
        normals = unit(own + nearness @ own + nearness.T @ own)
        turn = normals.take(one, axis=0) - normals.take(other, axis=0)
        return -np.einsum("lk,lk->l", step, turn) / apart / (apart + BLUR_MM)

    @cached_property
    def costs(self) -> np.ndarray:
        return self.lengths * (CHEAPEST + np.exp(-HOLLOW_MM * self.hollowness.clip(min=-MOST_BULGE)))

    def grown(self, chosen: np.ndarray, steps: int = 1) -> np.ndarray:
        """A choice (P,) with its neighbours."""
        chosen = chosen.copy()
        for _ in range(steps):
            chosen[self.links[chosen[self.links[:, 0]] | chosen[self.links[:, 1]]]] = True
        return chosen

    def border(self, chosen: np.ndarray) -> np.ndarray:
        """Which links (L,) lead out of a choice (P,)."""
        return chosen[self.links[:, 0]] != chosen[self.links[:, 1]]

    def islands(self, labels: np.ndarray) -> np.ndarray:
        """Which connected stretch of one label each patch lies in."""
        return groups(self.links[labels[self.links[:, 0]] == labels[self.links[:, 1]]], len(labels))

    def cut(
        self, wishes: np.ndarray, free: np.ndarray, among: np.ndarray | None = None, costs: np.ndarray | None = None
    ) -> np.ndarray:
        """The choice (P,) with the most of `wishes` (P,) a square millimetre, less the cost of its border.

        Patches that are not `free` go by their wish. Those that are not `among` are no part of the surface.
        """
        among = np.ones(len(wishes), bool) if among is None else among
        costs = self.costs if costs is None else costs
        free, chosen = free & among, (wishes > 0) & among
        count, node = int(free.sum()), np.cumsum(free) - 1
        source, sink = count, count + 1
        node[~free] = np.where(chosen[~free], source, sink)
        one, other = self.links.T
        used = np.flatnonzero((free[one] | free[other]) & among[one] & among[other])
        one, other, gains, own = node[one[used]], node[other[used]], (wishes * self.areas)[free], np.arange(count)
        starts = np.concatenate([one, other, np.where(gains > 0, source, own)])
        ends = np.concatenate([other, one, np.where(gains > 0, own, sink)])
        room = np.ceil(WHOLE * np.concatenate([costs[used], costs[used], np.abs(gains)])).clip(max=1e6)
        graph = sparse.csr_array(
            (room.astype(np.int32), (starts.astype(np.int32), ends.astype(np.int32))), (sink + 1,) * 2
        )
        left = graph - maximum_flow(graph, source, sink).flow
        left.eliminate_zeros()
        reached = np.zeros(sink + 1, bool)
        reached[breadth_first_order(left, source, return_predecessors=False)] = True
        chosen[free] = reached[:count]
        return chosen
