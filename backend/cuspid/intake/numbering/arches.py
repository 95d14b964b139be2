"""Finding the arches in a heap of unnumbered teeth: which belong together, which way they point, and their order."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .shape_scores import DECISIVE, compare, surprise

FEWEST_TEETH, MOST_IN_AN_ARCH = 4, 16
PLANE_SPREAD_MM, OFF_PLANE_MM = 2.5, 4.0
CURVE_SPREAD_MM = 3.0
MOST_PLANES = 1200
APART_MM = 12.0  # two arches that point the same way are one, unless they are this far apart
KINDS = (11, 13, 14, 16, 42, 44, 46)  # enough to tell a crown's top from its bottom


@dataclass(frozen=True)
class Curve:
    """An arch seen from its biting side: its distance from `origin`, as a polynomial in the bearing."""

    origin: np.ndarray
    axes: np.ndarray  # (3, 3) columns: toward the middle of the teeth, across, and toward the bite
    radius: np.polynomial.Polynomial

    @classmethod
    def through(cls, centres: np.ndarray, biteward: np.ndarray) -> "Curve":
        middle = centres.mean(0)
        across = np.linalg.svd(biteward[None])[2][1]
        plane = np.column_stack([across, np.cross(biteward, across)])
        flat = (centres - middle) @ plane
        circle = np.linalg.lstsq(np.column_stack([2 * flat, np.ones(len(flat))]), (flat**2).sum(1), rcond=None)[0][:2]
        # The arch is open where the bearings leave the widest gap.
        bearings = np.sort(np.arctan2(*(flat - circle).T[::-1]))
        gaps = np.diff(bearings, append=bearings[0] + 2 * np.pi)
        opening = bearings[gaps.argmax()] + gaps.max() / 2
        forward = -plane @ (np.cos(opening), np.sin(opening))
        origin, axes = middle + plane @ circle, np.column_stack([forward, np.cross(biteward, forward), biteward])
        x, y, _ = ((centres - origin) @ axes).T
        bearing = np.arctan2(y, x)
        degree = 4 if len(centres) > 9 and np.ptp(bearing) > 3 else 2 if len(centres) > 5 else 0
        powers = np.polynomial.polynomial.polyvander(bearing, degree)
        return cls(origin, axes, np.polynomial.Polynomial(np.linalg.lstsq(powers, np.hypot(x, y), rcond=None)[0]))

    @property
    def biteward(self) -> np.ndarray:
        return self.axes[:, 2]

    def polar(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's bearing, which grows anticlockwise; how far it is outside the curve; and its height."""
        x, y, height = ((points - self.origin) @ self.axes).T
        bearing = np.arctan2(y, x)
        return bearing, np.hypot(x, y) - self.radius(bearing), height

    def straying(self, points: np.ndarray) -> np.ndarray:
        """The cost of each point's distance from the curve."""
        _, outside, height = self.polar(points)
        return surprise(outside / CURVE_SPREAD_MM) + 2 * surprise(height / PLANE_SPREAD_MM)

    def tooth_axes(self, points: np.ndarray) -> np.ndarray:
        """The axes (N, 3, 3) of a well-aligned tooth at each point."""
        bearing = self.polar(points)[0]
        outward = bearing - np.arctan2(self.radius.deriv()(bearing), self.radius(bearing))
        y = np.column_stack([np.cos(outward), np.sin(outward)]) @ self.axes[:, :2].T
        return np.stack([np.cross(y, self.biteward), y, np.broadcast_to(self.biteward, y.shape)], axis=-1)


Layout = list[tuple[np.ndarray, Curve]]


def layouts(samples: Sequence[np.ndarray]) -> Iterator[Layout]:
    """Ways to see the teeth as one or two arches, the likeliest first. The jaws may lie anywhere, even in each other.

    An arch is its members' indices and its curve. A tooth that could be in either arch is in both.
    """
    points = np.array(samples)
    if groups := _two_heaps(points.mean(1)):
        yield [(members, _curves(points[members])[0]) for members in groups]
    likeliest, *others = _curves(points)
    yield (layout := _layout(points, likeliest))
    if len(layout) == 1:
        yield [(layout[0][0], Curve.through(points.mean(1), -likeliest.biteward))]
    yield from (_layout(points, curve) for curve in others)
    if len(layout) > 1 and len(points) <= MOST_IN_AN_ARCH:
        for sign in (1, -1):
            yield [(np.arange(len(points)), Curve.through(points.mean(1), sign * likeliest.biteward))]


def _two_heaps(centres: np.ndarray) -> list[np.ndarray]:
    """The members of two jaws that lie well apart, as on a printer's plate; otherwise nothing."""
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(centres, "single")
    groups = [np.flatnonzero(fcluster(tree, 2, "maxclust") == group) for group in (1, 2)]
    are_jaws = len(centres) > MOST_IN_AN_ARCH and min(map(len, groups)) >= 2 * FEWEST_TEETH
    return groups if are_jaws and tree[-1, 2] > APART_MM else []


def _layout(points: np.ndarray, first: Curve) -> Layout:
    centres = points.mean(1)
    own_way, other_way = (_pointing_cost(points, first, sign) for sign in (1, -1))
    in_second = (abs(first.polar(centres)[2]) > OFF_PLANE_MM) | (other_way + 2 < own_way)
    one_arch = [(np.arange(len(points)), first)]
    if min(sum(in_second), sum(~in_second)) < FEWEST_TEETH:
        return one_arch
    curves = [first, _curves(points[in_second])[0]]
    apart = abs((curves[1].origin - first.origin) @ first.biteward) > APART_MM
    if not apart and first.biteward @ curves[1].biteward > 0.5:
        return one_arch

    shape_costs = np.array([own_way, _pointing_cost(points, curves[1], 1)])
    for trust in (0.25, 0.5, 1, 1):  # in the curves, which begin rough
        costs = shape_costs + trust * np.array([curve.straying(centres) for curve in curves])
        members = [costs.argmin(0) == index for index in (0, 1)]
        if min(map(sum, members)) < FEWEST_TEETH:
            return one_arch
        curves = [_refitted(centres[own], curve) for own, curve in zip(members, curves, strict=True)]
    is_close = abs(costs[0] - costs[1]) < DECISIVE
    return [(np.flatnonzero(own | is_close), curve) for own, curve in zip(members, curves, strict=True)]


def _curves(points: np.ndarray) -> list[Curve]:
    """A curve in each plane that holds many teeth, facing the way most do; first the one they stand upright on."""
    centres = points.mean(1)
    trials = []
    for normal, members in _planes(centres):
        curve = Curve.through(centres[members], normal)
        few = members[:: -(-len(members) // 7)]
        up, down = (_pointing_cost(points[few], curve, sign) for sign in (1, -1))
        facing = curve if np.mean((up - down).clip(-6, 6)) < 0 else Curve.through(centres[members], -normal)
        trials.append((np.minimum(up, down).mean(), facing))
    return [curve for _, curve in sorted(trials, key=lambda trial: trial[0])]


def _planes(centres: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to three planes of distinct directions, as the normal and the indices of the centres near each."""
    triples = np.array(list(itertools.combinations(range(len(centres)), 3)))
    a, b, c = centres[triples[:: len(triples) // MOST_PLANES + 1]].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-9)
    heights = normals @ centres.T - np.sum(normals * a, axis=1, keepdims=True)
    # Teeth that are level with each other count too: a plane that slants through both jaws holds many by itself.
    level = np.exp(-(((heights[:, None] - heights[..., None]) / PLANE_SPREAD_MM) ** 2)).mean(1)
    support = (level + np.exp(-((heights / PLANE_SPREAD_MM) ** 2)) / 8).sum(1) * normals.any(1)
    planes: list[tuple[np.ndarray, np.ndarray]] = []
    enough = 0.6 * support.max()
    while len(planes) < 3 and support.max() > enough:
        best = support.argmax()
        planes.append((normals[best], np.flatnonzero(abs(heights[best]) < 1.2 * PLANE_SPREAD_MM)))
        support[abs(normals @ normals[best]) > np.cos(np.radians(20))] = 0
    return planes or [(np.linalg.svd(centres - centres.mean(0))[2][2], np.arange(len(centres)))]


def _pointing_cost(points: np.ndarray, curve: Curve, sign: int) -> np.ndarray:
    """How unlike any tooth each mesh is, if it points toward the curve's bite (+1) or away from it (-1)."""
    starts = np.repeat(curve.tooth_axes(points.mean(1)) * (sign, 1, sign), len(KINDS), axis=0)
    found = compare([own for own in points for _ in KINDS], KINDS * len(points), starts)
    return found.cost.reshape(len(points), -1).min(1)


def _refitted(centres: np.ndarray, curve: Curve) -> Curve:
    _, spread, axes = np.linalg.svd(centres - centres.mean(0))
    is_flat = spread[1] > 3 * spread[2]
    return Curve.through(centres, axes[2] * np.sign(axes[2] @ curve.biteward) if is_flat else curve.biteward)
