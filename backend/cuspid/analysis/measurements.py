"""The model analysis of one arrangement of teeth."""

from collections.abc import Collection
from typing import Any

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.teeth import Tooth
from cuspid.teeth.landmarks import CENTRE, TIP, width_mm
from cuspid_shared import fdi
from cuspid_shared.plan.analysis import LABELS
from cuspid_shared.plan.entries import Measurements

from . import bite
from .row import Row, place_of


def analyse(teeth: dict[int, Tooth], poses: dict[int, np.ndarray], in_bite: bool = True) -> Measurements:
    """Measure the teeth that have a pose (4, 4), keyed as `cuspid_shared.plan.analysis.LABELS`.

    What the teeth at hand do not allow is left out, and so is the bite when the jaws do not lie in it.
    """
    return measured(teeth, poses, row_groups(teeth, poses, in_bite))


def row_groups(teeth: dict[int, Tooth], poses: dict[int, np.ndarray], in_bite: bool) -> list[list[Row]]:
    """The rows of each of the `biting_groups`."""
    groups = []
    for group in biting_groups(poses, in_bite):
        jaw = jaw_frame({n: poses[n] @ teeth[n].frame for n in group})
        groups.append([Row.of(arch, teeth, poses, jaw) for arch in fdi.ARCHES if fdi.along_arch(group, arch)])
    return groups


def measured(teeth: dict[int, Tooth], poses: dict[int, np.ndarray], groups: list[list[Row]]) -> Measurements:
    found: dict[str, Any] = {
        "bolton_anterior_percent": _bolton_percent(teeth, poses, last_position=3),
        "bolton_overall_percent": _bolton_percent(teeth, poses, last_position=6),
    }
    for rows in groups:
        for row in rows:
            found |= _arch_measurements(row)
        if len(rows) == 2:
            found |= _bite_measurements(*rows)
    return {key: _plain(found[key]) for key in LABELS if found.get(key) is not None}


def biting_groups(numbers: Collection[int], in_bite: bool) -> list[list[int]]:
    """The teeth that share jaw coordinates: all of them in a bite, and otherwise each jaw's. Upper teeth come first."""
    upper, lower = (fdi.along_arch(numbers, arch) for arch in fdi.ARCHES)
    return [group for group in ([upper + lower] if in_bite else [upper, lower]) if group]


def _arch_measurements(row: Row) -> dict[str, Any]:
    points = dict(zip(map(place_of, row.teeth), row.points, strict=True))
    right = 40 if row.arch == "lower" else 10
    found = {"little_index_mm" if row.arch == "lower" else "upper_irregularity_mm": row.irregularity_mm}
    if row.adjoining.any():
        found[f"{row.arch}_crowding_mm"] = max(row.shortage_mm, 0)
        found[f"{row.arch}_spacing_mm"] = max(-row.shortage_mm, 0)
    for name, tooth, landmark in (("canine", right + 3, TIP), ("molar", right + 6, CENTRE)):
        if tooth in points and fdi.mirrored(tooth) in points:
            across = points[tooth][landmark] - points[fdi.mirrored(tooth)][landmark]
            found[f"{row.arch}_{name}_width_mm"] = float(np.linalg.norm(across))
    return found


def _bite_measurements(upper: Row, lower: Row) -> dict[str, Any]:
    points = {n: marks for row in (upper, lower) for n, marks in zip(row.teeth, row.points, strict=True)}
    found: dict[str, Any] = {"crossbite_teeth": bite.crossbite(points, lower.form)}
    found["open_bite_teeth"] = bite.out_of_contact(upper, lower)
    if relation := bite.incisor_relation(points):
        found["overjet_mm"], found["overbite_mm"] = relation
    if (shift_mm := bite.midline_shift_mm(points)) is not None:
        found["midline_shift_mm"] = abs(shift_mm)
    for side, molars in bite.FIRST_MOLARS.items():
        if all(molar in points for molar in molars):
            found[f"{side}_molar_class"] = bite.molar_class(*map(points.__getitem__, molars), is_left=side == "left")
    return found


def _bolton_percent(teeth: dict[int, Tooth], poses: dict[int, np.ndarray], last_position: int) -> float | None:
    """Lower widths over upper ones. The ratio means nothing unless every tooth that it counts is there."""
    counted = [n for n in fdi.PERMANENT if fdi.position(n) <= last_position]
    if not all(n in poses for n in counted):
        return None
    upper, lower = (sum(width_mm(teeth[n].landmarks) for n in fdi.along_arch(counted, arch)) for arch in fdi.ARCHES)
    return 100 * lower / upper


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | list) else round(float(value), 2)
