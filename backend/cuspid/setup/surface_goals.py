"""Goals on the meshes themselves: neighbours touch, back teeth meet, and nothing else runs into anything."""

from collections.abc import Iterator

import numpy as np

from cuspid_shared import fdi, rigid

from ..geometry.contact import Contacts, contacts, near_pairs
from . import priorities
from .mouth import Arrangement
from .neighbours import not_past_ipr, touching
from .solver import FAR, Goals

NEAR_MM = 0.3  # gaps that the next step might close
SOUGHT_MM = 2.5  # how far a tooth looks for one that it should touch
MEETING_MM = 0.08
PATCH_MM = 2.0


class SurfaceGoals:
    """The contacts of one arrangement, followed to first order into the arrangements around it.

    Each tooth in `closing` should touch the next, and each back tooth in the pairs `opposed` (P, 2) the other jaw.
    """

    def __init__(self, at: Arrangement, closing: np.ndarray, opposed: np.ndarray, *, exact: bool) -> None:
        numbers, poses = at.mouth.numbers, at.poses[:, None]
        solids = [tooth.solid for tooth in at.mouth.teeth.values()]
        self.is_lower, self.closing = np.array([fdi.is_lower(number) for number in numbers]), closing
        self.meeting = np.array([tooth for tooth in np.unique(opposed) if not fdi.is_front(numbers[tooth])], int)

        pairs = near_pairs(solids, poses, NEAR_MM)
        near = contacts(solids, poses, pairs, -NEAR_MM, exact=exact, patch_mm=PATCH_MM)
        self.teeth = pairs[near.pair]
        parted, lonely = closing[~self._closing().any(1)], self.meeting[~self._meeting().any(1)]
        pairs = np.vstack([np.column_stack([parted, parted + 1]), opposed[np.isin(opposed, lonely).any(1)]])
        farther = contacts(solids, poses, pairs, -SOUGHT_MM, patch_mm=np.inf)
        self.teeth = np.vstack([self.teeth, pairs[farther.pair]])

        found = Contacts(*map(np.concatenate, zip(near, farther, strict=True)))
        self.depths_mm, self.slopes = found.depth_mm, _slopes(at, self.teeth, found)

    def __call__(self, now: Arrangement, steps: np.ndarray) -> Iterator[Goals]:
        depths_mm, beside = self.depths_mm + steps @ self.slopes.T, self._closing().any(0)
        yield Goals(depths_mm[..., ~beside], -FAR, 0, priorities.CLEAR_BITE)
        yield not_past_ipr(now, depths_mm[..., beside], self.teeth[beside, 0])
        yield touching(depths_mm[..., self._deepest(self._closing())])
        yield Goals(depths_mm[..., self._deepest(self._meeting())], -MEETING_MM, FAR, priorities.BACK_TEETH_MEET)

    def _closing(self) -> np.ndarray:
        """Which contacts (closing, C) lie between each of those teeth and the next."""
        return (self.teeth == self.closing[:, None, None] + (0, 1)).all(-1)

    def _meeting(self) -> np.ndarray:
        """Which contacts (meeting, C) lie between each of those teeth and the other jaw."""
        return (self.teeth == self.meeting[:, None, None]).any(-1) & np.not_equal(*self.is_lower[self.teeth.T])

    def _deepest(self, groups: np.ndarray) -> np.ndarray:
        """The deepest contact of each group that has one."""
        return np.array([np.where(group, self.depths_mm, -np.inf).argmax() for group in groups if group.any()], int)


def _slopes(at: Arrangement, teeth: np.ndarray, found: Contacts) -> np.ndarray:
    """How each contact's depth changes with the unknowns (C, unknowns)."""
    slopes = np.zeros((len(teeth), at.unknowns))
    for tooth, sign in zip(teeth.T, (-1, 1), strict=True):
        back = rigid.inverse(at.frames)[tooth]
        point = rigid.move(back, found.point[:, None])[:, 0]
        normal = np.einsum("cij,cj->ci", back[:, :3, :3], found.normal)
        columns = 6 * tooth[:, None] + np.arange(6)
        np.put_along_axis(slopes, columns, sign * np.hstack([normal, np.cross(point, normal)]), axis=1)
    return slopes
