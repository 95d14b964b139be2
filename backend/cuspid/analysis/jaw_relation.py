"""Whether the jaws lie in their bite."""

from dataclasses import dataclass

import numpy as np

from cuspid.geometry.contact import near_pairs, overlaps_mm
from cuspid.teeth.tooth import Tooth
from cuspid_shared import fdi

ORDINARY_BITE_MM = 1.0  # scans of closed jaws overlap by up to this much
DEEPER_MM = 0.05
APART_MM = 3.0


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
    if np.sum(depth > ORDINARY_BITE_MM + DEEPER_MM) >= np.clip(len(pairs), 1, 3):
        return JawRelation(False, True, f"The jaws overlap by {depth.max():.1f} mm, {alone}")
    if depth.max(initial=-APART_MM) <= -APART_MM:
        return JawRelation(False, False, f"The jaws are over {APART_MM:.0f} mm apart, {alone}")
    return JawRelation()
