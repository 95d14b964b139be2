"""Tooth movements in clinical terms, whose signs mean the same in all four quadrants."""

import csv
import io

import numpy as np

from . import fdi, rigid
from .errors import BadInput

# What a positive number means. Turns are about the crown's centre.
MOVEMENTS = {
    "mesial_mm": "toward the midline, along the arch",
    "buccal_mm": "toward the cheek or lip",
    "extrusion_mm": "out of the gum",
    "torque_deg": "the biting edge toward the cheek or lip",
    "tip_deg": "the biting edge toward the midline",
    "rotation_deg": "the mesial side toward the cheek or lip",
}
COLUMNS = ("tooth", "stage", *MOVEMENTS, *(f"total_{name}" for name in MOVEMENTS))


def amounts_of(named: dict[str, float]) -> np.ndarray:
    """The six MOVEMENTS, from those that are named."""
    amounts = np.array([named.get(name, 0.0) for name in MOVEMENTS], float)
    if set(named) - set(MOVEMENTS) or not np.isfinite(amounts).all():
        raise BadInput(f"Cannot move a tooth by {named}. Give numbers for any of {', '.join(MOVEMENTS)}.")
    return amounts


def _scale(tooth: int) -> np.ndarray:
    mesial = fdi.mesial_sign(tooth)
    return np.array([mesial, 1, 1, *np.degrees([-1, mesial, mesial])])


def movement(tooth: int, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The six MOVEMENTS (..., 6) that take a tooth's frame from `start` to `end`."""
    return rigid.between(start, end) * _scale(tooth)


def moved_frame(tooth: int, start: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The frame after the six MOVEMENTS; the inverse of `movement`."""
    return start @ rigid.from_vector(amounts / _scale(tooth))


def movements_csv(frames: dict[int, np.ndarray], poses: dict[int, np.ndarray]) -> str:
    """One row for each tooth and stage: the step into that stage, and the total since the start."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(COLUMNS)
    for tooth in sorted(poses):
        path = poses[tooth] @ frames[tooth]
        rows = np.hstack([movement(tooth, path[:-1], path[1:]), movement(tooth, path[0], path[1:])])
        table.writerows([tooth, stage, *row] for stage, row in enumerate((rows.round(4) + 0.0).tolist(), 1))
    return text.getvalue()
