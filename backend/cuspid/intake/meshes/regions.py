"""A region of a surface with a smooth edge, which runs across the triangles and not along their saw-tooth.

Plans find their teeth by hash, so this must give the same bits on every machine: it smooths in whole numbers,
and leaves no sum to a library that might reorder it.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from cuspid.geometry.parts import part
from cuspid_shared.mesh import Mesh

SMOOTHING_MM, MOST_ROUNDS = 0.45, 250
PULLS = 8
MARGIN_MM = 4.0  # round the region, past which nothing bears on its edge
INSIDE, STEPS = 1 << 30, 32  # the value within the region; the places where an edge can be cut


def smooth_region(mesh: Mesh, chosen: np.ndarray, between: Sequence[np.ndarray] = ()) -> Mesh:
    """The `chosen` (F,) triangles of a welded mesh, less and plus parts of those at their edge.

    Where three regions meet, all draw back. This one then fills the hole, if it lies `between` the others (F,).
    """
    own = mesh.vertices.take(mesh.faces[chosen].ravel(), axis=0)
    near = np.ones(len(mesh.vertices), bool)
    for axis, low, high in zip(mesh.vertices.T, own.min(0) - MARGIN_MM, own.max(0) + MARGIN_MM, strict=True):
        near &= (low < axis) & (axis < high)
    local = np.flatnonzero(_touching(mesh.faces, near))
    faces, inside, rounds = mesh.faces[local], chosen[local], _rounds(mesh)
    reached = _corners(faces[inside], len(near)) & _corners(faces[~inside], len(near))
    for _ in range(math.isqrt(2 * rounds) + 1):
        reached[faces[_touching(faces, reached)]] = True
    in_band = _touching(faces, reached)
    if not in_band.any():
        return part(mesh.vertices, faces[inside])
    vertices, edge = _trimmed(
        mesh.vertices, faces[in_band], np.column_stack([it[local[in_band]] for it in (chosen, *between)]), rounds
    )
    kept = np.vstack([faces[inside & ~in_band], edge])
    return part(vertices, kept) if len(kept) else part(mesh.vertices, faces[inside])


def _rounds(mesh: Mesh) -> int:
    """Each round of averaging spreads a value by a third of an edge's square."""
    x, y, z = np.subtract(*mesh.vertices[mesh.faces[:: len(mesh.faces) // 2000 + 1, :2].T], dtype=float).T
    return int(np.clip(3 * SMOOTHING_MM * SMOOTHING_MM / (np.median(x * x + y * y + z * z) + 1e-9), 2, MOST_ROUNDS))


def _trimmed(
    vertices: np.ndarray, faces: np.ndarray, regions: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices with those of the new edge after them, and the triangles within the first of `regions` (F, R)."""
    corners = np.unique(faces.ravel(), return_inverse=True)[1]
    to_faces = sparse.csr_array((np.ones(faces.size, np.int64), corners, np.arange(0, faces.size + 1, 3)))
    to_vertices, uses = to_faces.T.tocsr(), np.bincount(corners)[:, None]
    values = to_vertices @ (INSIDE * regions.astype(np.int64)) // uses
    for _ in range(rounds):
        values = to_vertices @ (to_faces @ values) // (3 * uses)
    own, others = values[:, 0], values[:, 1:]
    own = own + np.minimum(own, others.sum(1) - others.max(1, initial=0))
    levels = 2 * own[corners.reshape(-1, 3)] - INSIDE + 1  # odd, so never zero
    count = (levels > 0).sum(1)
    crossed = np.flatnonzero(count % 3)
    # Turned so that the corner that is alone on its side comes first.
    order = (((levels[crossed] > 0) == (count[crossed, None] == 1)).argmax(1)[:, None] + np.arange(3)) % 3
    (a, b, c), level = (np.take_along_axis(it[crossed], order, 1).T for it in (faces, levels))
    ends, heights = (np.stack([np.tile(it[0], 2), np.append(it[1], it[2])]) for it in ((a, b, c), level))
    ends, heights = (np.where(ends[0] < ends[1], it, it[::-1]) for it in (ends, heights))
    _, first, which = np.unique(ends[0].astype(np.int64) << 32 | ends[1], return_index=True, return_inverse=True)
    (start, end), (here, there) = vertices[ends[:, first]].astype(float), np.abs(heights[:, first])
    share = _taut(start, end - start, here / (here + there), which)
    ab, ac = len(vertices) + which.reshape(2, -1)
    is_tip = count[crossed] == 1
    pieces = [np.column_stack([a, ab, ac])[is_tip], *(np.column_stack(it)[~is_tip] for it in ((ab, b, c), (ab, c, ac)))]
    return np.vstack([vertices, start + share[:, None] * (end - start)]), np.vstack([faces[count == 3], *pieces])


def _taut(starts: np.ndarray, edges: np.ndarray, shares: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Where to cut each edge (E, 3), nearer to the line between the next two cuts: uneven triangles bend a level line.

    `pairs` lists the first edge of each crossed triangle, and then the second.
    """
    others, uses = np.roll(pairs, len(pairs) // 2), np.bincount(pairs, minlength=len(shares))
    x, y, z = (edges * edges).T
    for _ in range(PULLS):
        points = starts + shares[:, None] * edges
        between = np.column_stack([np.bincount(pairs, axis[others], len(shares)) / uses for axis in points.T])
        u, v, w = ((between - starts) * edges).T
        shares = np.where(uses == 2, (shares + ((u + v + w) / (x + y + z + 1e-12)).clip(0, 1)) / 2, shares)
    return np.round(STEPS * shares).clip(1, STEPS - 1) / STEPS


def _corners(faces: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(faces.ravel(), minlength=count) > 0


def _touching(faces: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    return vertices[faces[:, 0]] | vertices[faces[:, 1]] | vertices[faces[:, 2]]
