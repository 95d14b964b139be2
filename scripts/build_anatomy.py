"""Derive the shipped mean crowns and their frames from the shape model: build_anatomy.py SHAPE_MODEL.npz"""

import sys

import numpy as np
from safetensors.numpy import save_file
from scipy.spatial import cKDTree

from cuspid.teeth.anatomy import FILE
from cuspid_shared import fdi, rigid

EDGE_MM = 1.0  # how much of a front tooth's top counts as its biting edge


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


def main(shape_model: str) -> None:
    data = np.load(shape_model)
    means = dict(zip(data["fdi"].tolist(), data["mean"].astype(float), strict=True))
    arrays = {}
    for tooth in (tooth for tooth in means if not fdi.is_left(tooth)):
        place = frame(tooth, means)
        points = rigid.move(rigid.inverse(place), means[tooth])
        arrays[f"{tooth}.place"] = place
        arrays[f"{tooth}.points"] = points.astype(np.float16)
        arrays[f"{tooth}.normals"] = outward_normals(points).astype(np.float16)
    save_file(arrays, FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
