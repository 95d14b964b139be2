"""A finished arch: every tooth on one smooth curve, upright, level and against its neighbours.

Each goal is a range. Teeth that are within all ranges stay where they are, so a finished case sets up as itself.
"""

from collections.abc import Iterator

import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.settings import Settings

from ..analysis import arch_form, bite
from ..analysis.landmarks import LEFT, RIGHT, TIP, mean_landmarks
from ..analysis.row import contact_offsets, place_of
from ..teeth.anatomy import mean_crown
from . import priorities
from .mouth import FORM, HEIGHT_MM, PROCLINATION, SLOPE, SPEE_MM, UNALIGNED, Arrangement, Mouth
from .neighbours import Neighbours, not_past_ipr, touching
from .solver import FAR, Goals

# How far a front tooth and a back tooth may stay from the ideal.
OFF_CURVE_MM = 0.03, 0.2
OFF_LEVEL_MM = 0.08, 0.4
ROTATION_DEG = 4.0, 3.0
TIP_DEG = 1.0, 2.5
TORQUE_DEG = 1.5, 3.0
# The mean molars lean, upper ones out and lower ones in, so that their buccal cusps would stand apart.
TORQUE_CHANGE_DEG = {"upper": {6: -3.0, 7: -7.0, 8: -7.0}, "lower": {6: 1.0, 7: 3.0, 8: 3.0}}
MIDLINE_MM = 0.1
LEVER_MM = 6.0  # turns a tooth's angles into lengths

# The arch shapes that count as finished.
FRONT_TO_MIDDLE_WIDTH = 0.66, 0.73  # from tapered to square
BACK_DIVERGENCE = 0.14, 0.36
SPEE_CHANGE_MM = {"upper": (-1.3, 0.2), "lower": (-1.3, -0.3)}  # the mean curve is about 2 mm deep
MOST_SLOPE = 0.03
MOST_PROCLINATION_DEG = 6.0
SPEE_MIDDLE_MM = 18.0  # behind the apex


class ArchGoals:
    def __init__(self, mouth: Mouth, neighbours: Neighbours, settings: Settings) -> None:
        row = neighbours.row
        self.row, self.neighbours = row, neighbours
        self.index, self.span = mouth.rows.index(row), mouth.span(row)
        self.is_back = np.array([not fdi.is_front(tooth) for tooth in row.teeth])
        self.share = np.array([priorities.LOCKED_SHARE if tooth in settings.lock else 1 for tooth in row.teeth])
        places = [place_of(tooth) for tooth in row.teeth]
        self.is_incisor = np.array([fdi.position(place) <= 2 for place in places])
        self.mean_heights = np.array([rigid.move(mean_crown(n).place, mean_landmarks(n))[TIP, 1] for n in places])
        self.mean_torques = np.array([np.arccos(min(abs(mean_crown(n).place[1, 2]), 1)) for n in places])
        self.mean_torques += np.radians([TORQUE_CHANGE_DEG[row.arch].get(fdi.position(n), 0) for n in places])
        self.off_curve_at_start = self._off_curve(mouth.start)[:2]
        self.passing_at_start = np.where(neighbours.closing, row.gaps_mm.clip(max=0), 0)

    def __call__(self, now: Arrangement) -> Iterator[Goals]:
        shape = now.shapes[..., self.index, :]
        outside, rotation, normals = self._off_curve(now)
        unaligned = shape[..., UNALIGNED, None]
        for end in (RIGHT, LEFT):
            yield self._near(outside[..., end] - unaligned * self.off_curve_at_start[0][:, end], OFF_CURVE_MM)
        yield self._near_angle(rotation - unaligned * self.off_curve_at_start[1], ROTATION_DEG)
        yield from self._posture(now, normals)
        yield from self._shape(shape)
        yield from self.neighbours.goals(now)
        yield Goals(unaligned, 0, 1, priorities.CAP)
        yield Goals(unaligned * (1 - self.passing_at_start.sum()), -FAR, 0, priorities.CROWDING)

        points = now.points_on_plane[..., self.span, :, :]
        midline = bite.midline_x(dict(zip(self.row.teeth, np.moveaxis(points, -3, 0), strict=True)), self.row.arch)
        if midline is not None:
            yield Goals(midline[..., None], -MIDLINE_MM, MIDLINE_MM, priorities.MIDLINE)

    def rough_contacts(self, now: Arrangement) -> Iterator[Goals]:
        """Contacts judged by landmarks alone, which lets teeth pass through each other on the way to their places."""
        shape = now.shapes[..., self.index, :]
        gaps = contact_offsets(shape[..., FORM], now.points_on_plane[..., self.span, :, :])[1]
        depths = self.neighbours.landmark_error_mm + shape[..., UNALIGNED, None] * self.passing_at_start - gaps
        closing = self.neighbours.closing
        yield not_past_ipr(now, depths[..., closing], self.neighbours.firsts[closing])
        yield touching(depths[..., closing])

    def _off_curve(self, now: Arrangement) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each tooth's contact points outside the curve (..., T, 2), its rotation (..., T), and the curve's normal."""
        form, points = now.shapes[..., self.index, FORM], now.points_on_plane[..., self.span, :, :]
        right, left = points[..., RIGHT, :], points[..., LEFT, :]
        (right_out, right_normal), (left_out, left_normal) = (arch_form.beside(form, end) for end in (right, left))
        normals = right_normal + left_normal + 4 * arch_form.beside(form, (right + left) / 2)[1]  # Simpson's mean
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        rotation = np.arctan2(_dot(left - right, normals), _dot(left - right, arch_form.leftward(normals)))
        return np.stack([right_out, left_out], axis=-1), rotation, normals

    def _posture(self, now: Arrangement, normals: np.ndarray) -> Iterator[Goals]:
        """Height, tip and torque as in the mean arch, once its curve of Spee is flattened."""
        shape, tips = now.shapes[..., self.index, :, None], now.points_on_plane[..., self.span, TIP, :]
        ahead = (tips[..., 2] - shape[..., 0, :]) / SPEE_MIDDLE_MM + 1
        slope, spee = shape[..., SLOPE, :], shape[..., SPEE_MM, :]
        heights = self.mean_heights + shape[..., HEIGHT_MM, :] + slope * SPEE_MIDDLE_MM * ahead + spee * ahead**2
        yield self._near(tips[..., 1] - heights, OFF_LEVEL_MM, priorities.LEVEL)

        axes = now.axes_on_plane[..., self.span, :]
        rise = (slope + 2 * spee * ahead / SPEE_MIDDLE_MM) * self.is_back
        leaning = axes + (rise * axes[..., 1])[..., None] * (0, 0, 1)  # back teeth stand square to the changed curve
        upright = axes[..., 1] * (1 if self.row.arch == "lower" else -1)
        yield self._near_angle(np.arcsin(_dot(leaning, arch_form.leftward(normals)).clip(-1, 1)), TIP_DEG)
        torques = self.mean_torques + shape[..., PROCLINATION, :] * self.is_incisor
        yield self._near_angle(np.arctan2(_dot(leaning, normals), upright) - torques, TORQUE_DEG)

    def _shape(self, shape: np.ndarray) -> Iterator[Goals]:
        front, middle, back = (shape[..., [width]] for width in (1, 2, 3))
        run_mm, proclination = np.diff(arch_form.DEPTHS_MM)[1], np.radians(MOST_PROCLINATION_DEG)
        for value, (low, high), lever_mm in (
            (front / middle, FRONT_TO_MIDDLE_WIDTH, SPEE_MIDDLE_MM),
            ((back - middle) / run_mm, BACK_DIVERGENCE, run_mm),
            (shape[..., [SPEE_MM]], SPEE_CHANGE_MM[self.row.arch], 1),
            (shape[..., [SLOPE]], (-MOST_SLOPE, MOST_SLOPE), SPEE_MIDDLE_MM),
            (shape[..., [PROCLINATION]], (-proclination, proclination), LEVER_MM),
        ):
            yield Goals(value * lever_mm, low * lever_mm, high * lever_mm, priorities.ARCH_SHAPE)

    def _near(self, miss_mm: np.ndarray, within_mm: tuple[float, float], force: float = priorities.ALIGNMENT) -> Goals:
        within = np.where(self.is_back, within_mm[1], within_mm[0])
        return Goals(miss_mm, -within, within, force * self.share)

    def _near_angle(self, miss: np.ndarray, within_deg: tuple[float, float]) -> Goals:
        return self._near(miss * LEVER_MM, tuple(np.radians(within_deg) * LEVER_MM))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)
