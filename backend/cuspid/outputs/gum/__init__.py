"""A gum that follows the teeth through every stage."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_cdt, gaussian_filter, minimum_filter

from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.queries import first_hits
from cuspid.teeth.margin import Margin
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import Progress, silent

from ..jaws import BENCH_IN_JAW, Jaw, PlacedCrown
from .field import SHORTEST_MM, Collars, trace
from .rays import EDGES, Rays, rays_around
from .scanned import Relief

SPINE_DEPTH_MM = 4.5  # under the lowest points of the margins
BASE_DEPTH_MM = 7.5  # under the lowest margin of any stage
HEALING_STAGES = 3
SINKING_MM = 4.0
UNDER_TOP_MM, NEAR_TOP_MM = 0.2, 3.0


@dataclass(frozen=True, eq=False)
class Gum:
    """One closed surface with a flat base. Its bench coordinates stand on that base, with the teeth up."""

    bench: np.ndarray  # (4, 4), from the bench to the case's coordinates
    vertices: np.ndarray  # (stages + 1, V, 3), on the bench
    faces: np.ndarray
    lowest_margin_mm: float
    ends: np.ndarray  # (2, 2), under the last tooth of each side


def grow_gum(jaw: Jaw, progress: Progress = silent) -> Gum:
    """The gum of one jaw. Where it was scanned, it has the scan's shape."""
    necks = [crown.margin for crown in jaw.crowns]
    placed = rigid.inverse(jaw.upright) @ np.stack([crown.matrices for crown in jaw.crowns], axis=1)
    margins = rigid.move(placed, np.stack([neck.points for neck in necks]))  # (stages + 1, teeth, sectors, 3)
    floor = margins[..., 2].min() - BASE_DEPTH_MM
    placed[..., 2, 3] -= floor
    margins[..., 2] -= floor
    bench = jaw.upright @ rigid.compose(np.eye(3), np.array([0, 0, floor]))

    # The neck's centre at the level of its lowest point, and half its width from cheek to tongue.
    feet = np.dstack([margins[..., :2].mean(axis=2), margins[..., 2].min(axis=2)])
    half_widths = np.array([np.ptp(neck.points[:, 1]) / 2 for neck in necks])
    axes = placed[..., :3, 2] / placed[..., 2:3, 2].clip(min=0.7)
    rays = rays_around(_spine(jaw, (feet - SPINE_DEPTH_MM * axes).mean(axis=0)))
    fullness = np.column_stack([_fullness(crown) for crown in jaw.crowns])

    lengths, relief, stages = rays.reach.copy(), None, []
    for stage in range(len(placed)):
        progress(stage / len(placed), f"Shaping the {jaw.arch} gum")
        ridge = _ridge(rays, feet[stage] - axes[stage], half_widths, fullness[stage])
        collars = _collars(necks, placed[stage], fullness[stage])
        trace(rays.origins, rays.directions, rays.reach, lengths, ridge, collars)
        surface = _softened(rays, lengths, ridge[:, 2:3])
        if jaw.scanned_gum is not None:
            relief = relief or Relief(jaw.scanned_gum.moved(rigid.inverse(bench)), rays, surface, collars)
            surface = relief.laid_on(surface, collars, fullness[stage])
        for crown, pose in zip(jaw.crowns, placed[stage], strict=True):
            if crown.low_top and crown.present[stage]:
                surface = _under(crown.low_top.moved(pose), rays, surface, is_scanned=relief is not None)
        stages.append(rays.vertices(np.minimum(surface, rays.reach)))
    return Gum(bench, np.stack(stages), rays.faces, float(margins[..., 2].min()), rays.spine[(0, -1), :2])


def _under(top: Mesh, rays: Rays, lengths: np.ndarray, *, is_scanned: bool) -> np.ndarray:
    """The lengths, cut short of a biting surface. A generated gum also gives way beside it, which bares its rim."""
    points, (low, high) = rays.points(lengths), (top.vertices.min(0), top.vertices.max(0))
    near = ((points > low - NEAR_TOP_MM) & (points < high + NEAR_TOP_MM)).all(-1)
    hits = np.full(lengths.shape, np.inf)
    hits[near] = first_hits(top, rays.origins[near], rays.directions[near])
    longest = (minimum_filter(hits, 3, mode=EDGES) - UNDER_TOP_MM).clip(min=SHORTEST_MM)
    return np.where(is_scanned & (hits > lengths + UNDER_TOP_MM), lengths, np.minimum(lengths, longest))


def _spine(jaw: Jaw, roots: np.ndarray) -> np.ndarray:
    """A smooth curve through `roots` (teeth, 3). It is the mean arch, bent, so that even one tooth is enough."""

    def seat(tooth: int) -> float:
        return (fdi.position(tooth) - 0.5) * (1 if fdi.is_left(tooth) == (jaw.arch == "lower") else -1)

    everyone = fdi.along_arch(fdi.PERMANENT, jaw.arch)
    usual = rigid.inverse(BENCH_IN_JAW[jaw.arch]) @ [mean_crown(tooth).place for tooth in everyone]
    usual_roots = usual[:, :3, 3] - (SPINE_DEPTH_MM + 3) * usual[:, :3, 2]
    mean_arch = np.polynomial.polynomial.polyfit([seat(tooth) for tooth in everyone], usual_roots, 5)

    seats = np.array([seat(crown.tooth) for crown in jaw.crowns])
    along = np.linspace(seats.min() - 0.15, seats.max() + 0.15, 2000)
    offsets = roots - np.polynomial.polynomial.polyval(seats, mean_arch).T
    kernel = np.exp(-0.5 * ((np.append(seats, along)[:, None] - seats) / 3.0) ** 2)
    weights = np.linalg.solve(kernel[: len(seats)] + 0.15 * np.eye(len(seats)), offsets - offsets.mean(axis=0))
    return np.polynomial.polynomial.polyval(along, mean_arch).T + offsets.mean(axis=0) + kernel[len(seats) :] @ weights


def _fullness(crown: PlacedCrown) -> np.ndarray:
    """By stage, 1 while the tooth is there, falling to 0 as its socket heals. A pontic's seat rises to meet it."""
    if not crown.present.any():
        return np.zeros(len(crown.present))
    return (1 - distance_transform_cdt(~crown.present) / HEALING_STAGES).clip(min=0)


def _ridge(rays: Rays, feet: np.ndarray, half_widths: np.ndarray, fullness: np.ndarray) -> np.ndarray:
    """The ridge (columns, 4) that `trace` takes, running through the teeth's `feet` (teeth, 3)."""
    nearest = np.linalg.norm(rays.spine[:, None, :2] - feet[:, :2], axis=-1).argmin(axis=0)
    sideways = np.einsum("tk,tk->t", feet[:, :2] - rays.spine[nearest, :2], rays.outward[nearest])
    apart = np.linalg.norm(rays.spine[:, None] - rays.spine[nearest], axis=-1)
    weights = (fullness + 1e-4) / (apart**2 + 25) ** 2
    shift, top, half_width = [sideways, feet[:, 2], half_widths] @ weights.T / weights.sum(axis=1)
    crest = rays.spine[:, :2] + shift[:, None] * rays.outward
    in_gap = np.tanh((apart + 10 * (1 - fullness)).min(axis=1) / 5) ** 2
    return np.column_stack([crest, top + 0.6 + 1.3 * in_gap, 0.8 * half_width])[rays.station]


def _softened(rays: Rays, lengths: np.ndarray, crest: np.ndarray) -> np.ndarray:
    """Barely smoothed at the margins, and much more well under the ridge's `crest` (columns, 1)."""
    fine = gaussian_filter(lengths, (0.7, 0.5), mode=EDGES)
    level = rays.level.clip(min=0.5)  # a wall has one width, but a length that grows as the rays rise
    coarse = gaussian_filter(lengths * level, (3.0, 1.6), mode=EDGES) / level
    share = 0.5 + 0.5 * np.tanh((crest - rays.points(fine)[..., 2] - 2.2) / 1.2)
    return fine + share * (coarse - fine)


def _collars(necks: list[Margin], placed: np.ndarray, fullness: np.ndarray) -> Collars:
    """A healing socket's collar sinks, flattens and narrows until the ridge has swallowed it."""
    healed = 1 - fullness[:, None]
    height = np.stack([neck.height for neck in necks])
    height -= healed * (height - height.min(axis=1, keepdims=True) + SINKING_MM)
    radius = np.stack([neck.radius for neck in necks]) * (1 - 0.8 * healed)
    length = np.array([min(neck.root_mm, BASE_DEPTH_MM) + 1 for neck in necks]) * fullness
    overgrowth = 0.5 + 3 * SINKING_MM * (1 - fullness)
    return Collars(np.linalg.inv(placed), height, radius, height.mean(axis=1), radius.mean(axis=1), length, overgrowth)
