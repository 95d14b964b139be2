"""A finished arch: every tooth on one smooth curve, upright, level and against its neighbours.

Each goal is a range. Teeth that are within all ranges stay where they are, so a finished case sets up as itself.
"""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis import arch_form, bite
from cuspid.analysis.row import Row
from cuspid.teeth.landmarks import LEFT, RIGHT, TIP
from cuspid_shared import fdi
from cuspid_shared.settings import Settings

from . import priorities
from .arrangement import FORM, HEIGHT_MM, PROCLINATION, SLOPE, SPEE_MM, UNALIGNED, Arrangement, Dentition
from .norms import Norm, norm
from .solver import Goals

MIDLINE_MM = 0.1
MOLAR_OFF_CURVE_MM = 0.5
LEVER_MM = 6.0  # turns a tooth's angles into lengths

# The arch shapes that count as finished.
FRONT_TO_MIDDLE_WIDTH = 0.66, 0.73  # from tapered to square
BACK_DIVERGENCE = 0.14, 0.36
SPEE_CHANGE_MM = {"upper": (-1.3, 0.2), "lower": (-1.3, -0.3)}  # the mean curve is about 2 mm deep
MOST_SLOPE = 0.03
MOST_PROCLINATION_DEG = 6.0
SPEE_MIDDLE_MM = 18.0  # behind the apex


class ArchGoals:
    def __init__(self, dentition: Dentition, row: Row, settings: Settings, steady: set[int]) -> None:
        """The arch runs up to its `steady` molars, and asks nothing of their posture."""
        self.row, self.index, self.span = row, dentition.rows.index(row), dentition.span(row)
        self.norms = Norm(*map(np.array, zip(*map(norm, row.teeth.values()), strict=True)))
        positions = np.array([fdi.position(tooth) for tooth in row.teeth])
        self.is_incisor, self.is_back = positions <= 2, positions > 3
        locked_share = np.where(self.is_back, priorities.LOCKED_BACK_SHARE, priorities.LOCKED_FRONT_SHARE)
        self.share = np.where(np.isin(list(row.teeth), settings.lock), locked_share, 1)
        self.is_steady = np.isin(list(row.teeth), list(steady))
        self.to_turn = np.flatnonzero(~self.is_steady)
        is_left = np.array([fdi.is_left(tooth) for tooth in row.teeth])
        is_rear = np.where(is_left, np.append(False, self.is_steady[:-1]), np.append(self.is_steady[1:], False))
        molar_share = np.where(is_rear, 0, priorities.FOREMOST_MOLAR_SHARE)
        self.share = np.where(self.is_steady, molar_share, self.share)
        self.is_distal = {RIGHT: ~is_left, LEFT: is_left}
        self.outside_at_start, self.rotation_at_start, _ = self._off_curve(dentition.start)

    def __call__(self, now: Arrangement) -> Iterator[Goals]:
        shape = now.shapes[..., self.index, :]
        outside, rotation, normals = self._off_curve(now)
        unaligned = shape[..., UNALIGNED, None]
        for end in (RIGHT, LEFT):
            share = np.where(self.is_steady & self.is_distal[end], 0, self.share)
            within_mm = np.where(self.is_steady, MOLAR_OFF_CURVE_MM, self.norms.off_curve_mm)
            miss_mm = outside[..., end] - unaligned * self.outside_at_start[:, end]
            yield Goals(miss_mm, -within_mm, within_mm, priorities.ALIGNMENT * share)
        yield self._near_deg(np.degrees(rotation - unaligned * self.rotation_at_start), self.norms.off_rotation_deg)
        yield from self._posture(now, normals)
        yield from self._shape(shape)

        points = now.points_on_plane[..., self.span, :, :]
        midline = bite.midline_x(dict(zip(self.row.teeth, np.moveaxis(points, -3, 0), strict=True)), self.row.arch)
        if midline is not None:
            yield Goals(midline[..., None], -MIDLINE_MM, MIDLINE_MM, priorities.MIDLINE)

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
        heights = self.norms.height_mm + shape[..., HEIGHT_MM, :] + slope * SPEE_MIDDLE_MM * ahead + spee * ahead**2
        within_mm = self.norms.off_level_mm
        yield Goals(tips[..., 1] - heights, -within_mm, within_mm, priorities.LEVEL * self.share)

        axes = _dot(now.frames[..., self.span, :3, :3], self.norms.axis[:, None]) @ now.plane[..., :3, :3]
        rise = (slope + 2 * spee * ahead / SPEE_MIDDLE_MM) * self.is_back
        leaning = axes + (rise * axes[..., 1])[..., None] * (0, 0, 1)  # back teeth stand square to the changed curve
        tip = np.arcsin(_dot(leaning, arch_form.leftward(normals)).clip(-1, 1))
        yield self._near_deg(np.degrees(tip) - self.norms.leftward_tip_deg, self.norms.off_tip_deg)
        torque = np.arctan2(_dot(leaning, normals), axes[..., 1] * (1 if self.row.arch == "lower" else -1))
        torque -= shape[..., PROCLINATION, :] * self.is_incisor
        yield self._near_deg(np.degrees(torque) - self.norms.torque_deg, self.norms.off_torque_deg)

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

    def _near_deg(self, miss_deg: np.ndarray, within_deg: np.ndarray) -> Goals:
        miss_mm, within_mm = (np.radians(angle[..., self.to_turn]) * LEVER_MM for angle in (miss_deg, within_deg))
        return Goals(miss_mm, -within_mm, within_mm, priorities.ALIGNMENT * self.share[self.to_turn])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)
