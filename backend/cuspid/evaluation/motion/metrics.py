"""The paper's measures of a motion against the true one."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from cuspid.motion.model.batch import Batch
from cuspid_shared import rigid

AUC_UP_TO_MM = 1.0  # the paper does not give its range


class Errors(NamedTuple):
    rotation_deg: float  # the geodesic angle between each step's turn and the true one
    translation_mm: float  # between each step's shift and the true one
    auc: float  # percent of the area under the curve of teeth and steps whose points are within a distance

    def __str__(self) -> str:
        """Three cells of a Markdown table."""
        return f"{self.rotation_deg:.4f} | {self.translation_mm:.4f} | {self.auc:.1f}"


def errors(batch: Batch, motion: Tensor) -> Errors:
    """Means over the teeth and steps of one case, for movements (L + 1, T, 6)."""
    starts, signs, points = (part.cpu().double().numpy() for part in (batch.starts, batch.signs, batch.points))
    ours, true = (starts @ rigid.from_vector(each.cpu().numpy() * signs) for each in (motion, batch.truth))
    our_turns, true_turns = (each[1:, :, :3, :3] @ each[:-1, :, :3, :3].swapaxes(-1, -2) for each in (ours, true))
    turn = np.linalg.norm(rigid.turn_of(true_turns.swapaxes(-1, -2) @ our_turns), axis=-1)
    shift = np.linalg.norm(np.diff((ours - true)[..., :3, 3], axis=0), axis=-1)
    apart_mm = np.linalg.norm(rigid.move(ours[1:], points) - rigid.move(true[1:], points), axis=-1).mean(-1)
    return Errors(np.degrees(turn.mean()), shift.mean(), 100 * np.clip(1 - apart_mm / AUC_UP_TO_MM, 0, 1).mean())
