"""A natural gum as a distance field: a collar around each tooth, melted into a ridge that runs along the arch."""

import math
from typing import NamedTuple

import numpy as np

from cuspid.geometry.compiled import inlined_kernel, tight_kernel

MARGIN_MM = 0.55  # thickness of the gum where it meets the tooth
MELT_MM = 1.9  # how far two shapes reach for each other, which builds the papillae
SHORTEST_MM = 1.0


class Collars(NamedTuple):
    """One stage's teeth (T of them)."""

    to_tooth: np.ndarray  # (T, 4, 4), from the bench
    height: np.ndarray  # (T, sectors), as in Margin
    radius: np.ndarray  # (T, sectors)
    middle: np.ndarray  # (T,), the height on the long axis, inside the crown
    root_radius: np.ndarray  # (T,)
    length: np.ndarray  # (T,), down the root
    overgrowth: np.ndarray  # (T,), how far the neighbours' gum may climb past the margin


@tight_kernel
def trace(
    origins: np.ndarray,
    directions: np.ndarray,
    reach: np.ndarray,
    lengths: np.ndarray,
    ridge: np.ndarray,
    collars: Collars,
) -> None:
    """Moves `lengths` (columns, rows) from a guess to where each ray leaves the gum, approached from outside.

    `ridge` (columns, 4) holds the x and y of its crest, its height and its half width.
    """
    for column in range(lengths.shape[0]):
        for row in range(lengths.shape[1]):
            origin, direction = origins[column, row], directions[column, row]
            outer = min(lengths[column, row] + 0.4, reach[column, row])
            above = _distance(origin, direction, outer, ridge[column], collars)
            while above < 0 and outer < reach[column, row]:
                outer = min(outer + 0.7, reach[column, row])
                above = _distance(origin, direction, outer, ridge[column], collars)
            while above > 0 and outer > SHORTEST_MM:
                inner = outer - max(0.9 * above, 0.12)
                below = _distance(origin, direction, inner, ridge[column], collars)
                outer = inner if below > 0 else outer + (inner - outer) * above / (above - below)
                above = below
            lengths[column, row] = max(outer, SHORTEST_MM)


@inlined_kernel
def _distance(origin: np.ndarray, direction: np.ndarray, length: float, ridge: np.ndarray, collars: Collars) -> float:
    x, y, z = origin[0] + length * direction[0], origin[1] + length * direction[1], origin[2] + length * direction[2]
    # The ridge follows the teeth at its crest, and stands still at its base, as bone does.
    depth = ridge[2] - z
    lean = min(max(1.4 * z / ridge[2], 0.0), 1.0)
    lean *= lean * (3 - 2 * lean)
    dx, dy = x - origin[0] - lean * (ridge[0] - origin[0]), y - origin[1] - lean * (ridge[1] - origin[1])
    width = ridge[3] + 2.9 * math.tanh(depth / 6) - 0.5 * max(1 - z, 0.0) ** 2
    distance = _rounded_max(math.sqrt(dx * dx + dy * dy) - width, -depth, 4.0)
    melt = MELT_MM + 0.45 * min(max(depth, 0.0), 5.0)
    ceiling = -np.inf
    for tooth in range(len(collars.middle)):
        m = collars.to_tooth
        across = m[tooth, 0, 0] * x + m[tooth, 0, 1] * y + m[tooth, 0, 2] * z + m[tooth, 0, 3]
        out = m[tooth, 1, 0] * x + m[tooth, 1, 1] * y + m[tooth, 1, 2] * z + m[tooth, 1, 3]
        if across * across + out * out < 13.0**2:
            up = m[tooth, 2, 0] * x + m[tooth, 2, 1] * y + m[tooth, 2, 2] * z + m[tooth, 2, 3]
            collar, over_enamel = _collar(across, out, up, collars, tooth)
            distance, ceiling = -_rounded_max(-distance, -collar, melt), max(ceiling, over_enamel)
    return _rounded_max(distance, ceiling, 0.8)


@inlined_kernel
def _collar(across: float, out: float, up: float, collars: Collars, tooth: int) -> tuple[float, float]:
    """The distance to a tooth's collar, and how far the point is into the space that the crown keeps free of gum."""
    sectors = collars.height.shape[1]
    turn = (math.atan2(out, across) / (2 * math.pi) + 1) * sectors
    first, second, share = int(turn) % sectors, int(turn + 1) % sectors, turn - int(turn)
    height = collars.height[tooth, first] * (1 - share) + collars.height[tooth, second] * share
    radius = collars.radius[tooth, first] * (1 - share) + collars.radius[tooth, second] * share
    from_axis = math.sqrt(across * across + out * out)
    inner = max(1 - (from_axis / radius) ** 2, 0.0) ** 2
    depth = height + inner * (collars.middle[tooth] - height) - up
    # Down the root, the collar forgets the neck's outline, and tapers.
    down = max(collars.middle[tooth] - up - 1.5, 0.0)
    forgotten = down * down / (down * down + 9)
    beyond = from_axis - radius - forgotten * (collars.root_radius[tooth] - radius)
    thickness = MARGIN_MM + 0.4 * math.tanh(depth / 3) - 0.05 * max(down - collars.length[tooth], 0.0) ** 2
    clear = max(from_axis - radius, 0.0)
    over_enamel = 0.6 * (-depth - collars.overgrowth[tooth] - clear * (0.5 + 0.5 * clear))
    return _rounded_max(beyond - thickness, 0.5 * max(beyond, 0.0) - depth, 1.2), over_enamel


@inlined_kernel
def _rounded_max(a: float, b: float, radius: float) -> float:
    return max(a, b) + max(radius - abs(a - b), 0.0) ** 2 / (4 * radius)
