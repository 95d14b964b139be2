"""What should lie between each tooth of a row and the next: a contact, reduced enamel, or room for a missing tooth."""

from collections.abc import Iterator
from copy import copy
from itertools import pairwise

import numpy as np

from cuspid.analysis.findings import WORTH_TELLING_MM
from cuspid.analysis.row import (
    IPR_MM,
    IPR_STEP_MM,
    TOUCH_REACH_MM,
    TOUCHING_MM,
    Row,
    contact_offsets,
    gap_widths_mm,
    missing_between,
    missing_width_mm,
    place_of,
)
from cuspid.teeth import Tooth
from cuspid_shared.settings import Settings

from . import priorities
from .arrangement import FORM, UNALIGNED, Arrangement, Dentition
from .caps import contact_cap_mm
from .solver import FAR, Goals

IPR_MARGIN_MM = 0.02
LEAST_IPR_MM = 0.2  # less is not worth a strip, and is taken at the next contact instead
IPR_GIVE = 0.04  # shares the reduction out among the contacts, in proportion to their caps
SLIGHT_SPACING_MM = 1.0  # in a whole row
KEPT_GAP_PLAY_MM = 0.2
LANDMARK_PLAY_MM = 0.5


class Neighbours:
    """Arrays are (T - 1,), one entry for each tooth and the next. `teeth` includes those to be extracted."""

    def __init__(self, dentition: Dentition, row: Row, teeth: dict[int, Tooth], settings: Settings) -> None:
        self.row, self.index, self.pairs = row, dentition.rows.index(row), list(pairwise(row.teeth))
        self.firsts = dentition.span(row).start + np.arange(len(self.pairs))  # of each pair, in `dentition.numbers`
        to_close = {place_of(tooth) for tooth in settings.closed_gaps}
        missing = [missing_between(*pair) for pair in self.pairs]
        self.kept = [[tooth for tooth in between if tooth not in to_close] for between in missing]
        self.closing = row.adjoining | np.array([not kept for kept in self.kept], bool)

        # A kept gap may stay as it is, or come nearer to the width of the teeth that it lacks.
        needed, lacking = (np.array([missing_width_mm(m, teeth) for m in gaps]) for gaps in (self.kept, missing))
        present = gap_widths_mm(row.points) - (lacking - needed)
        self.narrowest_mm = np.maximum(np.minimum(present, needed - KEPT_GAP_PLAY_MM), 0)
        self.widest_mm = np.maximum(present, needed + KEPT_GAP_PLAY_MM)

        # Overlap in an aligned arch is enamel that was reduced before, and molars may stay as they stand to each other.
        # Anywhere else it is a fault to resolve. A tooth that was turned back does not really overlap where it stands.
        overlaps = row.overlaps_mm.clip(0) * [dentition.turned.isdisjoint(pair) for pair in self.pairs]
        of_molars = row.between_molars
        self.is_aligned = row.in_line[self.closing & ~row.beside_molars].min(initial=1)
        self.reduced_mm = np.where(
            of_molars, overlaps * (overlaps <= IPR_MM), self.is_aligned * np.minimum(overlaps, IPR_MM)
        )
        caps = np.array([contact_cap_mm(pair, settings) for pair in self.pairs])
        self.spare_mm = _whole_steps((caps - self.reduced_mm + TOUCHING_MM).clip(0, caps))  # what each may yet lose
        self.most_ipr_mm = self.reduced_mm + (self.spare_mm - IPR_MARGIN_MM).clip(0)
        self.arch_ipr_mm = float(_whole_steps(settings.setup.arch_ipr_mm))
        near = row.overlaps_mm > -TOUCH_REACH_MM
        error_mm = np.where(near, row.offsets_mm[1] + row.overlaps_mm, of_molars * row.offsets_mm[1].clip(max=0))
        self.landmark_error_mm = np.where(of_molars, 1, self.is_aligned) * error_mm

        # By how much the teeth pass each other at the start, along the arch and into each other's surfaces.
        self.passing_mm = self.closing * (self.landmark_error_mm - row.offsets_mm[1] - self.reduced_mm).clip(0)
        self.fault_mm = overlaps - self.reduced_mm

    def in_strips(self, now: Arrangement) -> "Neighbours":
        """With the IPR that `now` takes fixed in whole strips, so that the list cannot round its way past the cap.

        What rounding leaves over at one contact is carried to the next, so no tooth has far to shift.
        """
        wanted = (now.ipr_mm[self.firsts] - self.reduced_mm).clip(0)
        given = np.zeros_like(wanted)
        for index, due_mm in enumerate(np.minimum(np.cumsum(wanted) + IPR_STEP_MM / 2, self.arch_ipr_mm)):
            amount_mm = min(_whole_steps(due_mm - given.sum()), self.spare_mm[index])
            given[index] = amount_mm * (amount_mm > min(LEAST_IPR_MM, self.spare_mm[index]) - IPR_STEP_MM / 2)
        left_mm = _whole_steps(min(wanted.sum() + IPR_STEP_MM / 2, self.arch_ipr_mm) - given.sum())
        for index in np.argsort(given - self.spare_mm, kind="stable"):
            more_mm = min(left_mm, self.spare_mm[index] - given[index]) * (given[index] > 0)
            given[index], left_mm = given[index] + more_mm, left_mm - more_mm
        fixed = copy(self)
        fixed.most_ipr_mm = self.reduced_mm + np.minimum(given, (self.spare_mm - IPR_MARGIN_MM).clip(0))
        return fixed

    def lacks_or_spares_room(self, now: Arrangement) -> bool:
        """Whether crowding stays, or spacing that the row had from the start."""
        spaces_mm = (-self._passing_now_mm(now) - self.row.unseen_gaps_mm[self.closing] / 2).clip(0).sum()
        crowding_mm = now.shapes[self.index, UNALIGNED] * self.passing_mm.sum()
        return bool(max(crowding_mm, min(spaces_mm, -self.row.shortage_mm - SLIGHT_SPACING_MM)) > WORTH_TELLING_MM)

    def allowed_mm(self, now: Arrangement) -> np.ndarray:
        """Each pair's IPR, and its share of the start's overlap where crowding stays."""
        return now.ipr_mm[..., self.firsts] + now.shapes[..., self.index, UNALIGNED, None] * self.fault_mm

    def rough_goals(self, now: Arrangement) -> Iterator[Goals]:
        """Contacts judged by landmarks alone, which lets teeth pass through each other on the way to their places."""
        depths = self._passing_now_mm(now)
        yield not_past(depths, now.ipr_mm[..., self.firsts[self.closing]])
        yield touching(depths)

    def goals(self, now: Arrangement) -> Iterator[Goals]:
        kept, ipr_mm = ~self.closing, now.ipr_mm[..., self.firsts]
        widths = gap_widths_mm(now.points_on_plane)[..., self.firsts[kept]]
        yield Goals(widths, self.narrowest_mm[kept], self.widest_mm[kept], priorities.CROWDING)
        yield Goals(ipr_mm, self.reduced_mm, self.most_ipr_mm, priorities.CAP)
        yield Goals((ipr_mm - self.reduced_mm).sum(-1, keepdims=True), -FAR, self.arch_ipr_mm, priorities.CAP)
        yield Goals(ipr_mm, -FAR, self.reduced_mm, priorities.SOUND_ENAMEL)
        yield Goals(ipr_mm, -FAR, self.reduced_mm, priorities.EVEN_IPR, IPR_GIVE * self.most_ipr_mm)
        unaligned = now.shapes[..., self.index, UNALIGNED, None]
        yield Goals(unaligned, 0, 1, priorities.CAP)
        yield Goals(unaligned * (1 + self.passing_mm.sum()), -FAR, 0, priorities.CROWDING)
        # Teeth that stay out of line could slide past each other without touching, and so hide a lack of room.
        passing_mm = self._passing_now_mm(now)
        yield Goals(passing_mm - ipr_mm[..., self.closing], -FAR, LANDMARK_PLAY_MM, priorities.ALIGNMENT)
        # Crowns may touch at the gum, on a rough edge of the mesh, and still show a gap.
        yield Goals(passing_mm, -self.row.unseen_gaps_mm[self.closing], FAR, priorities.CLOSED_CONTACT)

    def _passing_now_mm(self, now: Arrangement) -> np.ndarray:
        """How far closing contact points pass each other, beyond the share of the crowding that stays."""
        shape = now.shapes[..., self.index, :]
        gaps = contact_offsets(shape[..., FORM], now.points_on_plane[..., now.dentition.span(self.row), :, :])[1]
        return (self.landmark_error_mm - shape[..., UNALIGNED, None] * self.passing_mm - gaps)[..., self.closing]


def _whole_steps(amounts_mm: np.ndarray | float) -> np.ndarray:
    """Rounded down to whole strips."""
    return np.floor(np.divide(amounts_mm, IPR_STEP_MM) + 1e-6) * IPR_STEP_MM


def not_past(depths_mm: np.ndarray, allowed_mm: np.ndarray) -> Goals:
    return Goals(depths_mm - allowed_mm, -FAR, 0, priorities.SOLID_NEIGHBOURS)


def touching(depths_mm: np.ndarray) -> Goals:
    return Goals(depths_mm, -TOUCHING_MM, FAR, priorities.CLOSED_CONTACT)
