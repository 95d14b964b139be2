"""Whether a closed mesh passes through itself."""

import numpy as np

from cuspid.geometry.compiled import kernel, tight_kernel
from cuspid.geometry.distance import Point, cross, dot, minus, row
from cuspid.geometry.tree import END, FIRST, SECOND_CHILD, Tree, build_tree


def intersects_itself(vertices: np.ndarray, faces: np.ndarray) -> bool:
    """Whether any edge passes through a triangle that it does not touch."""
    vertices = np.ascontiguousarray(vertices, float)
    return _any_crossing(vertices, build_tree(vertices, np.array(faces, np.int32), leaf_size=3))


@tight_kernel
def _pierces(start: Point, end: Point, a: Point, b: Point, c: Point) -> bool:
    normal = cross(minus(b, a), minus(c, a))
    a, b, c, along = minus(a, start), minus(b, start), minus(c, start), minus(end, start)
    if dot(a, normal) * dot(minus(a, along), normal) >= 0:
        return False
    sides = dot(cross(a, b), along), dot(cross(b, c), along), dot(cross(c, a), along)
    return sides[0] * sides[1] > 0 and sides[1] * sides[2] > 0


@kernel
def _edge_crosses(vertices: np.ndarray, faces: np.ndarray, one: int, other: int) -> bool:
    a, b, c = corners = faces[other, 0], faces[other, 1], faces[other, 2]
    for side in range(3):
        start, end = faces[one, side], faces[one, (side + 1) % 3]
        if start > end or start in corners or end in corners:  # the face beyond has the edge the other way round
            continue
        if _pierces(row(vertices, start), row(vertices, end), row(vertices, a), row(vertices, b), row(vertices, c)):
            return True
    return False


@kernel
def _any_crossing(vertices: np.ndarray, tree: Tree) -> bool:
    faces, links, boxes = tree
    waiting = [(0, 0)]
    while len(waiting):
        a, b = waiting.pop()
        apart = False
        for axis in range(3):
            apart |= boxes[a, axis] > boxes[b, axis + 3] or boxes[b, axis] > boxes[a, axis + 3]
        if apart:
            continue
        if links[a, END] - links[a, FIRST] < links[b, END] - links[b, FIRST]:
            a, b = b, a
        second = links[a, SECOND_CHILD] + 0  # widened like the other indices, which numba's list needs
        if second:
            waiting.append((a + 1, second if a == b else b))
            waiting.append((second, second if a == b else b))
            if a == b:
                waiting.append((a + 1, a + 1))
            continue
        for one in range(links[a, FIRST], links[a, END]):
            for other in range(links[b, FIRST], links[b, END]):
                if _edge_crosses(vertices, faces, one, other) or _edge_crosses(vertices, faces, other, one):
                    return True
    return False
