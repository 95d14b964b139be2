"""Finding the arches in a heap of unnumbered teeth: which belong together, which way they point, and their order."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .likeness import compare, surprise

FEWEST_TEETH = 4
PLANE_SPREAD_MM, OFF_PLANE_MM = 2.5, 4.0
CURVE_SPREAD_MM = 3.0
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

    def tooth_axes(self, points: np.ndarray) -> np.ndarray:
        """The axes (N, 3, 3) of a well-aligned tooth at each point."""
        bearing = self.polar(points)[0]
        outward = bearing - np.arctan2(self.radius.deriv()(bearing), self.radius(bearing))
        y = np.column_stack([np.cos(outward), np.sin(outward)]) @ self.axes[:, :2].T
        return np.stack([np.cross(y, self.biteward), y, np.broadcast_to(self.biteward, y.shape)], axis=-1)


def find_arches(samples: Sequence[np.ndarray]) -> list[tuple[np.ndarray, Curve]]:
    """One or two arches, each as its members' indices and its curve. The jaws may lie anywhere, even in each other."""
    points = np.array(samples)
    centres = points.mean(1)
    first = _likeliest_curve(points)
    own_way = _pointing_cost(points, first, 1)
    elsewhere = (abs(first.polar(centres)[2]) > OFF_PLANE_MM) | (_pointing_cost(points, first, -1) + 2 < own_way)
    if elsewhere.sum() >= FEWEST_TEETH:
        second = _likeliest_curve(points[elsewhere])
        other_way = _pointing_cost(points, second, 1)
        in_second = other_way + _straying(centres, second) < own_way + _straying(centres, first)
        apart = abs((second.origin - first.origin) @ first.biteward) > APART_MM
        if (apart or first.biteward @ second.biteward < 0.5) and min(sum(in_second), sum(~in_second)) >= FEWEST_TEETH:
            return [_refitted(np.flatnonzero(own), centres, curve) for own, curve in ((~in_second, first), (in_second, second))]  # fmt: skip
    return [(np.arange(len(points)), first)]


def _likeliest_curve(points: np.ndarray) -> Curve:
    """Of the planes that hold most teeth, the one on which they stand upright; it faces the way that most do."""
    centres = points.mean(1)
    trials = []
    for normal, members in _planes(centres):
        curve = Curve.through(centres[members], normal)
        few = members[:: -(-len(members) // 7)]
        up, down = (_pointing_cost(points[few], curve, sign) for sign in (1, -1))
        trials.append((np.minimum(up, down).mean(), members, normal if np.median(up - down) < 0 else -normal))
    _, members, biteward = min(trials, key=lambda trial: trial[0])
    return Curve.through(centres[members], biteward)


def _planes(centres: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to three planes of distinct directions, as the normal and the indices of the centres near each."""
    a, b, c = centres[list(itertools.combinations(range(len(centres)), 3))].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-9)
    heights = normals @ centres.T - np.sum(normals * a, axis=1, keepdims=True)
    support = np.exp(-((heights / PLANE_SPREAD_MM) ** 2)).sum(1) * normals.any(1)
    planes: list[tuple[np.ndarray, np.ndarray]] = []
    enough = 0.7 * support.max()
    while len(planes) < 3 and support.max() > enough:
        best = support.argmax()
        planes.append((normals[best], np.flatnonzero(abs(heights[best]) < OFF_PLANE_MM)))
        support[abs(normals @ normals[best]) > np.cos(np.radians(30))] = 0
    return planes or [(np.linalg.svd(centres - centres.mean(0))[2][2], np.arange(len(centres)))]


def _pointing_cost(points: np.ndarray, curve: Curve, sign: int) -> np.ndarray:
    """How unlike any tooth each mesh is, if it points toward the curve's bite (+1) or away from it (-1)."""
    starts = np.repeat(curve.tooth_axes(points.mean(1)) * (sign, 1, sign), len(KINDS), axis=0)
    found = compare([own for own in points for _ in KINDS], KINDS * len(points), starts)
    return found.cost.reshape(len(points), -1).min(1)


def _straying(centres: np.ndarray, curve: Curve) -> np.ndarray:
    _, outside, height = curve.polar(centres)
    return surprise(outside / CURVE_SPREAD_MM) + 2 * surprise(height / PLANE_SPREAD_MM)


def _refitted(members: np.ndarray, centres: np.ndarray, curve: Curve) -> tuple[np.ndarray, Curve]:
    own = centres[members]
    _, spread, axes = np.linalg.svd(own - own.mean(0))
    is_flat = spread[1] > 3 * spread[2]
    return members, Curve.through(own, axes[2] * np.sign(axes[2] @ curve.biteward) if is_flat else curve.biteward)
