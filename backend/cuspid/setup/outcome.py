"""What a setup could not do, and why, in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cuspid.analysis.findings import WORTH_TELLING_MM, shortfalls
from cuspid.analysis.row import Row
from cuspid_shared import fdi
from cuspid_shared.settings import Settings

from .arrangement import Arrangement
from .caps import caps
from .neighbours import Neighbours, gap_widths_mm

OPEN_CONTACT_MM = 0.2
REACHED_MM = 0.1


def contact_notes(finished: Arrangement, neighbours: Neighbours) -> Iterator[str]:
    row = Row(neighbours.row.teeth, finished.poses[finished.dentition.span(neighbours.row)])
    if (ipr_mm := (row.overlaps_mm - neighbours.row.overlaps_mm.clip(0)).clip(0).sum()) >= WORTH_TELLING_MM:
        yield f"The {row.arch} arch gains {ipr_mm:.1f} mm of its space from IPR."
    widths = gap_widths_mm(row.points)
    for at in np.flatnonzero(~neighbours.closing):
        missing = fdi.listed(neighbours.kept[at])
        yield f"A gap of {widths[at]:.1f} mm is kept for missing {missing}. Setup can close it instead, if you choose."
    for at in np.flatnonzero(neighbours.closing & (row.gaps_mm > OPEN_CONTACT_MM)):
        yield f"A space of {row.gaps_mm[at]:.1f} mm remains between {fdi.listed(neighbours.pairs[at])}."


def shortfall_notes(finished: Arrangement, analysis: dict[str, Any], settings: Settings) -> list[str]:
    """What remains in the `analysis` of a finished arrangement, and then what held it back."""
    notes = [each["text"] for each in shortfalls(analysis)]
    return notes + list(_causes(finished, settings)) if notes else []


def _causes(finished: Arrangement, settings: Settings) -> Iterator[str]:
    reached = [
        f"{cap.name} ({cap.most_mm:g} mm)"
        for cap in caps(finished, finished.dentition.start, settings.setup)
        if cap.used_mm.max(initial=-np.inf) > cap.most_mm - REACHED_MM
    ]
    if reached:
        yield f"Setup reached its cap on {', '.join(reached)}. To go further, raise a cap, allow more IPR, or extract."
    if locked := set(settings.lock) & set(finished.dentition.numbers):
        yield f"Setup worked around locked {fdi.listed(locked)}."
