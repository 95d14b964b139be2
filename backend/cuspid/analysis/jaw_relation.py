"""Whether the jaws lie in their bite."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.geometry.contact import near_pairs, overlaps_mm
from cuspid.teeth.tooth import Tooth
from cuspid_shared import fdi, rigid

ORDINARY_BITE_MM = 1.0  # scans of closed jaws overlap by up to this much
DEEPER_MM = 0.05
APART_MM = 3.0
# In a bite some teeth touch, and even where front teeth prop it open, some back teeth come near.
TOUCH_MM, BACK_TOUCH_MM = 0.4, 1.2
OPPOSED_MM = 6.0  # between the centres of teeth that face each other, seen from above
_ALONE = "Each jaw was planned alone, and the bite was not checked."


@dataclass(frozen=True)
class JawRelation:
    in_bite: bool = True
    overlapping: bool = False  # so deeply, or so unlike in the target, that contact between the jaws means nothing
    note: str | None = None
    gap_mm: float = 0.0  # between jaws that stand open, up to APART_MM

    def given(self, teeth: Iterable[int], superimposed: Mapping[Any, Any], jaw_movement: str) -> "JawRelation":
        """In a plan. Once one jaw's motion against the other is taken out of the target, the bite is not known."""
        upper, lower = (superimposed.get(arch, np.eye(4)) for arch in fdi.ARCHES)
        if len(set(map(fdi.arch_of, teeth))) < 2 or (jaw_movement != "skeletal" and np.allclose(upper, lower)):
            return self
        note = self.note or f"The jaws do not stay as they lie against each other at the start. {_ALONE}"
        return replace(self, in_bite=False, overlapping=True, note=note)


def jaw_relation(teeth: dict[int, Tooth], poses: Mapping[int, np.ndarray] | None = None) -> JawRelation:
    """As the teeth stand at the start, or at `poses`."""
    lower, back = np.array([(fdi.is_lower(tooth), not fdi.is_front(tooth)) for tooth in teeth]).T
    if lower.all() or not lower.any():
        return JawRelation()
    solids = [tooth.capped for tooth in teeth.values()]
    placed = np.array([np.eye(4) if poses is None else poses[tooth] for tooth in teeth], float)[:, None]
    pairs = near_pairs(solids, placed, APART_MM)
    pairs = pairs[lower[pairs].sum(1) == 1]
    depth, behind = overlaps_mm(solids, placed, pairs, -0.1, exact=False)[:, 0], back[pairs].all(1)
    # One displaced tooth may be deep in its opposite number; a jaw in the wrong place puts many there.
    if np.sum(depth > ORDINARY_BITE_MM + DEEPER_MM) >= np.clip(len(pairs), 1, 3):
        return _out_of_bite(f"overlap by {depth.max():.1f} mm", overlapping=True)
    left = np.array(list(map(fdi.is_left, teeth)))
    sides = {"right": behind & ~left[pairs].any(1), "left": behind & left[pairs].all(1)}
    if all(depth[side].max(initial=-1) > -0.1 for side in sides.values()):
        return JawRelation()
    depth = overlaps_mm(solids, placed, pairs, -APART_MM, exact=False)[:, 0]
    gap, back_gap = (-float(own.max(initial=-APART_MM)) for own in (depth, depth[behind]))
    if gap >= APART_MM:
        return _out_of_bite(f"are over {APART_MM:.0f} mm apart", gap_mm=APART_MM)
    frames = placed[:, 0] @ np.array([tooth.frame for tooth in teeth.values()])
    by_tooth = dict(zip(teeth, frames, strict=True))
    if (gap > TOUCH_MM or back_gap > BACK_TOUCH_MM) and _back_teeth_face(by_tooth, False, True):
        return _out_of_bite(f"stand open, with the back teeth {back_gap:.1f} mm or more apart", gap_mm=back_gap)
    for name, side in sides.items():
        side_gap = -float(depth[side].max(initial=-APART_MM))
        if side_gap > BACK_TOUCH_MM and _back_teeth_face(by_tooth, name == "left"):
            return _out_of_bite(f"stand open on the {name}, by {side_gap:.1f} mm or more", gap_mm=side_gap)
    return JawRelation()


def _back_teeth_face(frames: dict[int, np.ndarray], *is_left: bool) -> bool:
    """Whether two or more pairs of back teeth on these sides could meet. Front teeth may well stand apart in a bite."""
    to_jaw = rigid.inverse(jaw_frame(frames))
    back = [tooth for tooth in frames if not fdi.is_front(tooth) and fdi.is_left(tooth) in is_left]
    upper, lower = (
        np.reshape([(to_jaw @ frames[it])[::2, 3] for it in fdi.along_arch(back, arch)], (-1, 2)) for arch in fdi.ARCHES
    )
    return bool(np.sum(np.linalg.norm(upper[:, None] - lower, axis=-1) < OPPOSED_MM) >= 2)


def _out_of_bite(cause: str, *, overlapping: bool = False, gap_mm: float = 0.0) -> JawRelation:
    return JawRelation(False, overlapping, f"The jaws {cause}, so they are not in their bite. {_ALONE}", gap_mm)
