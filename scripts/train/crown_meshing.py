"""Meshes the shape model's mean crowns, which are points without faces."""

import igl
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from cuspid.anatomy.mean_crowns import MeanCrown
from cuspid.crowns.model.subdivision import subdivision
from cuspid.geometry.surface import vertex_normals
from cuspid_shared.mesh import Mesh

BASE_DENSITY = 0.6  # of vertices on the flat base, which has no anatomy to show
SMOOTHNESS = (0.35, 0.05)  # at the base's rim, where the points are ragged, and at the biting surface
RIM_IRONING = 6.0
FISSURE_GAIN, FISSURE_MM = 1.9, 0.2


def meshed(crown: MeanCrown) -> Mesh:
    """Wraps an icosahedron around the points, subdividing it to 2,562 vertices and spreading them as it goes."""
    sphere, faces = igl.icosahedron()
    tree = cKDTree(crown.points)
    finer = subdivision(faces)
    # In whitened coordinates a crown is nearly round, so each direction has its point.
    round_points = crown.points @ np.linalg.inv(np.linalg.cholesky(np.cov(crown.points.T))).T
    round_points /= np.linalg.norm(round_points, axis=1, keepdims=True)
    vertices, faces = crown.points[(finer.matrix @ sphere @ round_points.T).argmax(1)], finer.faces
    for _ in range(3):
        finer = subdivision(faces)
        vertices, faces = finer.matrix @ vertices, finer.faces.astype(np.int64)
        for _ in range(30):
            vertices = _projected(_spread(vertices, faces, crown), crown, tree)
    for _ in range(4):
        vertices = _through(vertices, faces, crown.points)
    on_base = np.interp(vertex_normals(Mesh(vertices, faces))[:, 2:], (-0.3, 0.0), (1, 0))
    for _ in range(3):
        vertices += on_base * (_among_neighbours(vertices, faces) - vertices) / 2
    return Mesh(vertices, faces.astype(np.int32))


def with_even_rim(mesh: Mesh) -> Mesh:
    """Irons out the wrinkles that the ragged points leave around the base."""
    faces = mesh.faces.astype(np.int64)
    near_base = (vertex_normals(mesh)[:, 2:] < -0.5).astype(float)
    for _ in range(12):
        near_base = _among_neighbours(near_base, faces)
    same = sparse.eye_array(len(near_base))
    neighbours = sparse.csr_array(igl.adjacency_matrix(faces))
    laplacian = same - sparse.diags_array(1 / neighbours.sum(1)) @ neighbours
    bending = laplacian.T @ sparse.diags_array(RIM_IRONING * (10 * near_base[:, 0]).clip(0, 1) + 0.1) @ laplacian
    return Mesh(splu(sparse.csc_array(same + bending)).solve(mesh.vertices.astype(float)), mesh.faces)


def with_deeper_fissures(mesh: Mesh) -> Mesh:
    """Averaging many patients blurs the fissures, which lie a little apart in each. An unsharp mask cuts them again."""
    faces = mesh.faces.astype(np.int64)
    normals, blurred = vertex_normals(mesh), mesh.vertices
    for _ in range(3):
        blurred = _among_neighbours(blurred, faces)
    hollow = np.sum((blurred - mesh.vertices) * normals, axis=1).clip(0) * (3 * normals[:, 2]).clip(0, 1)
    hollow = (hollow + 2 * _among_neighbours(hollow[:, None], faces)[:, 0]) / 3
    depth = FISSURE_MM * np.tanh(FISSURE_GAIN * hollow / FISSURE_MM)
    return Mesh(mesh.vertices - depth[:, None] * normals, mesh.faces)


def _among_neighbours(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    neighbours = igl.adjacency_matrix(faces)
    return neighbours @ vertices / np.asarray(neighbours.sum(1)).reshape(-1, 1)


def _spread(vertices: np.ndarray, faces: np.ndarray, crown: MeanCrown) -> np.ndarray:
    """Each vertex drawn toward its larger faces."""
    on_base = igl.per_face_normals(vertices, faces) @ crown.place[1, :3] * np.sign(crown.place[1, 2]) < -0.8
    weight = igl.doublearea(vertices, faces) * np.where(on_base, BASE_DENSITY, 1)
    around = sparse.csr_array((np.repeat(weight, 3), (faces.ravel(), np.arange(faces.size) // 3)))
    return around @ vertices[faces].mean(1) / around.sum(1)[:, None]


def _projected(vertices: np.ndarray, crown: MeanCrown, tree: cKDTree) -> np.ndarray:
    """Onto the blend of the nearest points' tangent planes."""
    distance, near = tree.query(vertices, 6)
    weight = np.exp(-((distance**2 - distance[:, :1] ** 2) / 0.3**2))[..., None]
    centre, normal = ((weight * values[near]).sum(1) / weight.sum(1) for values in (crown.points, crown.normals))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    return vertices - normal * np.sum((vertices - centre) * normal, axis=1, keepdims=True)


def _through(vertices: np.ndarray, faces: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Moved along the normals to the least bent surface that passes through the points."""
    _, face, nearest = igl.point_mesh_squared_distance(points, vertices, faces)
    shares = igl.barycentric_coordinates(nearest, *(vertices[corner] for corner in faces[face].T))
    at_points = sparse.csr_array(
        (shares.ravel(), (np.arange(shares.size) // 3, faces[face].ravel())), (len(points), len(vertices))
    )
    normals = vertex_normals(Mesh(vertices, faces))
    laplacian = igl.cotmatrix(vertices, faces)
    smoothness = np.interp(normals[:, 2], (-0.2, 0.4), SMOOTHNESS)
    bending = laplacian.T @ sparse.diags_array(smoothness**2) @ laplacian
    miss = np.sum((points - nearest) * (at_points @ normals), axis=1)
    pull = at_points.T @ miss - np.sum(bending @ vertices * normals, axis=1)
    return vertices + normals * splu(sparse.csc_array(at_points.T @ at_points + bending)).solve(pull)[:, None]
