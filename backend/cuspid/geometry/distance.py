"""Exact signed distance to a closed surface, and a grid that remembers it wherever it was asked for.

Points are tuples of three floats, which stay in registers.
"""

from typing import NamedTuple

import numpy as np

from .compiled import inlined_kernel, tight_kernel
from .tree import END, FIRST, SECOND_CHILD, Tree

Point = tuple[float, float, float]
CELL_MM = 0.3
ROUNDING_MM = 1e-5  # the grid holds float32


class Field(NamedTuple):
    vertices: np.ndarray
    triangles: Tree
    corner: np.ndarray  # where grid[0, 0, 0] lies
    grid: np.ndarray  # 0 until first asked for, so untouched pages cost nothing; threads can only write the same value


@inlined_kernel
def row(array: np.ndarray, index: int) -> Point:
    return array[index, 0], array[index, 1], array[index, 2]


@tight_kernel
def minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@tight_kernel
def scaled(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor, a[2] * factor


@tight_kernel
def dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@tight_kernel
def cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined_kernel
def moved(matrix: np.ndarray, point: Point) -> Point:
    x, y, z = dot(row(matrix, 0), point), dot(row(matrix, 1), point), dot(row(matrix, 2), point)
    return x + matrix[0, 3], y + matrix[1, 3], z + matrix[2, 3]


@inlined_kernel
def box_distance_squared(boxes: np.ndarray, node: int, point: Point) -> float:
    x = max(boxes[node, 0] - point[0], point[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - point[1], point[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - point[2], point[2] - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@inlined_kernel
def _nearest_on_edge(a: Point, b: Point) -> Point:
    back = minus(a, b)
    return minus(a, scaled(back, min(max(dot(a, back) / (dot(back, back) + 1e-300), 0.0), 1.0)))


@inlined_kernel
def _nearest_on_triangle(a: Point, b: Point, c: Point, normal: Point) -> Point:
    """The triangle's point nearest to the origin. Triangles without area are their edges."""
    nearest, least = scaled(normal, dot(a, normal) / dot(normal, normal)), np.inf
    for start, end in ((a, b), (b, c), (c, a)):
        if dot(cross(start, end), normal) <= 0:
            on_edge = _nearest_on_edge(start, end)
            if dot(on_edge, on_edge) < least:
                nearest, least = on_edge, dot(on_edge, on_edge)
    return nearest


@tight_kernel
def nearest(field: Field, point: Point, stack: np.ndarray, within_mm: float) -> tuple[Point, Point, int]:
    """The way from the point to the surface; and the triangle there: its normal, of any length, and its last vertex."""
    faces, links, boxes = field.triangles
    least, way, face_normal, vertex = within_mm**2, (np.inf, 0.0, 0.0), (0.0, 0.0, 0.0), 0
    stack[0], top = 0, 1
    while top:
        top -= 1
        node = np.int64(stack[top])
        gap = box_distance_squared(boxes, node, point)
        while gap < least and links[node, SECOND_CHILD]:
            near, far = node + 1, np.int64(links[node, SECOND_CHILD])
            gap, far_gap = box_distance_squared(boxes, near, point), box_distance_squared(boxes, far, point)
            if far_gap < gap:
                near, far, gap, far_gap = far, near, far_gap, gap
            node, stack[top] = near, far
            top += far_gap < least
        if gap >= least:
            continue
        for face in range(links[node, FIRST], links[node, END]):
            a = minus(row(field.vertices, faces[face, 0]), point)
            b = minus(row(field.vertices, faces[face, 1]), point)
            c = minus(row(field.vertices, faces[face, 2]), point)
            normal = cross(minus(b, a), minus(c, a))
            if dot(a, normal) ** 2 > least * dot(normal, normal):  # even its plane is too far
                continue
            candidate = _nearest_on_triangle(a, b, c, normal)
            if dot(candidate, candidate) < least:
                least, way, face_normal, vertex = dot(candidate, candidate), candidate, normal, faces[face, 2]
    return way, face_normal, vertex


@tight_kernel
def _circles_origin(a: Point, b: Point) -> int:
    """How an edge crosses the +x axis, seen along z. Its twin in the next face gives exactly the opposite."""
    turn = a[0] * b[1] - a[1] * b[0]
    return int(a[1] <= 0 < b[1] and turn > 0) - int(b[1] <= 0 < a[1] and turn < 0)


@tight_kernel
def _is_inside(field: Field, point: Point, stack: np.ndarray) -> bool:
    """The winding number along a ray up z. Unlike normals, it stays right where caps cut through the crown."""
    faces, links, boxes = field.triangles
    x, y, z = point
    winding, stack[0], top = 0, 0, 1
    while top:
        top -= 1
        node = stack[top]
        if not (
            boxes[node, 0] <= x <= boxes[node, 3] and boxes[node, 1] <= y <= boxes[node, 4] and z <= boxes[node, 5]
        ):
            continue
        if links[node, SECOND_CHILD]:
            stack[top], stack[top + 1] = node + 1, links[node, SECOND_CHILD]
            top += 2
            continue
        for face in range(links[node, FIRST], links[node, END]):
            a = minus(row(field.vertices, faces[face, 0]), point)
            b = minus(row(field.vertices, faces[face, 1]), point)
            c = minus(row(field.vertices, faces[face, 2]), point)
            facing = _circles_origin(a, b) + _circles_origin(b, c) + _circles_origin(c, a)
            if facing and facing * dot(a, cross(b, c)) > 0:
                winding += facing
    return winding > 0


@tight_kernel
def signed_distance(field: Field, point: Point, stack: np.ndarray) -> tuple[float, Point]:
    """Negative inside; and the direction in which it grows."""
    way, normal, _ = nearest(field, point, stack, np.inf)
    distance = np.sqrt(dot(way, way))
    if distance < 1e-9:
        return 0.0, scaled(normal, 1 / np.sqrt(dot(normal, normal) + 1e-300))
    if _is_inside(field, point, stack):
        distance = -distance
    return distance, scaled(way, -1 / distance)


@tight_kernel
def signed_distance_below(field: Field, point: Point, bound: float, stack: np.ndarray) -> float:
    """The signed distance if it is below `bound`, which is often settled by the side alone."""
    inside = _is_inside(field, point, stack)
    if not inside and bound <= 0:
        return np.inf
    way = nearest(field, point, stack, np.inf if inside else bound)[0]
    return -np.sqrt(dot(way, way)) if inside else np.sqrt(dot(way, way))


@tight_kernel
def signed_distances(field: Field, points: np.ndarray, out: np.ndarray, stack: np.ndarray) -> None:
    for index in range(len(points)):
        out[index, 0], (out[index, 1], out[index, 2], out[index, 3]) = signed_distance(field, row(points, index), stack)


@tight_kernel
def _fill(field: Field, i: int, j: int, k: int, stack: np.ndarray) -> None:
    point = field.corner[0] + i * CELL_MM, field.corner[1] + j * CELL_MM, field.corner[2] + k * CELL_MM
    field.grid[i, j, k] = signed_distance(field, point, stack)[0]


@inlined_kernel
def _in_cells(field: Field, point: Point) -> tuple[Point, float]:
    """The nearest place within the grid, counted in cells, and the squared distance to it in millimetres."""
    x, y, z = scaled(minus(point, (field.corner[0], field.corner[1], field.corner[2])), 1 / CELL_MM)
    wide, deep, high = field.grid.shape
    within = min(max(x, 0.0), wide - 1.001), min(max(y, 0.0), deep - 1.001), min(max(z, 0.0), high - 1.001)
    beyond = minus((x, y, z), within)
    return within, dot(beyond, beyond) * CELL_MM**2


@inlined_kernel
def _from_beyond(distance: float, beyond_squared: float) -> float:
    """The grid's box holds the solid, so leaving it leads away at a right angle at least."""
    return np.sqrt(max(distance, 0.0) ** 2 + beyond_squared) if beyond_squared else distance


@inlined_kernel
def rough_bound(field: Field, point: Point, slack_mm: float, stack: np.ndarray) -> float:
    """A lower bound from one grid node, on a lattice of about `slack_mm`, so that far queries share their nodes."""
    (x, y, z), beyond = _in_cells(field, point)
    stride = 1
    while 2 * stride * CELL_MM <= slack_mm:
        stride *= 2
    i = min(int(x / stride + 0.5) * stride, field.grid.shape[0] - 1)
    j = min(int(y / stride + 0.5) * stride, field.grid.shape[1] - 1)
    k = min(int(z / stride + 0.5) * stride, field.grid.shape[2] - 1)
    if field.grid[i, j, k] == 0:
        _fill(field, i, j, k, stack)
    off = x - i, y - j, z - k
    return _from_beyond(field.grid[i, j, k] - CELL_MM * np.sqrt(dot(off, off)) - ROUNDING_MM, beyond)


@inlined_kernel
def from_cell(field: Field, point: Point, certain: bool, stack: np.ndarray) -> float:
    """From the eight nodes around the point: a lower bound if `certain`, else the interpolated estimate."""
    (x, y, z), beyond = _in_cells(field, point)
    estimate, bound = 0.0, -np.inf
    for node in range(8):
        i, j, k = int(x) + (node >> 2), int(y) + (node >> 1 & 1), int(z) + (node & 1)
        if field.grid[i, j, k] == 0:
            _fill(field, i, j, k, stack)
        off = abs(x - i), abs(y - j), abs(z - k)
        if certain:
            bound = max(bound, field.grid[i, j, k] - CELL_MM * np.sqrt(dot(off, off)) - ROUNDING_MM)
        else:
            estimate += field.grid[i, j, k] * (1 - off[0]) * (1 - off[1]) * (1 - off[2])
    return _from_beyond(bound if certain else estimate, beyond)
