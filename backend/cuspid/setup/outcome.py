"""Where a setup found its room, and what held it back, in plain words. What it left undone is for the findings."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis.findings import WORTH_TELLING_MM
from cuspid.analysis.row import Row
from cuspid_shared import fdi
from cuspid_shared.settings import Settings

from .arrangement import Arrangement
from .caps import caps
from .neighbours import Neighbours

REACHED_MM = 0.1


def ipr_notes(finished: Arrangement, neighbours: Neighbours) -> Iterator[str]:
    row = Row(neighbours.row.teeth, finished.poses[finished.dentition.span(neighbours.row)])
    if (ipr_mm := (row.overlaps_mm - neighbours.row.overlaps_mm.clip(0)).clip(0).sum()) >= WORTH_TELLING_MM:
        yield f"The {row.arch} arch gains {ipr_mm:.1f} mm of its space from IPR."


def causes(finished: Arrangement, settings: Settings) -> Iterator[str]:
    reached = [
        f"{cap.name} ({cap.most_mm:g} mm)"
        for cap in caps(finished, finished.dentition.start, settings.setup)
        if cap.used_mm.max(initial=-np.inf) > cap.most_mm - REACHED_MM
    ]
    if reached:
        yield f"Setup reached its cap on {', '.join(reached)}. To go further, raise a cap, allow more IPR, or extract."
    if locked := set(settings.lock) & set(finished.dentition.numbers):
        yield f"Setup worked around locked {fdi.listed(locked)}."
