"""The separate bodies of a mesh: specks beside a tooth, or the teeth of an arch that was saved as one mesh."""

from collections.abc import Sequence

import numpy as np

from cuspid.geometry.parts import joined, part
from cuspid.geometry.sampling import areas_of
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh

from .samples import sample, spreads
from .shells import outer_triangles

CELL_MM = 0.5
# Whatever comes this near the tooth is part of it. Bodies further apart never lie in touching cells.
AT_THE_TOOTH_MM = 2 * CELL_MM * 3**0.5
LARGEST_TOOTH_GIRTH_MM = 9.0  # even in a model at twice the size. A palate is no cavity
LARGEST_GRID = 96**3
LARGEST_SPECK = 0.25  # of the main body's area
SMALLEST_TOOTH = 0.15  # of the area of the third largest body, since the first two may be gums
LEAST_SHARE_OF_TEETH = 0.12


def without_specks(mesh: Mesh, name: str) -> Mesh:
    """A tooth in millimetres, less small bodies that lie away from it and, if it is hollow, its inner wall."""
    kept = all_but_specks(mesh, name)
    return mesh if kept is None else part(mesh.vertices, mesh.faces[kept])


def all_but_specks(mesh: Mesh, name: str) -> np.ndarray | None:
    """Which triangles (F,) are the tooth's; None where nothing is to be dropped."""
    if (outer := outside_if_hollow(mesh)) is None:
        return _near_the_tooth(mesh, name)
    kept = outer.copy()
    if (near := _near_the_tooth(part(mesh.vertices, mesh.faces[outer]), name)) is not None:
        kept[outer] = near
    return kept


def outside_if_hollow(mesh: Mesh) -> np.ndarray | None:
    """Which triangles (F,) are the outside, if a mesh in millimetres is a hollow tooth."""
    is_jaw = (points := sample(mesh)) is not None and spreads(points)[1] > LARGEST_TOOTH_GIRTH_MM
    return None if is_jaw else outer_triangles(mesh)


def _near_the_tooth(mesh: Mesh, name: str) -> np.ndarray | None:
    if _is_one_cloud(mesh.vertices):
        return None
    from scipy.spatial import KDTree

    welded, body, areas = _bodies(mesh)
    kept = np.arange(len(areas)) == areas.argmax()
    vertex_body = np.empty(len(welded.vertices), int)
    vertex_body[welded.faces] = body[:, None]
    reached = kept.copy()
    while reached.any() and not kept.all():  # a tooth may be a patchwork of bodies, each near the next
        others = np.flatnonzero(~kept[vertex_body])
        gaps = KDTree(welded.vertices[reached[vertex_body]]).query(
            welded.vertices[others], distance_upper_bound=AT_THE_TOOTH_MM
        )[0]
        reached = np.isin(np.arange(len(areas)), vertex_body[others[np.isfinite(gaps)]])
        kept |= reached
    if kept.all() and len(np.unique(mesh.faces)) == len(mesh.vertices):
        return None
    if areas[~kept].max(initial=0) > LARGEST_SPECK * areas[kept].sum():
        raise BadInput(f"{name} holds two large bodies that lie apart. Save each tooth as a mesh of its own.")
    return kept[body]


def teeth_of_arch(mesh: Mesh) -> list[Mesh]:
    """The mesh's large bodies, each with the small ones nearest to it. Fewer than four are no arch: then none."""
    from scipy.spatial import KDTree

    welded, body, areas = _bodies(mesh)
    but_gums = np.sort(areas)[:-2]
    large = np.flatnonzero(areas > SMALLEST_TOOTH * but_gums.max(initial=0))
    if not 4 <= len(large) <= 64 or but_gums.sum() < LEAST_SHARE_OF_TEETH * areas.sum():
        return []
    corners = welded.vertices[welded.faces[:, 0]]
    sums = np.column_stack([np.bincount(body, axis) for axis in corners.T])
    centres = sums / np.bincount(body)[:, None]
    # The patches of one tooth lie closer together than its own width.
    if np.ptp(centres[large], axis=0).max() < 1.5 * np.sqrt(np.median(areas[large])):
        return []
    owner, in_large = np.arange(len(areas)), np.isin(body, large)
    small = np.setdiff1d(owner, large)
    owner[small] = body[in_large][KDTree(corners[in_large]).query(centres[small])[1]]
    return [part(mesh.vertices, mesh.faces[owner[body] == index]) for index in large]


def halves_of(mesh: Mesh) -> list[Mesh]:
    """Its two largest bodies, if they are alike in size, as two jaws in one file are; otherwise none."""
    _, body, areas = _bodies(mesh)
    largest = np.argsort(-areas, kind="stable")[:2]
    is_pair = len(largest) == 2 and areas[largest[1]] > LARGEST_SPECK * areas[largest[0]]
    return [part(mesh.vertices, mesh.faces[body == index]) for index in largest] if is_pair else []


def shared_bodies(meshes: Sequence[Mesh]) -> list[set[int]]:
    """For each mesh, the connected surfaces that it is part of when all are welded together."""
    body = _bodies(joined(meshes))[1]
    return [set(np.unique(own).tolist()) for own in np.split(body, np.cumsum([len(it.faces) for it in meshes[:-1]]))]


def _is_one_cloud(vertices: np.ndarray) -> bool:
    """A quick proof that there is no speck, without welding: the vertices fill one lump of touching cells."""
    from scipy import ndimage

    cells = np.ascontiguousarray(vertices.T, np.float32)
    cells -= cells.min(1, keepdims=True)
    cells *= 1 / CELL_MM
    shape = np.floor(cells.max(1)).astype(float) + 1
    if not shape.prod() <= LARGEST_GRID:
        return False
    np.floor(cells, out=cells)
    filled = np.zeros(shape.astype(int), bool)
    filled.ravel()[(np.array([shape[1] * shape[2], shape[2], 1], np.float32) @ cells).astype(np.intp)] = True
    return ndimage.label(filled, np.ones((3, 3, 3)))[1] == 1


def _bodies(mesh: Mesh) -> tuple[Mesh, np.ndarray, np.ndarray]:
    """The mesh welded, each triangle's body (F,), and each body's area."""
    from cuspid.geometry.surface import holes, weld

    welded = weld(mesh)
    body = holes(np.vstack([welded.faces[:, :2], welded.faces[:, ::2]]))[: len(mesh.faces)]  # labels joined edges
    return welded, body, np.bincount(body, areas_of(welded.vertices[welded.faces]))
