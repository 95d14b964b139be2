"""Hollow teeth, such as enamel caps and crowns for cementing, of which only the outside is the tooth's shape.

A ray from the middle of the cavity leaves through the outside last. Units and winding do not matter.
"""

import numpy as np

from cuspid.geometry.sampling import Cloud, areas_of, unit
from cuspid_shared.mesh import MAX_TRIANGLES_A_TOOTH, Mesh

from .samples import cloud_of, directions, once_a_mesh

# Either of these calls for a closer look: the share of the area that faces the middle, and the layers around that.
FACING_INWARD, LAYERS = 0.06, 1.25
WAYS, REACHES = 20, (0.5, 1.0, 1.5)  # where a cavity is sought: so many spreads from the middle
RAYS, CROWNWARD_COSINE = 120, -0.2
# A cavity has a double wall on over half of the sphere, and is mostly over a third as wide as the tooth.
# Neither holds between two roots, or beside the contact of two bodies.
LEAST_WALLED, LEAST_WIDTH = 0.9, 0.34
SMALLEST_PIECE, MOSTLY_INSIDE = 0.03, 0.6  # shares of the mesh's area, and of a body's
STEP = 1e-4  # of a ray's length so far, to get past the triangle that it starts on


@once_a_mesh
def outer_triangles(mesh: Mesh) -> np.ndarray | None:
    """Which triangles (F,) are the outside of a hollow tooth; None for one that is not hollow."""
    cloud = cloud_of(mesh) if len(mesh.faces) <= MAX_TRIANGLES_A_TOOTH else None  # else it is about to be refused
    if cloud is None or not _may_be_hollow(cloud) or (middle := _middle_of_cavity(mesh, cloud)) is None:
        return None
    from cuspid.geometry.surface import holes, weld

    faces = weld(mesh).faces
    corners = mesh.vertices[mesh.faces].astype(float)
    areas = areas_of(corners)

    def pieces(chosen: np.ndarray) -> np.ndarray:
        return holes(np.vstack([faces[chosen, :2], faces[chosen, ::2]]))[: chosen.sum()]

    inner = _is_covered(mesh, middle, corners.mean(1))
    body = pieces(np.ones(len(faces), bool))
    shares = np.bincount(body, areas * inner) / np.bincount(body, areas).clip(min=1e-300)
    has_outside = np.bincount(body, areas * ~inner).argmax()
    inner |= (shares[body] > MOSTLY_INSIDE) & (body != has_outside)  # a core may stick out of an open crown
    for side in (True, False):  # a fold of the outside is covered too, and a shred of the inside may not be
        if (chosen := inner == side).any():
            piece = pieces(chosen)
            inner[chosen] ^= np.bincount(piece, areas[chosen])[piece] < SMALLEST_PIECE * areas.sum()
    return ~inner if inner.any() and not inner.all() else None


def _may_be_hollow(cloud: Cloud) -> bool:
    """From the sample alone, so that solid teeth cost next to nothing."""
    away = cloud.points - cloud.centre
    squared = np.square(away).sum(1)
    facing = np.sum(unit(away) * cloud.normals, axis=1)
    layers = np.abs(facing) @ (cloud.areas / squared.clip(min=squared.mean() / 9)) / (4 * np.pi)
    return bool(min(np.mean(facing > 0.2), np.mean(facing < -0.2)) > FACING_INWARD or layers > LAYERS)


def _middle_of_cavity(mesh: Mesh, cloud: Cloud) -> np.ndarray | None:
    """The place with the most room under a double wall. Under a thick roof, that is far from the tooth's middle."""
    from cuspid.geometry.queries import first_hits

    ways, rays = directions(WAYS), directions(RAYS)
    steps = ways * np.std(cloud.points @ ways.T, axis=0)[:, None]
    places = cloud.centre + np.vstack([np.zeros(3), *(reach * steps for reach in REACHES)])
    starts, along = np.repeat(places, RAYS, axis=0), np.tile(rays, (len(places), 1))
    to_wall = np.nan_to_num(first_hits(mesh, starts, along), posinf=0)
    thickness = first_hits(mesh, starts + along * (1 + STEP) * to_wall[:, None], along)
    is_walled = (np.isfinite(thickness) & (to_wall > 0)).reshape(-1, RAYS)
    is_roomy = is_walled & (to_wall > LEAST_WIDTH * (to_wall + thickness)).reshape(-1, RAYS)
    rooms = np.sum(is_walled * to_wall.reshape(-1, RAYS) ** 3, axis=1)
    crownward = rays @ rays.T > CROWNWARD_COSINE
    walled = (is_walled @ (crownward / crownward.sum(0))).max(1)
    rooms[(walled < LEAST_WALLED) | (2 * is_roomy.sum(1) < is_walled.sum(1))] = 0
    return places[rooms.argmax()] if rooms.any() else None


def _is_covered(mesh: Mesh, middle: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether more of the mesh lies beyond each of its points, seen from `middle`."""
    from cuspid.geometry.queries import first_hits

    away = points - middle
    return np.isfinite(first_hits(mesh, points + STEP * away, unit(away)))
