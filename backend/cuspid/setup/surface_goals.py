"""Goals on the meshes themselves: neighbours touch, back teeth meet, and nothing else runs into anything."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis.bite import OUT_OF_BITE_MM
from cuspid.analysis.row import surfaces
from cuspid.geometry.contact import Contacts, contacts, near_pairs
from cuspid_shared import fdi

from . import priorities
from .arrangement import Arrangement
from .neighbours import Neighbours, not_past, touching
from .solver import FAR, Goals

NEAR_MM = 0.3  # gaps that the next step might close
SOUGHT_MM = 2.5  # how far a tooth looks for one that it should touch
MEETING_MM = 0.08
STILL_MEETING_MM = OUT_OF_BITE_MM - 0.1
PATCH_MM = 2.0


class SurfaceGoals:
    """The contacts of one arrangement, followed to first order into the arrangements around it.

    Each back tooth in the pairs `opposed` (P, 2) should meet the other jaw.
    """

    def __init__(self, at: Arrangement, rows: list[Neighbours], opposed: np.ndarray, *, exact: bool) -> None:
        numbers, poses = at.dentition.numbers, at.poses[:, None]
        solid_sets = surfaces(at.dentition.teeth)
        self.rows, self.is_lower = rows, np.array([fdi.is_lower(number) for number in numbers])
        self.crown_floors_mm = np.array([tooth.crown_floor_mm for tooth in at.dentition.teeth.values()])
        self.closing = np.concatenate([row.firsts[row.closing] for row in rows])
        self.meeting = np.array([tooth for tooth in np.unique(opposed) if not fdi.is_front(numbers[tooth])], int)
        apart = at.dentition.measurements.get("open_bite_teeth", [])
        self.met = np.array([numbers[tooth] not in apart for tooth in self.meeting], bool)

        self.at, self.teeth, self.slopes = at, np.empty((0, 2), int), np.empty((0, at.unknowns))
        self.depths_mm, self.on_crowns = np.empty(0), np.empty(0, bool)

        for solids in solid_sets:
            pairs = near_pairs(solids, poses, NEAR_MM)
            self._add(pairs, contacts(solids, poses, pairs, -NEAR_MM, exact=exact, patch_mm=PATCH_MM))
        parted, lonely = self.closing[~self._closing().any(1)], self.meeting[~self._meeting().any(1)]
        pairs = np.vstack([np.column_stack([parted, parted + 1]), opposed[np.isin(opposed, lonely).any(1)]])
        self._add(pairs, contacts(solid_sets[0], poses, pairs, -SOUGHT_MM, patch_mm=np.inf))

    def __call__(self, now: Arrangement, steps: np.ndarray) -> Iterator[Goals]:
        depths_mm, beside = self.depths_mm + steps @ self.slopes.T, self._closing().any(0)
        yield Goals(depths_mm[..., ~beside], -FAR, 0, priorities.CLEAR_BITE)
        allowed_mm = np.concatenate([row.allowed_mm(now)[..., row.closing] for row in self.rows], axis=-1)
        yield not_past(depths_mm[..., beside], allowed_mm[..., np.searchsorted(self.closing, self.teeth[beside, 0])])
        yield touching(depths_mm[..., self._deepest(self._closing())])
        meeting = self._meeting()
        yield Goals(depths_mm[..., self._deepest(meeting)], -MEETING_MM, FAR, priorities.BACK_TEETH_MEET)
        met = self._deepest(meeting[self.met])
        yield Goals(depths_mm[..., met], -STILL_MEETING_MM, FAR, priorities.BACK_TEETH_STAY_MET)

    def _add(self, pairs: np.ndarray, found: Contacts) -> None:
        teeth = pairs[found.pair]
        frames = self.at.frames[teeth]  # (C, 2, 4, 4)
        heights = np.einsum("cti,cti->ct", found.point[:, None] - frames[..., :3, 3], frames[..., :3, 2])
        slopes = np.zeros((len(teeth), self.at.unknowns))
        columns = 6 * teeth[..., None] + np.arange(6)
        slopes[np.arange(len(teeth))[:, None, None], columns] = found.slopes(frames)
        self.teeth, self.slopes = np.vstack([self.teeth, teeth]), np.vstack([self.slopes, slopes])
        self.depths_mm = np.append(self.depths_mm, found.depth_mm)
        self.on_crowns = np.append(self.on_crowns, (heights > self.crown_floors_mm[teeth]).any(1))

    def _closing(self) -> np.ndarray:
        """Which contacts (closing, C) lie between each of those crowns and the next. Roots only keep apart."""
        return (self.teeth == self.closing[:, None, None] + (0, 1)).all(-1) & self.on_crowns

    def _meeting(self) -> np.ndarray:
        """Which contacts (meeting, C) lie between each of those teeth and the other jaw."""
        return (self.teeth == self.meeting[:, None, None]).any(-1) & np.not_equal(*self.is_lower[self.teeth.T])

    def _deepest(self, groups: np.ndarray) -> np.ndarray:
        """The deepest contact of each group that has one."""
        return np.array([np.where(group, self.depths_mm, -np.inf).argmax() for group in groups if group.any()], int)
