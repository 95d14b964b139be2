"""What the target asks of the enamel: whether that is too much, and when each reduction is due."""

import numpy as np

from cuspid.analysis.jaw_relation import ORDINARY_BITE_MM
from cuspid.analysis.row import IPR_FROM_MM, listed_ipr_mm
from cuspid.geometry.contact import overlaps_mm
from cuspid_shared import fdi
from cuspid_shared.errors import Fault, fault
from cuspid_shared.plan.entries import Ipr

from .clearance import TOLERANCE_MM, Clearance

SLACK_MM = 0.005
ESTIMATE_SLACK_MM = 0.1  # an estimate alone refuses a target only when it is clearly past the cap


def target_faults(clearance: Clearance) -> list[Fault]:
    """Why the target is refused, if it is."""
    pairs, settings, faults = clearance.end_pairs, clearance.problem.settings, {}
    estimated = clearance.is_estimate(pairs)
    for teeth, (start, end), is_estimate in zip(
        clearance.numbers(pairs), clearance.ends_mm[tuple(pairs.solids.T)], estimated, strict=True
    ):
        slack = ESTIMATE_SLACK_MM if is_estimate else SLACK_MM
        cap = settings.ipr_cap_mm(*teeth)
        if fdi.is_lower(teeth[0]) != fdi.is_lower(teeth[1]):
            if end > max(start, ORDINARY_BITE_MM) + slack:
                text = f"{fdi.listed(teeth)} bite {end:.2f} mm into each other in the target"
                faults[teeth] = fault("target-bite", teeth, text)
        elif (listed_mm := listed_ipr_mm(end - start)) > cap and end - start > max(cap, IPR_FROM_MM) + slack:
            text = f"{fdi.listed(teeth)} need {listed_mm:.1f} mm of enamel reduction in the target"
            faults[teeth] = fault("target-ipr", teeth, f"{text}, and the cap is {cap:g} mm")
    return list(faults.values())


def deepened_mm(clearance: Clearance, *, across: bool) -> dict[tuple[int, int], float]:
    """The overlap that the target adds to pairs of teeth: those `across` the bite, or else those of one jaw."""
    pairs = clearance.end_pairs.only(clearance.across(clearance.end_pairs) == across)
    added = np.diff(clearance.ends_mm[tuple(pairs.solids.T)])[:, 0].tolist()
    return {teeth: mm for mm, teeth in sorted(zip(added, clearance.numbers(pairs), strict=True)) if mm > 0}


def ipr_schedule(clearance: Clearance, frames: np.ndarray) -> list[Ipr]:
    """Each contact that the target deepens, due at the first stage that is deeper than the start."""
    pairs = clearance.end_pairs
    start, end = clearance.ends_mm[tuple(pairs.solids.T)].T
    needs = set(clearance.numbers(pairs.only(~clearance.across(pairs) & (end - start > IPR_FROM_MM))))
    kept = np.array([teeth in needs for teeth in clearance.numbers(pairs)], bool)
    pairs, start, end = pairs.only(kept), start[kept], end[kept]
    floor = start[:, None] + TOLERANCE_MM
    deeper = overlaps_mm(clearance.solids, clearance.poses(frames), pairs.solids, floor) > floor
    records: dict[tuple[int, int], Ipr] = {}
    for teeth, indices, added, row in zip(clearance.numbers(pairs), pairs.teeth, end - start, deeper, strict=True):
        estimated = any(clearance.problem.teeth[index].completed for index in indices)
        record = records.setdefault(
            teeth, {"teeth": list(teeth), "mm": 0.0, "stage": len(row) - 1, "estimated": estimated}
        )
        record["mm"] = max(record["mm"], listed_ipr_mm(float(added)))
        record["stage"] = min(record["stage"], int(row.argmax()) if row.any() else len(row))
    return sorted(records.values(), key=lambda record: (record["stage"], record["teeth"]))
