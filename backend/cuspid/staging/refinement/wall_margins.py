"""Extra care at contacts that rest on completed walls, which may be a tenth of a millimetre off either way.

A wall is hidden because a neighbour stands close, and real teeth do not overlap. So the depth that is estimated at
the start is best read as just touching, whether it shows an overlap or a narrow gap, and likewise in the target.
"""

import numpy as np

from cuspid.geometry.contact import overlaps_mm
from cuspid_shared import rigid

from ..clearance import Clearance

STIFFNESS = 12.0
DOUBTED_GAP_MM, BELIEVED_GAP_MM = 0.3, 0.5
MARGIN_MM, MARGIN_AFTER_MM = 0.06, 1.0  # the margin, and how far a contact slides before it gets all of it
CROWN_RADIUS_MM = 4.0


def wished_depths(clearance: Clearance, frames: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The depth (solid, solid, S) not to pass if it can be helped, on the way `frames`; infinite for the others."""
    wished = np.full((len(clearance.solids), len(clearance.solids), frames.shape[1]), np.inf)
    if not any(clearance.problem.teeth[index].completed for index in among):
        return wished
    pairs = clearance.pairs(frames, BELIEVED_GAP_MM, among)
    pairs = pairs.only(clearance.is_estimate(pairs) & ~clearance.across(pairs))
    ends = overlaps_mm(
        clearance.solids, clearance.poses(frames[:, [0, -1]]), pairs.solids, -BELIEVED_GAP_MM, exact=False
    )
    touching = np.maximum(ends, np.interp(ends, (-BELIEVED_GAP_MM, -DOUBTED_GAP_MM), (0, -DOUBTED_GAP_MM)))

    relative = rigid.inverse(frames[pairs.teeth[:, 0]]) @ frames[pairs.teeth[:, 1]]
    slides = rigid.between(relative[:, [0, -1], None], relative[:, None]) * np.repeat([1, CROWN_RADIUS_MM], 3)
    slid_mm = np.linalg.norm(slides, axis=-1) + 1e-9  # (P, 2, S) from each end
    likeness = slid_mm[:, ::-1] / slid_mm.sum(1, keepdims=True)
    margin = MARGIN_MM * np.minimum(slid_mm.min(1) / MARGIN_AFTER_MM, 1)
    wished[tuple(pairs.solids.T)] = np.einsum("pe,pes->ps", touching, likeness) - margin
    return wished
