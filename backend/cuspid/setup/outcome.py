"""What a setup could not do, and why, in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cuspid.analysis.row import Row
from cuspid.geometry.contact import overlaps_mm
from cuspid_shared import fdi
from cuspid_shared.settings import Settings

from .arrangement import Arrangement
from .bite_goals import OVERBITE_MM, OVERJET_MM, opposed_teeth
from .caps import caps
from .neighbours import Neighbours, gap_widths_mm

WORTH_TELLING_MM = 0.5
OPEN_CONTACT_MM = 0.2
OUT_OF_BITE_MM = 0.3
REACHED_MM = 0.1


def beyond(value: float | None, normal: tuple[float, float]) -> float:
    """How far a measurement lies above its range, or below it as a negative number."""
    return 0.0 if value is None else round(value - min(max(value, normal[0]), normal[1]), 2)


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
    notes = [
        f"{crowding:.1f} mm of crowding remains in the {arch} arch."
        for arch in fdi.ARCHES
        if (crowding := analysis.get(f"{arch}_crowding_mm", 0)) >= WORTH_TELLING_MM
    ]
    for name, normal in (("overjet", OVERJET_MM), ("overbite", OVERBITE_MM)):
        if abs(beyond(value := analysis.get(f"{name}_mm"), normal)) >= WORTH_TELLING_MM:
            notes.append(f"An {name} of {value:.1f} mm remains; about {np.mean(normal):.0f} mm is usual.")
    if (shift := analysis.get("midline_shift_mm", 0)) >= WORTH_TELLING_MM:
        notes.append(f"The midlines remain {shift:.1f} mm apart.")
    if crossed := analysis.get("crossbite_teeth"):
        notes.append(f"A crossbite remains at {fdi.listed(crossed)}.")
    if apart := _out_of_bite(finished):
        notes.append(f"The bite stays open at {fdi.listed(apart)}.")
    return notes + list(_causes(finished, settings)) if notes else []


def _out_of_bite(finished: Arrangement) -> list[int]:
    """Back teeth that face the other jaw without touching it."""
    dentition, opposed = finished.dentition, opposed_teeth(finished, within_mm=2.0)
    solids = [tooth.solid for tooth in dentition.teeth.values()]
    depths = overlaps_mm(solids, finished.poses[:, None], opposed, -OUT_OF_BITE_MM, exact=False)[:, 0]
    apart = np.setdiff1d(opposed_teeth(finished), opposed[depths > -OUT_OF_BITE_MM])
    return [dentition.numbers[tooth] for tooth in apart if not fdi.is_front(dentition.numbers[tooth])]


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
