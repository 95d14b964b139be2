"""What the start and the target say before any staging: whether the jaws are in their bite, and what IPR is due."""

from dataclasses import dataclass

import numpy as np

from cuspid.geometry.contact import near_pairs, overlaps_mm
from cuspid.teeth import Tooth
from cuspid_shared import fdi
from cuspid_shared.plan import Record

from .clearance import TOLERANCE_MM, Clearance
from .problem import StagingProblem

IPR_FROM_MM = 0.1
ORDINARY_BITE_MM = 1.0  # scans of closed jaws overlap by up to this much
APART_MM = 3.0
MOVED_JAW_MM, FEWEST_OF_A_JAW = 2.5, 8  # treatment leaves some tooth of a whole arch nearly where it was
SLACK_MM = 0.005
ESTIMATE_SLACK_MM = 0.1  # an estimate alone refuses a target only when it is clearly past the cap


@dataclass(frozen=True)
class JawRelation:
    in_bite: bool = True
    overlapping: bool = False  # so deeply that contact between the jaws means nothing
    note: str | None = None


def jaw_relation(teeth: dict[int, Tooth]) -> JawRelation:
    lower = np.array([fdi.is_lower(tooth) for tooth in teeth])
    if lower.all() or not lower.any():
        return JawRelation()
    solids, poses = [tooth.capped for tooth in teeth.values()], np.tile(np.eye(4), (len(teeth), 1, 1, 1))
    pairs = near_pairs(solids, poses, APART_MM)
    pairs = pairs[lower[pairs].sum(1) == 1]
    depth = overlaps_mm(solids, poses, pairs, -0.1, exact=False)[:, 0]
    if depth.max(initial=-1) <= -0.1:
        depth = overlaps_mm(solids, poses, pairs, -APART_MM, exact=False)[:, 0]
    alone = "so they are not in their bite. Each jaw was planned alone, and the bite was not checked."
    # One displaced tooth may be deep in its opposite number; a jaw in the wrong place puts many there.
    if np.sum(depth > ORDINARY_BITE_MM + TOLERANCE_MM) >= np.clip(len(pairs), 1, 3):
        return JawRelation(False, True, f"The jaws overlap by {depth.max():.1f} mm, {alone}")
    if depth.max(initial=-APART_MM) <= -APART_MM:
        return JawRelation(False, False, f"The jaws are over {APART_MM:.0f} mm apart, {alone}")
    return JawRelation()


def moved_jaws(problem: StagingProblem) -> list[str]:
    """Notes on jaws that seem to lie elsewhere in the target, as after surgery or an export in other coordinates."""
    moved_mm = np.linalg.norm((problem.end - problem.start)[:, :3, 3], axis=1)
    staying = ~np.isin(problem.numbers, list(problem.settings.extract))
    jaws = {arch: moved_mm[own[staying[own]]] for arch, own in problem.arches.items()}
    return [
        f"The target moves every {arch} tooth by {own.min():.1f} mm or more, and all of that counts as tooth movement. "
        "If it is the jaw that moved, align it with the start first."
        for arch, own in jaws.items()
        if len(own) >= FEWEST_OF_A_JAW and own.min() > MOVED_JAW_MM
    ]


def target_faults(clearance: Clearance) -> list[str]:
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
                faults[teeth] = f"{fdi.listed(teeth)} bite {end:.2f} mm into each other in the target"
        elif end - start > max(cap, IPR_FROM_MM) + slack:
            faults[teeth] = (
                f"{fdi.listed(teeth)} need {end - start:.2f} mm of enamel reduction in the target, "
                f"and the cap is {cap:g} mm"
            )
    return list(faults.values())


def ipr_schedule(clearance: Clearance, frames: np.ndarray) -> list[Record]:
    """Each contact that the target deepens, due at the first stage that is deeper than the start."""
    pairs = clearance.end_pairs
    start, end = clearance.ends_mm[tuple(pairs.solids.T)].T
    needs = set(clearance.numbers(pairs.only(~clearance.across(pairs) & (end - start > IPR_FROM_MM))))
    kept = np.array([teeth in needs for teeth in clearance.numbers(pairs)], bool)
    pairs, start, end = pairs.only(kept), start[kept], end[kept]
    floor = start[:, None] + TOLERANCE_MM
    deeper = overlaps_mm(clearance.solids, clearance.poses(frames), pairs.solids, floor) > floor
    records: dict[tuple[int, int], Record] = {}
    for teeth, indices, added, row in zip(clearance.numbers(pairs), pairs.teeth, end - start, deeper, strict=True):
        estimated = any(clearance.problem.teeth[index].completed for index in indices)
        record = records.setdefault(
            teeth, {"teeth": list(teeth), "mm": 0.0, "stage": len(row) - 1, "estimated": estimated}
        )
        record["mm"] = max(record["mm"], round(float(added), 2))
        record["stage"] = min(record["stage"], int(row.argmax()) if row.any() else len(row))
    return sorted(records.values(), key=lambda record: (record["stage"], record["teeth"]))
