"""What the encoders read: points with normals (N, 6) of right teeth, and which kind each tooth is."""

import numpy as np

from cuspid.geometry.sampling import Cloud, facets
from cuspid.geometry.surface import vertex_normals
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

POINTS = 400
FEWEST_VERTICES = 1000
KINDS = 16


def farthest_points(surface: Mesh) -> np.ndarray:
    """The paper's input (POINTS, 6): the farthest vertices of a welded, outward mesh, and their normals."""
    vertices = Cloud(surface.vertices.astype(float), vertex_normals(surface), np.ones(len(surface.vertices)))
    return as_input((vertices if len(surface.vertices) >= FEWEST_VERTICES else facets(surface)).farthest(POINTS))


def as_input(cloud: Cloud) -> np.ndarray:
    return np.hstack([cloud.points, cloud.normals])


def seen_from(frames: np.ndarray, clouds: np.ndarray) -> np.ndarray:
    """Clouds (..., N, 6) in the coordinates of `frames` (..., 4, 4)."""
    points = rigid.move(rigid.inverse(frames), clouds[..., :3])
    return np.concatenate([points, clouds[..., 3:] @ frames[..., :3, :3]], axis=-1)


def as_right_side(teeth: list[int], clouds: np.ndarray) -> np.ndarray:
    """Clouds (T, N, 6) with those of left teeth mirrored: the networks know right teeth only."""
    flips = np.array([[-1, 1, 1] * 2 if fdi.is_left(tooth) else [1] * 6 for tooth in teeth], clouds.dtype)
    return clouds * flips[:, None]


def kind_index(tooth: int) -> int:
    """The jaw and position as one number below KINDS. Milk molars pass for first molars and premolars."""
    position = 6 if fdi.is_milk(tooth) and fdi.position(tooth) == 5 else fdi.position(tooth)
    return 8 * fdi.is_lower(tooth) + position - 1
