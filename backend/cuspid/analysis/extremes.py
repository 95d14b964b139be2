"""Plans that keep their rules, but ask for far more than aligners usually do."""

from collections.abc import Iterator

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.movements import movement
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Finding
from cuspid_shared.settings import Limits

FAR_VERTICAL_MM, FAR_MM = 3.0, 9.0  # closing a premolar's gap from one side stays under the second
WIDE = 2.0  # times the default limits


def extremes(plan: Plan) -> Iterator[Finding]:
    usual, far, fast = Limits(), {}, []
    for tooth, frame in plan.frames.items():
        path = plan.poses[tooth] @ frame
        total, steps = movement(tooth, path[0], path[-1]), np.abs(movement(tooth, path[:-1], path[1:]))
        if abs(total[2]) > FAR_VERTICAL_MM or np.linalg.norm(total[:3]) > FAR_MM:
            far[tooth] = np.linalg.norm(total[:3])
        limits = [usual.horizontal_mm] * 2 + [usual.vertical_mm, usual.torque_deg, usual.tip_deg, usual.rotation_deg]
        fast += [tooth] * bool((steps > WIDE * np.array(limits)).any())
    if far:
        text = (
            f"Aligners alone rarely move a tooth as the plan moves {fdi.listed(far)}: up to {max(far.values()):.1f} mm."
        )
        yield Finding(kind="hard-movement", level="warning", teeth=sorted(far), stage=plan.stages, text=text)
    if fast:
        text = f"Single stages move {fdi.listed(fast)} over twice as far as the default limits allow."
        yield Finding(kind="wide-limits", level="warning", teeth=sorted(fast), stage=None, text=text)
