"""A numbering of a case's meshes, and what it costs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cuspid_shared.notation import Notation

from ..meshes.sorting import Sorted
from . import placement


@dataclass(frozen=True)
class Identity:
    numbers: dict[str, int]
    mm_per_unit: float
    notation: Notation | None  # None where the names said nothing
    notes: tuple[str, ...] = ()
    is_worn: bool = False  # numbered by their places, since the shapes fit no tooth well


def numbering_cost(numbers: Mapping[str, int], found: Sorted, mm: float) -> float:
    if len(set(numbers.values())) < len(numbers):
        return np.inf
    return placement.cost({tooth: found.teeth[name] * mm for name, tooth in numbers.items()})
