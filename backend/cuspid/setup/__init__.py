"""Automatic setup: a finished arrangement for this patient's teeth, as near to where they stand as it can be."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuspid.analysis.bite import OVERJET_MM
from cuspid.analysis.findings import beyond, ipr_totals, shortfalls, spaces
from cuspid.analysis.measurements import biting_groups, measured, row_groups
from cuspid.geometry.compiled import small_matrices
from cuspid.teeth import Tooth
from cuspid.teeth.tooth import key_of
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.settings import Settings

from .arrange import Arranger
from .arrangement import Dentition
from .neighbours import Neighbours
from .outcome import causes, class_notes

__all__ = ["Setup", "auto_setup"]


@dataclass(frozen=True)
class Setup:
    target: dict[int, np.ndarray]  # a rigid motion (4, 4) for each tooth that is not extracted
    analysis: dict[str, Any]  # of the target
    gains: list[str]  # where its room came from
    remains: list[str]  # what it left undone, in the words of a plan's findings
    causes: list[str]  # what held it back

    @property
    def notes(self) -> list[str]:
        return [*self.gains, *self.remains, *self.causes]

    @property
    def crowding_left_mm(self) -> dict[fdi.Arch, float]:
        return {arch: self.analysis.get(f"{arch}_crowding_mm", 0.0) for arch in fdi.ARCHES}

    @property
    def overjet_left_mm(self) -> float:
        """Past the normal range; negative where the overjet stays too small."""
        return beyond(self.analysis.get("overjet_mm"), OVERJET_MM)


@small_matrices()
def auto_setup(
    teeth: dict[int, Tooth],
    settings: Settings,
    *,
    in_bite: bool = True,
    workspace: Workspace = DEFAULT_WORKSPACE,
    progress: Progress = silent,
) -> Setup:
    """Set the teeth up within the caps, locks and extractions of `settings`. Jaws out of their bite go each alone."""
    staying = teeth.keys() - settings.extract.keys()
    if present := staying & set(settings.setup.close_gaps):
        raise BadInput(f"There is no gap to close for {fdi.listed(present)}. Close only the gaps of missing teeth.")
    # Planning again with other limits, delays or pins does not set the teeth up again.
    key = (
        ("setup", key_of(teeth)),
        (frozenset(staying), frozenset(settings.lock), frozenset(settings.closed_gaps), in_bite),
        (settings.setup, settings.ipr_front_mm, settings.ipr_back_mm),
    )
    groups = biting_groups(staying, in_bite)
    return deepcopy(workspace.results.made(key, lambda: _set_up(teeth, groups, settings, progress)))


def _set_up(teeth: dict[int, Tooth], groups: list[list[int]], settings: Settings, progress: Progress) -> Setup:
    setup = Setup({}, {}, [], [], [])
    for count, group in enumerate(groups):
        dentition = Dentition({number: teeth[number] for number in group}, settings.lock)
        rows = [Neighbours(dentition, row, teeth, settings) for row in dentition.rows]
        finished = Arranger(dentition, rows, settings).arrange(part_of(progress, *np.add(count, (0, 1)) / len(groups)))
        poses = zip(group, dentition.jaw @ finished.poses, strict=True)
        target = {number: np.eye(4) if number in settings.lock else pose for number, pose in poses}
        (finished_rows,) = row_groups(teeth, target, in_bite=True)
        analysis = measured(teeth, target, [finished_rows])
        setup.target.update(target)
        setup.analysis.update(analysis)
        setup.gains.extend(each["text"] for each in ipr_totals(finished.listed_mm))
        short = list(shortfalls(analysis))
        setup.remains.extend(each["text"] for each in (*spaces(finished_rows, settings.closed_gaps), *short))
        setup.causes.extend(causes(finished, settings) if short else ())
        setup.causes.extend(class_notes(finished))
    return setup
