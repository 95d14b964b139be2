"""Butterfly subdivision, which keeps a mesh's vertices and adds one on a smooth curve along each edge."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

STENCIL = np.array([8, 8, 2, 2, -1, -1, -1, -1]) / 16  # an edge's ends, its two apexes, and the four wings beyond


class Subdivision(NamedTuple):
    matrix: sparse.csr_array  # (fine, coarse), whose first rows are the identity
    faces: np.ndarray


def subdivision(faces: np.ndarray) -> Subdivision:
    """For a closed, consistently wound mesh."""
    count = int(faces.max()) + 1
    tail, head, apex = (np.roll(faces, -turn, axis=1).ravel().astype(np.int64) for turn in range(3))
    order = np.argsort(tail * count + head)
    keys = (tail * count + head)[order]

    def side(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return order[np.searchsorted(keys, start * count + end)]

    forward = np.flatnonzero(tail < head)
    a, b, c = tail[forward], head[forward], apex[forward]
    backward = side(b, a)
    d = apex[backward]
    columns = np.column_stack([a, b, c, d, *(apex[side(*edge)] for edge in ((c, b), (a, c), (d, a), (b, d)))])
    rows = np.repeat(np.arange(len(a)), len(STENCIL))
    on_edges = sparse.csr_array((np.tile(STENCIL, len(a)), (rows, columns.ravel())), (len(a), count))
    middle = np.empty(len(tail), np.int32)
    middle[forward] = middle[backward] = count + np.arange(len(a))
    corners = np.hstack([faces, middle.reshape(-1, 3)])
    fine = corners[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3)
    return Subdivision(sparse.vstack([sparse.eye_array(count), on_edges], "csr", np.float32), fine.astype(np.int32))
