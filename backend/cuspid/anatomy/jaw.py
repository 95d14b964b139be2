"""The jaw's own coordinates (+x to the patient's left, +y up, +z forward), found from the teeth's frames."""

import numpy as np

from cuspid_shared import fdi, rigid

from .mean_crowns import mean_crown

LOWER_JAW_DROP_MM = 6.5  # from the upper crowns' centres to the lower ones', in a closed bite
AXIS_LEVER_MM = 3.0  # the teeth's axes count for little beside their positions, but settle a row of teeth


def jaw_frame(frames: dict[int, np.ndarray]) -> np.ndarray:
    """The matrix (4, 4) from jaw coordinates to the input's.

    For one jaw the origin is the centre of its mean arch; for both, it is the upper's.
    """
    places = np.array([mean_crown(tooth).place for tooth in frames])
    lower = np.array([fdi.is_lower(tooth) for tooth in frames])
    if not lower.all():
        places[lower, 1, 3] -= LOWER_JAW_DROP_MM
    levers = AXIS_LEVER_MM * np.vstack([np.eye(3), -np.eye(3)])
    posed = np.array(list(frames.values()))
    return rigid.fit(rigid.move(places, levers).reshape(-1, 3), rigid.move(posed, levers).reshape(-1, 3))
