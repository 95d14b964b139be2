"""The mean crown of every tooth, which defines what a tooth's frame is.

Jaw coordinates have +x to the patient's left, +y up and +z forward, with each jaw centred on its own crowns.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from cuspid_shared import fdi

FILE = Path(__file__).parents[1] / "weights" / "anatomy.safetensors"
MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
# Milk teeth borrow the permanent crown that they most resemble, at a smaller size.
MILK_STAND_INS = {1: (1, 0.77), 2: (2, 0.77), 3: (3, 0.85), 4: (4, 0.95), 5: (6, 0.88)}
THIRD_MOLAR_SIZE = 0.95


@dataclass(frozen=True, eq=False)
class MeanCrown:
    """`points` and outward `normals` (1500, 3) in the tooth's frame, and that frame's `place` in jaw coordinates."""

    points: np.ndarray
    normals: np.ndarray
    place: np.ndarray


@cache
def mean_crown(tooth: int) -> MeanCrown:
    """Left teeth mirror right ones. There is no data on third molars and milk teeth: they are derived."""
    if fdi.is_left(fdi.checked(tooth)):
        right, flip = mean_crown(fdi.mirrored(tooth)), MIRROR[:3, :3]
        return MeanCrown(right.points @ flip, right.normals @ flip, MIRROR @ right.place @ MIRROR)
    quadrant = 10 * fdi.quadrant(tooth)
    if fdi.is_milk(tooth):
        position, size = MILK_STAND_INS[fdi.position(tooth)]
        like = mean_crown(quadrant + position)
        return MeanCrown(like.points * size, like.normals, mean_crown(quadrant + fdi.position(tooth)).place)
    if fdi.position(tooth) == 8:
        first, second = mean_crown(quadrant + 6), mean_crown(quadrant + 7)
        place = second.place.copy()
        place[:3, 3] += THIRD_MOLAR_SIZE * (second.place - first.place)[:3, 3]
        return MeanCrown(second.points * THIRD_MOLAR_SIZE, second.normals, place)
    return MeanCrown(*(_arrays()[f"{tooth}.{part}"].astype(float) for part in ("points", "normals", "place")))


@cache
def _arrays() -> dict[str, np.ndarray]:
    return load_file(FILE)
