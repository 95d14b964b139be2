"""Derive the shipped mean crowns and their frames from the shape model.

python -m scripts.build.anatomy SHAPE_MODEL.npz
"""

import sys

import numpy as np
from safetensors.numpy import save_file
from scipy.spatial import ConvexHull, cKDTree

from cuspid.anatomy.mean_crowns import FILE, LOOKUP_CELL_MM, LOOKUP_CELLS
from cuspid_shared import fdi, rigid

EDGE_MM = 1.0  # how much of a front tooth's top counts as its biting edge
MODES = 40


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def outward_normals(points: np.ndarray) -> np.ndarray:
    around = points[cKDTree(points).query(points, k=10)[1]]
    normals = np.linalg.svd(around - around.mean(1, keepdims=True))[2][:, 2]
    return normals * np.sign(np.sum(normals * (points - points.mean(0)), axis=1, keepdims=True))


def frame(tooth: int, means: dict[int, np.ndarray]) -> np.ndarray:
    """Back teeth stand upright in their mean posture. A front tooth's axis runs from its base's middle to its edge."""
    points = means[tooth]
    centre = points.mean(0)
    z = np.array([0.0, 1.0 if fdi.is_lower(tooth) else -1.0, 0.0])
    mesial = means[tooth - 1 if fdi.position(tooth) > 1 else fdi.mirrored(tooth)].mean(0)
    along = mesial - means.get(tooth + 1, points).mean(0)
    edge = points[points @ z > (points @ z).max() - EDGE_MM]
    if fdi.position(tooth) <= 2:
        line = np.linalg.svd(edge - edge.mean(0))[2][0]
        along = line * np.sign(line @ along)
    x = unit(along - z * (along @ z)) * fdi.mesial_sign(tooth)
    if fdi.is_front(tooth):
        axis = edge.mean(0) - points[outward_normals(points) @ z < -0.7].mean(0)
        z = unit(axis - x * (axis @ x))
    return rigid.compose(np.column_stack([x, np.cross(z, x), z]), centre)


def triangulated(points: np.ndarray) -> np.ndarray:
    """A crown is star-shaped about its centre, so the hull of its points' directions joins them into a surface."""
    directions = unit(points / points.std(0))
    faces = ConvexHull(directions).simplices
    return np.where(np.linalg.det(directions[faces])[:, None] > 0, faces, faces[:, ::-1])


def on_base(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The flat base and its rounded edge, which show where the gum stood and not the tooth."""
    base = normals[:, 2] < -0.8
    return (points - points[base].mean(0)) @ unit(normals[base].mean(0)) > -0.45


def main(shape_model: str) -> None:
    data = np.load(shape_model)
    means = dict(zip(data["fdi"].tolist(), data["mean"].astype(float), strict=True))
    arrays: dict[str, np.ndarray] = {}
    for tooth in (tooth for tooth in means if not fdi.is_left(tooth)):
        place = frame(tooth, means)
        points = rigid.move(rigid.inverse(place), means[tooth])
        normals, tree = outward_normals(points), cKDTree(points)
        index = list(means).index(tooth)
        modes = data["modes"][index, :MODES] @ place[:3, :3] * np.sqrt(data["variance"][index, :MODES, None, None])
        cells = (np.indices([LOOKUP_CELLS] * 3).transpose(1, 2, 3, 0) + 0.5 - LOOKUP_CELLS / 2) * LOOKUP_CELL_MM
        parts = {
            "place": place,
            "points": points.astype(np.float16),
            "normals": normals.astype(np.float16),
            "faces": triangulated(points).astype(np.int16),
            "base": on_base(points, normals),
            "modes": np.einsum("kpi,pi->pk", modes, normals).astype(np.float16),
            "neighbours": tree.query(points, k=9)[1][:, 1:].astype(np.int16),
            "lookup": tree.query(cells)[1].astype(np.int16),
        }
        arrays |= {f"{tooth}.{name}": np.ascontiguousarray(array) for name, array in parts.items()}
    save_file(arrays, FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
