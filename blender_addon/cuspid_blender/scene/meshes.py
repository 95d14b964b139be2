"""Meshes in and out of Blender, as whole arrays.

Integers are `np.intc`: on Windows `np.int32` is a C long, which Blender copies one number at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from cuspid_shared.mesh import Mesh

# An imported mesh is centred on its origin, which rounds its coordinates. This attribute keeps the file's own, so
# that the mesh keeps its hash.
SOURCE = "cuspid_source"
SAME_MM = 0.004

_last_hashed: dict[int, tuple[tuple[np.ndarray, ...], str]] = {}  # by tooth: what was hashed, and the hash


def build(name: str, mesh: Mesh, to_local: np.ndarray | None = None) -> bpy.types.Mesh:
    """A smooth-shaded mesh. With `to_local` (4, 4) its vertices are moved, and the given ones are remembered."""
    data = bpy.data.meshes.new(name)
    data.vertices.add(len(mesh.vertices))
    data.loops.add(mesh.faces.size)
    data.polygons.add(len(mesh.faces))
    data.attributes[".corner_vert"].data.foreach_set("value", mesh.faces.astype(np.intc).ravel())
    data.polygons.foreach_set("loop_start", np.arange(0, mesh.faces.size, 3, dtype=np.intc))
    set_vertices(data, mesh.vertices if to_local is None else mesh.moved(to_local).vertices)
    if to_local is not None:
        source = data.attributes.new(SOURCE, "FLOAT_VECTOR", "POINT")
        source.data.foreach_set("vector", mesh.vertices.astype(np.float32).ravel())
    data.update(calc_edges=True)
    return data


def set_vertices(data: bpy.types.Mesh, vertices: np.ndarray) -> None:
    data.attributes["position"].data.foreach_set("vector", vertices.astype(np.float32).ravel())
    data.update_tag()


def vertices_of(data: bpy.types.Mesh, attribute: str = "position") -> np.ndarray:
    """(V, 3) float32."""
    vertices = np.empty((len(data.vertices), 3), np.float32)
    if len(vertices):
        data.attributes[attribute].data.foreach_get("vector", vertices.ravel())
    return vertices


def faces_of(data: bpy.types.Mesh) -> np.ndarray:
    """Triangles (F, 3)."""
    faces = np.empty((triangle_count(data), 3), np.intc)
    if len(faces) > len(data.polygons):
        data.loop_triangles.foreach_get("vertices", faces.ravel())
    elif len(faces):  # all triangles, and this way is a hundred times faster
        data.attributes[".corner_vert"].data.foreach_get("value", faces.ravel())
    return faces


def triangle_count(data: bpy.types.Mesh) -> int:
    return len(data.loops) - 2 * len(data.polygons)


def as_seen(obj: bpy.types.Object) -> bpy.types.Mesh:
    """The object's mesh after its modifiers and shape keys."""
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data if _is_modified(obj) else obj.data


def is_evaluated(obj: bpy.types.Object) -> bool:
    """Whether `as_seen` can be trusted: Blender may skip the modifiers of a hidden object."""
    return not _is_modified(obj) or obj.visible_get()


@contextmanager
def as_if_seen(obj: bpy.types.Object) -> Iterator[bpy.types.Mesh]:
    """`as_seen`, for hidden objects too. Not while drawing, since it may add an object for the moment."""
    if is_evaluated(obj):
        yield as_seen(obj)
        return
    stand_in = obj.copy()
    try:
        stand_in.animation_data_clear()
        stand_in.hide_viewport = False
        bpy.context.scene.collection.objects.link(stand_in)
        yield as_seen(stand_in)
    finally:
        bpy.data.objects.remove(stand_in)


def _is_modified(obj: bpy.types.Object) -> bool:
    return bool(obj.modifiers or obj.data.shape_keys)


def read(data: bpy.types.Mesh, matrix: np.ndarray) -> Mesh:
    """The mesh moved by `matrix` (4, 4), with the file's own coordinates where it still lies as it was imported."""
    faces = faces_of(data)
    with np.errstate(all="ignore"):  # the caller names a mesh with NaN
        vertices = Mesh(vertices_of(data), faces).moved(matrix).vertices.astype(np.float32)
        if SOURCE in data.attributes and len(vertices):
            source = vertices_of(data, SOURCE)
            if np.abs(vertices - source).max() < SAME_MM:
                return Mesh(source, faces)
        return Mesh(vertices, faces[:, ::-1].copy() if np.linalg.det(matrix) < 0 else faces)


def hash_of(tooth: int, data: bpy.types.Mesh, matrix: np.ndarray, mesh: Mesh | None = None) -> str:
    """The hash of what `read` gives, which is `mesh` if that is at hand.

    The panel asks at every redraw, so the last answer is kept with a copy of the arrays: comparing is far quicker.
    """
    corners = np.empty(len(data.loops), np.intc)
    if len(corners):
        data.attributes[".corner_vert"].data.foreach_get("value", corners)
    arrays = matrix, vertices_of(data), corners, np.array(len(data.polygons))
    if tooth not in _last_hashed or not all(map(np.array_equal, arrays, _last_hashed[tooth][0])):
        _last_hashed[tooth] = arrays, (mesh or read(data, matrix)).hash
    return _last_hashed[tooth][1]
