"""The gum's scaffold: rays that fan out from a spine under the teeth.

The gum is one length along each ray. The rays stand still and never cross, so no choice of lengths can tear or fold
it, at a stage or between two. Everything here is in bench coordinates: z up from the base, the front teeth toward -y.
"""

from dataclasses import dataclass

import numpy as np

SPACING_MM = 0.42  # between columns, along the spine
END_COLUMNS = 40  # around each end of the horseshoe
FAN_ROWS = 26  # from level to upright
WALL_SHARES = (0.0, 0.04, 0.12, 0.25, 0.4, 0.55, 0.68, 0.8, 0.9)  # level rays, from the base up to the spine
REACH_MM = 16.0
EDGES = ("wrap", "nearest")  # how filters continue the grid


@dataclass(frozen=True, eq=False)
class Rays:
    """A grid (columns, rows): columns run once around the horseshoe, and rows from its base up to its crest."""

    spine: np.ndarray  # (stations, 3)
    outward: np.ndarray  # (stations, 2), toward the cheek
    station: np.ndarray  # (columns,), the point of the spine that each column starts from
    origins: np.ndarray  # (columns, rows, 3)
    directions: np.ndarray  # (columns, rows, 3)
    reach: np.ndarray  # (columns, rows), the length at which a ray would meet another

    @property
    def level(self) -> np.ndarray:
        """The horizontal part (columns, rows) of each direction."""
        return np.linalg.norm(self.directions[..., :2], axis=-1)

    def points(self, lengths: np.ndarray) -> np.ndarray:
        return self.origins + self.directions * lengths[..., None]

    def vertices(self, lengths: np.ndarray) -> np.ndarray:
        """The surface's vertices (V, 3), for `lengths` (columns, rows)."""
        points = self.points(lengths)
        crest = points[: len(self.spine), -1]
        return np.vstack([self.spine * (1, 1, 0), crest, points[:, :-1].reshape(-1, 3)])

    @property
    def faces(self) -> np.ndarray:
        """A closed surface. Both sides of the horseshoe share the crest, and the line under the spine."""
        columns, rows = self.reach.shape
        sides = 2 * len(self.spine) + np.arange(columns * (rows - 1)).reshape(columns, -1)
        here = np.column_stack([self.station, sides, len(self.spine) + self.station])
        there = np.roll(here, -1, axis=0)
        quads = np.stack([here[:, :-1], there[:, :-1], there[:, 1:], here[:, 1:]], axis=-1).reshape(-1, 4)
        faces = np.vstack([quads[:, (0, 1, 2)], quads[:, (0, 2, 3)]])
        return faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def rays_around(curve: np.ndarray) -> Rays:
    """`curve` (N, 3) is smooth and runs toward +x around the front of the arch."""
    run = np.append(0, np.linalg.norm(np.diff(curve[:, :2], axis=0), axis=1).cumsum())
    even = np.linspace(0, run[-1], int(run[-1] / SPACING_MM) + 3)
    spine = np.column_stack([np.interp(even, run, axis) for axis in curve.T])
    along = np.gradient(spine[:, :2], axis=0)
    bearing = np.unwrap(np.arctan2(-along[:, 0], along[:, 1]))
    outward = np.column_stack([np.cos(bearing), np.sin(bearing)])

    forth, end = np.arange(len(spine)), np.zeros(END_COLUMNS, int)
    half_turn = np.linspace(0, np.pi, END_COLUMNS + 2)[1:-1]
    station = np.concatenate([forth, end + forth[-1], forth[::-1], end])
    bearings = np.concatenate([bearing, bearing[-1] + half_turn, bearing[::-1] + np.pi, bearing[0] + np.pi + half_turn])
    level = np.column_stack([np.cos(bearings), np.sin(bearings)])

    rise = np.append(np.zeros(len(WALL_SHARES)), np.pi / 2 * np.linspace(0, 1, FAN_ROWS) ** 0.85)
    origins = np.repeat(spine[station, None], len(rise), axis=1)
    origins[:, : len(WALL_SHARES), 2] *= WALL_SHARES
    directions = np.dstack([level[:, None] * np.cos(rise)[:, None], np.tile(np.sin(rise), (len(station), 1))])
    reach = _room(spine[:, :2], station, level)[:, None] / np.cos(rise).clip(min=1e-3)
    return Rays(spine, outward, station, origins, directions, reach.clip(max=REACH_MM))


def _room(spine: np.ndarray, station: np.ndarray, level: np.ndarray) -> np.ndarray:
    """How far each column can go (columns,) while its own station remains the nearest."""
    apart = spine - spine[station, None]
    ahead = np.einsum("csk,ck->cs", apart, level)
    squared = (apart**2).sum(axis=-1)
    limits = np.where((ahead > 0) & (squared > 1), squared / (2 * ahead).clip(min=1e-9), np.inf)
    return 0.9 * limits.min(axis=1)
