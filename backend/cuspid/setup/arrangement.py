"""What a setup starts from, and what it is free to change."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuspid.analysis.measurements import measured
from cuspid.analysis.row import Row, listed_ipr_mm, surfaces
from cuspid.anatomy.jaw import TURNED_DEG, jaw_frame, turns_in_arch
from cuspid.geometry.contact import near_pairs, overlaps_mm
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.plan.entries import Measurements

# The numbers that shape an arch, after the four of its form. The first four are departures from the mean arch.
FORM = slice(4)
HEIGHT_MM, SLOPE, SPEE_MM, PROCLINATION, UNALIGNED = range(4, 9)  # UNALIGNED: the share of the crowding that stays
SHAPE_SIZE = 9


class Dentition:
    """The teeth that are set up together, upper ones first, in the jaw coordinates of their start.

    A strongly rotated tooth begins turned back. It would else stay as it is, since reversed it takes less of the row.
    """

    def __init__(self, teeth: dict[int, Tooth], locked: Collection[int] = ()) -> None:
        self.teeth, self.numbers = teeth, list(teeth)
        self.jaw = jaw_frame({number: tooth.frame for number, tooth in teeth.items()})
        self.own_frames = np.array([tooth.frame for tooth in teeth.values()])
        self.landmarks = np.array([tooth.landmarks for tooth in teeth.values()])
        turns = turns_in_arch(dict(zip(teeth, self.own_frames, strict=True)))
        self.turned = {n for n in teeth if abs(turns[n]) > np.radians(TURNED_DEG) and n not in locked}
        back = rigid.from_vector(np.outer([-turns[n] * (n in self.turned) for n in teeth], np.eye(6)[5]))
        self.first_frames = self.own_frames @ back
        poses = dict(zip(teeth, self.first_frames @ rigid.inverse(self.own_frames), strict=True))
        self.rows = [Row.of(arch, teeth, poses, self.jaw) for arch in fdi.ARCHES if fdi.along_arch(teeth, arch)]

    @cached_property
    def start(self) -> "Arrangement":
        shapes = np.array([np.pad(row.form, (0, SHAPE_SIZE - len(row.form))) for row in self.rows])
        frames = rigid.inverse(self.jaw) @ self.first_frames
        return Arrangement(self, frames, np.eye(4), shapes, np.zeros(len(frames)))

    @cached_property
    def measurements(self) -> Measurements:
        return measured(self.teeth, {}, [self.rows])

    def span(self, row: Row) -> slice:
        """Where a row's teeth stand in `numbers`."""
        first = self.numbers.index(next(iter(row.teeth)))
        return slice(first, first + len(row.teeth))


@dataclass(frozen=True, eq=False)
class Arrangement:
    """The plane and the shapes are unknowns like the teeth, so the finished arches lie where the teeth move least."""

    dentition: Dentition
    frames: np.ndarray  # (..., T, 4, 4)
    plane: np.ndarray  # (..., 4, 4), the occlusal plane and the midline
    shapes: np.ndarray  # (..., rows, SHAPE_SIZE), on that plane
    ipr_mm: np.ndarray  # (..., T), between each tooth and the next

    @property
    def unknowns(self) -> int:
        return 6 * len(self.frames) + 6 + self.shapes.size + self.ipr_mm.size

    def stepped(self, step: np.ndarray) -> "Arrangement":
        """After a step (..., unknowns): the fields in their order, with a shift and a turn for each frame."""
        count = len(self.frames) + 1
        moves, reshaping, reducing = np.split(step, [6 * count, 6 * count + self.shapes.size], axis=-1)
        moves = moves.reshape(*step.shape[:-1], count, 6)
        frames = np.broadcast_to(np.vstack([self.frames, [self.plane]]), (*moves.shape[:-1], 4, 4)).copy()
        moving = moves.any(-1)  # few, in a batch of steps that each nudge one unknown
        frames[moving] = frames[moving] @ rigid.from_vector(moves[moving])
        shapes = self.shapes + reshaping.reshape(*step.shape[:-1], *self.shapes.shape)
        return Arrangement(
            self.dentition, frames[..., :-1, :, :], frames[..., -1, :, :], shapes, self.ipr_mm + reducing
        )

    @property
    def poses(self) -> np.ndarray:
        """From each tooth's mesh to jaw coordinates."""
        return self.frames @ rigid.inverse(self.dentition.own_frames)

    @cached_property
    def added_mm(self) -> dict[tuple[int, int], float]:
        """The overlap that pairs of teeth have gained since they were scanned, measured as the planner does."""
        numbers, added = self.dentition.numbers, dict[tuple[int, int], float]()
        as_scanned = np.broadcast_to(rigid.inverse(self.dentition.jaw), self.poses.shape)
        for solids in surfaces(self.dentition.teeth):
            pairs = near_pairs(solids, self.poses[:, None])
            after = overlaps_mm(solids, self.poses[:, None], pairs)[:, 0]
            pairs, after = pairs[after > 0], after[after > 0]
            for (a, b), mm in zip(pairs, after - overlaps_mm(solids, as_scanned[:, None], pairs)[:, 0], strict=True):
                added[numbers[a], numbers[b]] = max(float(mm), added.get((numbers[a], numbers[b]), 0))
        return added

    @property
    def listed_mm(self) -> dict[tuple[int, int], float]:
        """The IPR that a plan to this arrangement lists."""
        own = ((a, b) for a, b in self.added_mm if fdi.is_lower(a) == fdi.is_lower(b))
        return {pair: mm for pair in own if (mm := listed_ipr_mm(self.added_mm[pair]))}

    @cached_property
    def points(self) -> np.ndarray:
        """Landmarks (..., T, 4, 3) in the jaw coordinates of the start."""
        return rigid.move(self.frames, self.dentition.landmarks)

    @cached_property
    def points_on_plane(self) -> np.ndarray:
        together = self.points.reshape(*self.plane.shape[:-2], -1, 3)
        return rigid.move(rigid.inverse(self.plane), together).reshape(self.points.shape)
