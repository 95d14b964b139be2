"""A tree of bounding boxes over triangles or points, built in linear time along a Morton curve."""

from typing import NamedTuple

import numpy as np

from .compiled import kernel

MAX_DEPTH = 64
FIRST, END, SECOND_CHILD = 0, 1, 2


class Tree(NamedTuple):
    """Nodes in depth-first order, so that a node's first child follows it."""

    items: np.ndarray  # (N, corners) vertex numbers, ordered so that each node holds one run of them
    links: np.ndarray  # (nodes, 3): FIRST and END of its run, and SECOND_CHILD, which is 0 for a leaf
    boxes: np.ndarray  # (nodes, 6): the low corner, then the high one


def build_tree(vertices: np.ndarray, items: np.ndarray, leaf_size: int) -> Tree:
    keys = np.sort(_morton_keys(vertices, items))
    items = items.take(keys & 0xFFFFFFFF, axis=0)
    links = _split(keys >> 32, leaf_size)
    return Tree(items, links, _bound(vertices, items, links))


@kernel
def _morton_keys(vertices: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Each item's place along the curve in the high half of a number, and its index in the low half."""
    # Cells lie on a fixed lattice about the origin, so that the tree hardly changes when the mesh hardly does.
    reach = 1.0
    for value in vertices.ravel():
        while abs(value) >= reach:
            reach *= 2
    keys = np.empty(len(items), np.int64)
    for item in range(len(items)):
        code = 0
        for axis in range(3):
            total = 0.0
            for corner in range(items.shape[1]):
                total += vertices[items[item, corner], axis]
            cell = int((total / items.shape[1] / reach + 1) * 512)
            for shift, mask in ((16, 0x030000FF), (8, 0x0300F00F), (4, 0x030C30C3), (2, 0x09249249)):
                cell = (cell | cell << shift) & mask
            code |= cell << axis
        keys[item] = code << 32 | item
    return keys


@kernel
def _split(codes: np.ndarray, leaf_size: int) -> np.ndarray:
    links, count = np.empty((2 * len(codes), 3), np.int32), 0
    waiting = [(0, len(codes), -1)]
    while waiting:
        first, end, parent = waiting.pop()
        links[count, FIRST], links[count, END], links[count, SECOND_CHILD] = first, end, 0
        if parent >= 0:
            links[parent, SECOND_CHILD] = count
        if end - first > leaf_size:
            middle, differing = (first + end) // 2, codes[first] ^ codes[end - 1]
            if differing:  # split where the highest differing bit turns on
                low, middle = first, end - 1
                while middle - low > 1:
                    probe = (low + middle) // 2
                    if codes[probe] ^ codes[first] < codes[probe] ^ codes[end - 1]:
                        low = probe
                    else:
                        middle = probe
            waiting.append((middle, end, count))
            waiting.append((first, middle, -1))
        count += 1
    return links[:count].copy()


@kernel
def _bound(vertices: np.ndarray, items: np.ndarray, links: np.ndarray) -> np.ndarray:
    boxes, corners, width = np.empty((len(links), 6)), items.ravel(), items.shape[1]
    for node in range(len(links) - 1, -1, -1):
        second = links[node, SECOND_CHILD]
        if second:
            for axis in range(3):
                boxes[node, axis] = min(boxes[node + 1, axis], boxes[second, axis])
                boxes[node, axis + 3] = max(boxes[node + 1, axis + 3], boxes[second, axis + 3])
            continue
        low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
        for index in range(links[node, FIRST] * width, links[node, END] * width):
            x, y, z = vertices[corners[index], 0], vertices[corners[index], 1], vertices[corners[index], 2]
            low = min(low[0], x), min(low[1], y), min(low[2], z)
            high = max(high[0], x), max(high[1], y), max(high[2], z)
        for axis in range(3):
            boxes[node, axis], boxes[node, axis + 3] = low[axis], high[axis]
    return boxes
