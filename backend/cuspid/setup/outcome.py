"""Where a setup found its room, and what held it back, in plain words. What it left undone is for the findings."""

from collections.abc import Iterator

import numpy as np

from cuspid.analysis.bite import CLASS_ONE_MM
from cuspid.analysis.findings import WORTH_TELLING_MM
from cuspid_shared import fdi
from cuspid_shared.settings import Settings

from .arrangement import Arrangement
from .caps import arch_ipr_mm, caps
from .molars import classes

REACHED_MM = 0.1


def class_notes(finished: Arrangement) -> Iterator[str]:
    before = classes(finished.dentition.start)
    for side, after_mm in classes(finished).items():
        was_mm = abs(before[side])
        if abs(after_mm) > (was_mm + WORTH_TELLING_MM if was_mm > CLASS_ONE_MM else CLASS_ONE_MM):
            moved_mm, toward = abs(after_mm - before[side]), "II" if after_mm > 0 else "III"
            yield f"Closing a gap in one jaw takes the {side} molars {moved_mm:.1f} mm toward Class {toward}."


def causes(finished: Arrangement, settings: Settings) -> Iterator[str]:
    reached = [
        f"{cap.name} ({cap.most_mm:g} mm)"
        for cap in caps(finished, finished.dentition.start, settings.setup)
        if cap.used_mm.max(initial=-np.inf) > cap.most_mm - REACHED_MM
    ]
    most_mm = settings.setup.arch_ipr_mm
    if any(arch_ipr_mm(finished, arch) > max(most_mm - 2.5 * REACHED_MM, 0) for arch in fdi.ARCHES):
        reached.append(f"an arch's IPR ({most_mm:g} mm)")
    if reached:
        yield f"Setup reached its cap on {', '.join(reached)}. To go further, raise a cap, allow more IPR, or extract."
    if locked := set(settings.lock) & set(finished.dentition.numbers):
        yield f"Setup worked around locked {fdi.listed(locked)}."
