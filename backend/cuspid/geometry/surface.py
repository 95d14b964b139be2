"""From any pile of triangles to a closed, outward-facing surface."""

import numpy as np

from cuspid_shared.mesh import Mesh

from .compiled import kernel
from .distance import cross, minus, row


def weld(mesh: Mesh) -> Mesh:
    """The same triangles on shared vertices, numbered in order of first use. Unused vertices are dropped."""
    vertices = np.add(mesh.vertices, 0.0, dtype=float, order="C")  # adding zero makes -0.0 and 0.0 one key
    kept, corners = _first_uses(vertices.view(np.uint64), np.array(mesh.faces, np.int32).ravel())
    return Mesh(vertices.take(kept, axis=0), corners.reshape(-1, 3))


@kernel
def _first_uses(keys: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumbers `corners` in place through a hash table of the vertices' bits; also gives the vertices kept."""
    bits = 4
    while 1 << bits < 1.25 * len(keys):
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    kept, count = np.empty(len(keys), np.int32), 0
    for corner, vertex in enumerate(corners):
        x, y, z = keys[vertex, 0], keys[vertex, 1], keys[vertex, 2]
        mixed = np.uint64(0)
        for word in (x, y, z):
            mixed = (mixed ^ word ^ (word >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(mixed >> np.uint64(64 - bits))
        while table[slot] >= 0:
            other = kept[table[slot]]
            if keys[other, 0] == x and keys[other, 1] == y and keys[other, 2] == z:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], kept[count] = count, vertex
            count += 1
        corners[corner] = table[slot]
    return kept[:count], corners


def close(mesh: Mesh) -> Mesh:
    """The mesh welded and facing outward, with each hole capped by a fan to its centre.

    The caps' centres and triangles come after the mesh's own.
    """
    return cap(*open_surface(mesh))


def open_surface(mesh: Mesh) -> tuple[Mesh, np.ndarray]:
    """The mesh welded and facing outward, and the edges (E, 2) along which it is open, directed as in their faces."""
    mesh = weld(mesh)
    edges, tidy = rim(mesh.faces)
    if not tidy:
        mesh = _wound_alike(_without_repeats(mesh))
        edges, _ = rim(mesh.faces)
    capped = cap(mesh, edges)
    if _volumes(capped.vertices, capped.faces).sum() < 0:
        return Mesh(mesh.vertices, mesh.faces[:, ::-1].copy()), edges[:, ::-1]
    return mesh, edges


def rim(faces: np.ndarray) -> tuple[np.ndarray, bool]:
    """The directed edges (E, 2) that no opposite edge cancels, and whether no edge is used twice the same way."""
    return _uncancelled(np.sort(_edge_keys(faces)))


def cap(mesh: Mesh, edges: np.ndarray) -> Mesh:
    if not len(edges):
        return mesh
    hole = holes(edges)
    centres = np.column_stack([np.bincount(hole, axis) for axis in mesh.vertices[edges[:, 0]].T])
    fans = np.column_stack([edges[:, ::-1], len(mesh.vertices) + hole]).astype(np.int32)
    return Mesh(np.vstack([mesh.vertices, centres / np.bincount(hole)[:, None]]), np.vstack([mesh.faces, fans]))


def holes(edges: np.ndarray) -> np.ndarray:
    """Which hole, counted from 0, each rim edge belongs to."""
    return np.unique(_roots(np.array(edges, np.int64, order="C"), edges.max() + 1)[edges[:, 0]], return_inverse=True)[1]


def shared_edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each edge of just two faces: its first corner (E, 2) in each, and whether both run along it the same way."""
    keys = _edge_keys(faces)
    order = np.argsort(keys)
    keys = keys[order]
    same = np.pad(keys[1:] >> 1 == keys[:-1] >> 1, 1)
    first = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    return np.column_stack([order[first], order[first + 1]]), keys[first] == keys[first + 1]


def sheets(corners: np.ndarray, clashing: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From `shared_edges`: each face's connected sheet, and whether to flip it so that the sheet is wound alike."""
    # Each face is two items, as it is and flipped; items that can lie side by side are linked.
    links = corners // 3 * 2
    links[:, 1] += clashing
    root = _roots(np.vstack([links, links ^ 1]), 2 * count)[::2]
    return root // 2, root % 2 == 1


def distinct(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of faces on the same corners, and for each face (F,) which of those it repeats."""
    a, b, c = faces.T.astype(np.int64)
    keys = np.column_stack([np.minimum(np.minimum(a, b), c) << 32 | np.maximum(np.maximum(a, b), c), a + b + c])
    order = np.lexsort(keys.T[::-1])
    is_first = np.append(True, np.diff(keys[order], axis=0).any(1))
    original = np.empty(len(faces), np.int64)
    original[order] = order[is_first][np.cumsum(is_first) - 1]
    is_kept = original == np.arange(len(faces))
    return np.flatnonzero(is_kept), (np.cumsum(is_kept) - 1)[original]


def groups(links: np.ndarray, count: int) -> np.ndarray:
    """Which group, counted from 0, `links` (N, 2) put each of `count` items in."""
    root = _roots(np.array(links, np.int64, order="C"), count)
    return (np.cumsum(root == np.arange(count)) - 1)[root]


def vertex_normals(mesh: Mesh) -> np.ndarray:
    """Unit normals (V, 3), to which each face adds by its area."""
    normals = _summed_normals(np.ascontiguousarray(mesh.vertices, float), np.array(mesh.faces, np.int32))
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)


@kernel
def _summed_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    normals = np.zeros_like(vertices)
    for face in range(len(faces)):
        a, b, c = row(vertices, faces[face, 0]), row(vertices, faces[face, 1]), row(vertices, faces[face, 2])
        normal = cross(minus(b, a), minus(c, a))
        for corner in range(3):
            for axis in range(3):
                normals[faces[face, corner], axis] += normal[axis]
    return normals


@kernel
def _edge_keys(faces: np.ndarray) -> np.ndarray:
    """For each corner, its edge as one sortable number: the lower vertex, the higher, and a bit for the direction."""
    keys = np.empty(faces.size, np.int64)
    for face in range(len(faces)):
        for side in range(3):
            a, b = np.int64(faces[face, side]), np.int64(faces[face, (side + 1) % 3])
            keys[3 * face + side] = min(a, b) << 32 | max(a, b) << 1 | (a > b)
    return keys


@kernel
def _uncancelled(sorted_keys: np.ndarray) -> tuple[np.ndarray, bool]:
    edges, count = np.empty((len(sorted_keys), 2), np.int32), 0
    tidy, uses, balance = True, 0, 0
    for index, key in enumerate(sorted_keys):
        uses, balance = uses + 1, balance + 1 - 2 * (key & 1)
        if index + 1 < len(sorted_keys) and sorted_keys[index + 1] >> 1 == key >> 1:
            continue
        low, high = key >> 32, (key & 0xFFFFFFFF) >> 1
        if low != high:
            tidy &= uses + abs(balance) == 2
            for _ in range(abs(balance)):
                edges[count, 0], edges[count, 1] = (low, high) if balance > 0 else (high, low)
                count += 1
        uses = balance = 0
    return edges[:count].copy(), tidy


@kernel
def _roots(links: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` items, the lowest item that `links` (N, 2) join it to."""
    root = np.arange(count)
    for link in range(len(links)):
        a, b = links[link, 0], links[link, 1]
        while root[a] != root[b]:
            if root[a] < root[b]:
                a, b = b, a
            above = root[a]
            root[a] = root[b]
            a = above
    for item in range(count):
        root[item] = root[root[item]]
    return root


@kernel
def _volumes(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Six times the signed volume of each face's cone to the vertices' mean."""
    x, y, z = vertices[:, 0] - vertices[:, 0].mean(), vertices[:, 1], vertices[:, 2]
    y, z = y - y.mean(), z - z.mean()
    volumes = np.empty(len(faces))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        volumes[face] = (
            x[a] * (y[b] * z[c] - z[b] * y[c]) + y[a] * (z[b] * x[c] - x[b] * z[c]) + z[a] * (x[b] * y[c] - y[b] * x[c])
        )
    return volumes


def _without_repeats(mesh: Mesh) -> Mesh:
    """Each triangle once, whichever way it faces, and none that has a corner twice."""
    first = distinct(mesh.faces)[0]
    proper = first[np.diff(np.sort(mesh.faces[first], axis=1)).all(1)]
    return Mesh(mesh.vertices, mesh.faces[proper if len(proper) else first])


def _wound_alike(mesh: Mesh) -> Mesh:
    """Flips faces to agree with their neighbours, and each connected sheet to face outward."""
    sheet, flip = sheets(*shared_edges(mesh.faces), len(mesh.faces))
    flip ^= (np.bincount(sheet, _volumes(mesh.vertices, mesh.faces) * np.where(flip, -1, 1)) < 0)[sheet]
    return Mesh(mesh.vertices, np.where(flip[:, None], mesh.faces[:, ::-1], mesh.faces))
