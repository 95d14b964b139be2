"""Whether a mesh is one tooth, several, or none, by its shape alone: it may lie anyhow, and needs no number."""

from functools import cache
from typing import Literal

import numpy as np

from cuspid.geometry.compiled import kernel
from cuspid.geometry.sampling import Cloud, unit
from cuspid_shared.mesh import Mesh

from .samples import cloud_of, directions, scatter, spreads

LEAST_AREA_MM2 = 15.0  # the top 2 mm of a lower incisor have more
LARGEST_GIRTH_MM = 5.0  # a molar with splayed roots comes to 4
# A crown curves both ways. Of its normals' mean square, these shares lie along the axis that has least of it.
FLAT_TURN, RIDGE_TURN = 0.09, 0.045
FLAT_FACING, RIDGE_FACING = 0.86, 0.5  # the mean cosine of the normals to their main direction
WAIST = 0.77  # two teeth touch over less than this of their breadth and height; a tooth's own neck is wider
POINTS, DIRECTIONS, SLICE_MM = 3000, 200, 0.4
NARROWEST_TOOTH_MM, LEAST_SHARE = 3.5, 0.18  # on either side of a waist
SHALLOW_MM, LONGEST_TOP_MM = 0.75, 3.6  # spreads
SHORTEST_PAIR_SPREAD_MM = 2.3


def teeth_in(mesh: Mesh, *, has_room_for_two: bool = True) -> Literal["none", "one", "several"]:
    """What a mesh in millimetres holds. It may be open or closed, and have a root.

    It takes a few milliseconds, which a caller saves who knows that the mesh is no larger than its one tooth.
    """
    cloud = cloud_of(mesh)
    if cloud is None or cloud.areas.sum() < LEAST_AREA_MM2 or is_sheet(cloud):
        return "none"
    depth, girth, length = spreads(cloud.points)
    is_top = depth < SHALLOW_MM and length < LONGEST_TOP_MM  # of an erupting tooth, with waists between its cusps
    if has_room_for_two and not is_top and waist(mesh) < WAIST:
        return "several"
    return "one" if girth < LARGEST_GIRTH_MM else "none"


def is_sheet(cloud: Cloud) -> bool:
    """Whether the surface is flat, or bent one way only as a toothless ridge is. Its size does not matter."""
    shares, axes = np.linalg.eigh(cloud.normals.T @ cloud.normals / len(cloud.normals))
    is_flat = shares[0] < FLAT_TURN and np.abs(cloud.normals @ axes[:, 2]).mean() > FLAT_FACING
    return bool(is_flat or (shares[0] < RIDGE_TURN and np.linalg.norm(cloud.normals.mean(0)) > RIDGE_FACING))


def waist(mesh: Mesh) -> float:
    """The size of the mesh's most pinched section, against that of the parts on both sides: 1 where it has none.

    A section must be narrow all round to count, which those through a fissure or between two roots are not.
    """
    if (cloud := scatter(mesh, POINTS)) is None:
        return 1.0
    points, cuts = cloud.points - cloud.centre, _cuts()
    squared_spreads = np.sum(cuts[:, 0] @ np.cov(points.T) * cuts[:, 0], axis=1)
    return _most_pinched(points, cuts[squared_spreads > SHORTEST_PAIR_SPREAD_MM**2])


@cache
def _cuts() -> np.ndarray:
    """(DIRECTIONS, 5, 3): the normal of a section, and four directions in which it is measured."""
    normals = directions(2 * DIRECTIONS)[:DIRECTIONS, None]  # half of the sphere has every plane
    across = unit(np.cross(normals, (0.6, 0.8, 0)))
    turns = np.radians([0, 45, 90, 135])[:, None]
    return np.hstack([normals, np.cos(turns) * across + np.sin(turns) * np.cross(normals, across)])


@kernel
def _most_pinched(points: np.ndarray, cuts: np.ndarray) -> float:
    least, margin = 1.0, int(NARROWEST_TOOTH_MM / SLICE_MM)
    for cut in cuts:
        placed = points @ cut.T.copy()
        slices = ((placed[:, 0] - placed[:, 0].min()) / SLICE_MM).astype(np.int64)
        shares = np.cumsum(np.bincount(slices)) / len(points)
        low, high = np.full((len(shares), 4), np.inf), np.full((len(shares), 4), -np.inf)
        for point, own in enumerate(slices):
            for way in range(4):
                low[own, way] = min(low[own, way], placed[point, way + 1])
                high[own, way] = max(high[own, way], placed[point, way + 1])
        sizes = np.maximum(high - low, 0.0)
        before, after = sizes.copy(), sizes.copy()  # the largest up to each slice, and from it on
        for own in range(1, len(shares)):
            for way in range(4):
                before[own, way] = max(before[own, way], before[own - 1, way])
                after[-1 - own, way] = max(after[-1 - own, way], after[-own, way])
        for own in range(margin, len(shares) - margin):
            if shares[own - 1] > LEAST_SHARE and shares[own] < 1 - LEAST_SHARE:
                widest = 0.0
                for way in range(4):
                    widest = max(widest, sizes[own, way] / min(before[own - 1, way], after[own + 1, way]))
                least = min(least, widest)
    return least
