"""What should lie between each tooth of a row and the next: a contact, reduced enamel, or room for a missing tooth."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cuspid.analysis.row import (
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
from .solver import FAR, Goals

IPR_MARGIN_MM = 0.02
IPR_GIVE = 0.04  # shares the reduction out among the contacts, in proportion to their caps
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

        # Overlap in an aligned arch is enamel that was reduced before, and overlap of completed walls that face each
        # other is an error of the estimate. Anywhere else it is a fault to resolve.
        # A tooth that was turned back does not really overlap where it now stands.
        overlaps = row.overlaps_mm.clip(0) * [dentition.turned.isdisjoint(pair) for pair in self.pairs]
        aligned = np.where(row.estimated, row.in_line, row.in_line[self.closing].min(initial=1))
        caps = np.array([settings.ipr_cap_mm(*pair) for pair in self.pairs])
        self.reduced_mm = aligned * np.minimum(overlaps, caps)
        self.most_ipr_mm = np.maximum(caps - IPR_MARGIN_MM, self.reduced_mm)
        near = row.overlaps_mm > -TOUCH_REACH_MM
        self.landmark_error_mm = aligned * near * (row.offsets_mm[1] + row.overlaps_mm)

        # By how much the teeth pass each other at the start, along the arch and into each other's surfaces.
        self.passing_mm = self.closing * (self.landmark_error_mm - row.offsets_mm[1] - self.reduced_mm).clip(0)
        self.fault_mm = overlaps - self.reduced_mm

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
        yield Goals(ipr_mm, 0, self.most_ipr_mm, priorities.CAP)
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


def not_past(depths_mm: np.ndarray, allowed_mm: np.ndarray) -> Goals:
    return Goals(depths_mm - allowed_mm, -FAR, 0, priorities.SOLID_NEIGHBOURS)


def touching(depths_mm: np.ndarray) -> Goals:
    return Goals(depths_mm, -TOUCHING_MM, FAR, priorities.CLOSED_CONTACT)
