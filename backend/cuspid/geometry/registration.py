"""The rigid motion between two meshes of one tooth, or between two sets of frames."""

from dataclasses import dataclass

import numpy as np

from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .contact import rigid_slopes
from .rotations import HALF_TURNS, all_turns, principal_axes
from .sampling import areas_of, scattered, some_triangles
from .solid import Solid

COMPARED_TRIANGLES = 512
ROUNDING_MM = 0.02  # the most that saving as text moves a point
CONVINCING_MM = 0.03
NEIGHBOURS = 8
POINTS = 768
AXIS_LEVER_MM = 3.0  # axes count for little beside positions, but settle frames that stand in a row


@dataclass(frozen=True)
class Registration:
    motion: np.ndarray
    residual_mm: float | None = None  # the median distance between the surfaces; None for the same triangles
    mismatch_mm: float = 0.0  # the same with noise averaged out, for the worse parts: it tells one tooth from another


def by_frames(frames: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """The motion that takes `frames` (N, 4, 4) closest to the others."""
    levers = AXIS_LEVER_MM * np.vstack([np.eye(3), -np.eye(3)])
    return rigid.fit(rigid.move(frames, levers).reshape(-1, 3), rigid.move(onto, levers).reshape(-1, 3))


def by_correspondence(start: Mesh, end: Mesh, mm_per_unit: float = 1.0) -> np.ndarray | None:
    """The motion, in millimetres, if `end` is the same triangles moved. Welding and winding may differ."""
    if len(start.faces) != len(end.faces):
        return None
    before, after = (
        np.einsum("fci->fi", some_triangles(mesh, COMPARED_TRIANGLES)) * (mm_per_unit / 3) for mesh in (start, end)
    )
    if len(before) < 4 or not np.isfinite(after).all():
        return None
    motion = rigid.fit(before, after)
    return motion if abs(rigid.move(motion, before) - after).max() < ROUNDING_MM else None


def by_surface(start: Mesh, end: Mesh, likely_rotation: np.ndarray) -> Registration:
    """Iterated closest points, from ever more first guesses until one convinces. Either mesh may be partial."""
    if _area(end) < _area(start):  # the lesser surface goes onto the greater, where all of it has a partner
        back = _onto(end, start, likely_rotation.T)
        return Registration(rigid.inverse(back.motion), back.residual_mm, back.mismatch_mm)
    return _onto(start, end, likely_rotation)


def _onto(moving: Mesh, fixed: Mesh, likely_rotation: np.ndarray) -> Registration:
    from scipy.spatial import KDTree

    solid = Solid(fixed)
    points, around = (scattered(some_triangles(mesh, 2 * POINTS), POINTS).points for mesh in (moving, fixed))

    def refined(
        motions: np.ndarray, points: np.ndarray, reaches_mm: tuple[float, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Robust point-to-plane steps for a stack of motions; also each one's last signed distances."""
        for reach in reaches_mm:
            moved = rigid.move(motions, points)
            gap, normal = solid.signed_distance(moved.reshape(-1, 3))
            gap, normal, centre = gap.reshape(moved.shape[:2]), normal.reshape(moved.shape), moved.mean(1)
            lever = rigid_slopes(moved - centre[:, None], normal)
            trusted = lever.swapaxes(1, 2) / (1 + (gap[:, None] / reach) ** 2) ** 2
            step = -np.linalg.solve(trusted @ lever + 0.05 * np.eye(6), trusted @ gap[..., None])[..., 0]
            turn = rigid.rotation_of(step[:, 3:])
            motions = rigid.compose(turn, centre + step[:, :3] - (turn @ centre[..., None])[..., 0]) @ motions
        return motions, gap

    own_axes, axes = principal_axes(points), principal_axes(around)
    aligned = axes @ HALF_TURNS @ own_axes.T
    # A crown lies at one end of a tooth with roots.
    length = np.ptp(around @ axes[:, 2]) - np.ptp(points @ own_axes[:, 2])
    centres = around.mean(0) + np.outer([0.5, -0.5] if length > 4 else [0], length * axes[:, 2])
    near = KDTree(points).query(points, NEIGHBOURS)[1]

    found: list[Registration] = []
    for rotations, finalists in ((likely_rotation[None], 1), (aligned, 1), (all_turns(), 3)):
        starts = np.concatenate([rigid.compose(rotations, centre - rotations @ points.mean(0)) for centre in centres])
        motions, gaps = refined(starts, points[:64], (4, 4, 3, 2, 2, 1, 1, 0.5))
        best = np.argsort(abs(gaps).clip(max=0.5).mean(1))[:finalists]
        motions, gaps = refined(motions[best], points, (1, 0.5, 0.5, 0.3, 0.2, 0.15, 0.1, 0.1, 0.1))
        for motion, gap in zip(motions, gaps, strict=True):
            found.append(
                Registration(motion, float(np.median(abs(gap))), float(np.quantile(abs(gap[near].mean(1)), 0.6)))
            )
        if min(each.mismatch_mm for each in found) < CONVINCING_MM:
            break
    return min(found, key=lambda each: each.mismatch_mm)


def _area(mesh: Mesh) -> float:
    return float(areas_of(some_triangles(mesh, 4096)).mean() * len(mesh.faces))
