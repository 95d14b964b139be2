"""Meshes in and out of Blender, as whole arrays.

Integers are `np.intc`: on Windows `np.int32` is a C long, which Blender copies one number at a time.
"""

import bpy
import numpy as np

from cuspid_shared.mesh import Mesh

# An imported mesh is centred on its origin, which rounds its coordinates. This attribute keeps the file's own, so
# that the mesh keeps its hash.
SOURCE = "cuspid_source"
SAME_MM = 0.004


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
    if not obj.modifiers and not obj.data.shape_keys:
        return obj.data
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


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
