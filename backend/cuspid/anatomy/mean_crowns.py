"""The mean crown of every tooth, which defines what a tooth's frame is.

Jaw coordinates have +x to the patient's left, +y up and +z forward, with each jaw centred on its own crowns.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from cuspid_shared import fdi

FILE = Path(__file__).parents[1] / "weights" / "anatomy.safetensors"
MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
# Milk teeth borrow the permanent crown that they most resemble, at a smaller size.
MILK_STAND_INS = {1: (1, 0.77), 2: (2, 0.77), 3: (3, 0.85), 4: (4, 0.95), 5: (6, 0.88)}
THIRD_MOLAR_SIZE = 0.95
LOOKUP_CELLS, LOOKUP_CELL_MM = 24, 0.65


class Template(NamedTuple):
    """A right-side permanent crown with the ways in which it varies, for fitting to a scan."""

    points: np.ndarray  # (P, 3) in the tooth's frame
    normals: np.ndarray  # (P, 3)
    faces: np.ndarray  # (F, 3)
    base: np.ndarray  # (P,) whether a point lies on the flat base
    modes: np.ndarray  # (P, K) millimetres along the normal for one standard deviation of each mode
    neighbours: np.ndarray  # (P, 8) the nearest other points
    lookup: np.ndarray  # the nearest point to each cell of a cube around the origin


@dataclass(frozen=True, eq=False)
class MeanCrown:
    """`points` and outward `normals` (1500, 3) in the tooth's frame, and that frame's `place` in jaw coordinates."""

    points: np.ndarray
    normals: np.ndarray
    place: np.ndarray

    @cached_property
    def heights_mm(self) -> tuple[float, float]:
        """Of its lowest point and its highest."""
        return float(self.points[:, 2].min()), float(self.points[:, 2].max())


def stand_in(tooth: int) -> tuple[int, float]:
    """The position whose permanent crown stands in for a tooth, and at what size.

    There is no data on third molars and milk teeth, so they borrow one.
    """
    if fdi.is_milk(fdi.checked(tooth)):
        return MILK_STAND_INS[fdi.position(tooth)]
    return (7, THIRD_MOLAR_SIZE) if fdi.position(tooth) == 8 else (fdi.position(tooth), 1.0)


def template_number(tooth: int) -> int:
    """The right-side permanent tooth whose template this tooth uses."""
    return _right_side(tooth, stand_in(tooth)[0])


@cache
def template_of(tooth: int) -> tuple[Template, np.ndarray]:
    """The template that stands in for a tooth, and the factors (3,) that mirror and size it."""
    mirror = np.array([-1.0 if fdi.is_left(tooth) else 1.0, 1.0, 1.0])
    return _template(template_number(tooth)), stand_in(tooth)[1] * mirror


@cache
def mean_crown(tooth: int) -> MeanCrown:
    template, factors = template_of(tooth)
    place = _arrays()[f"{_right_side(tooth, min(fdi.position(tooth), 7))}.place"].copy()
    if fdi.position(tooth) == 8:
        place[:3, 3] += THIRD_MOLAR_SIZE * (place - _arrays()[f"{_right_side(tooth, 6)}.place"])[:3, 3]
    place = MIRROR @ place @ MIRROR if fdi.is_left(tooth) else place
    return MeanCrown(template.points * factors, template.normals * np.sign(factors), place)


def _right_side(tooth: int, position: int) -> int:
    return (40 if fdi.is_lower(tooth) else 10) + position


@cache
def _template(tooth: int) -> Template:
    parts = (_arrays()[f"{tooth}.{name}"] for name in Template._fields)
    return Template(*(part.astype(float) if part.dtype == np.float16 else part for part in parts))


@cache
def _arrays() -> dict[str, np.ndarray]:
    return load_file(FILE)
