"""The files' unit of length, from the size of the teeth."""

from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown
from cuspid_shared.errors import BadInput, Option
from cuspid_shared.mesh import Mesh

from .samples import spreads

Key = TypeVar("Key")
UNITS = {
    "mm": (1.0, "millimetres"),
    "cm": (10.0, "centimetres"),
    "m": (1000.0, "metres"),
    "in": (25.4, "inches"),
    "um": (0.001, "micrometres"),
}
TYPICAL_GIRTH_MM = 2.05
WIDTH_PER_GIRTH = 3.6  # only to put sizes into words
# Sizes are relative to the mean crowns. The range spans less than the 2.54 between centimetres and inches.
LIKELY_SIZES = (0.6, 1.5)
USUAL_SIZES = (0.7, 1.4)
POSSIBLE_SIZES = (0.25, 4.0)
GIRTHS_OF_TEETH_MM = (1.3, 3.4)


def girth(points: np.ndarray) -> float:
    """The middle principal spread, which a root hardly changes."""
    return float(spreads(points)[1])


def mm_per_unit(girths: Mapping[str, float], numbers: Mapping[str, int], stated: float | None) -> float:
    """The unit in which these meshes are the size of teeth: of their own teeth, where they have numbers."""
    size = relative_size(girths, numbers)
    typical = float(np.median(list(girths.values())))
    if stated is not None:
        if not POSSIBLE_SIZES[0] < size * stated < POSSIBLE_SIZES[1]:
            raise BadInput(
                "In the given ",
                Option("units"),
                f" a tooth would be about {WIDTH_PER_GIRTH * typical * stated:.3g} mm wide. "
                "Correct the option, or leave it out.",
            )
        return stated
    for mm, _ in UNITS.values():
        if LIKELY_SIZES[0] < size * mm < LIKELY_SIZES[1]:
            return mm
    if GIRTHS_OF_TEETH_MM[0] < typical < GIRTHS_OF_TEETH_MM[1]:  # the size of some tooth, if not of the one named
        return 1.0
    raise BadInput(
        f"The meshes are about {WIDTH_PER_GIRTH * typical:.3g} units wide, which is a tooth's size neither in "
        "millimetres nor in centimetres, metres or inches. If they are teeth, give the unit's length in millimetres, "
        "which seems to be near ",
        Option("units", float(f"{1 / size:.2g}")),
        ". If this is a whole jaw, no teeth were found on it: check the scan and its unit.",
    )


def scaled(mesh: Mesh, mm: float) -> Mesh:
    return mesh if mm == 1 else Mesh(np.multiply(mesh.vertices, mm, dtype=float), mesh.faces)


def notes(girths: Mapping[str, float], numbers: Mapping[str, int], mm: float) -> list[str]:
    found = [f"The meshes were read in {described(mm)}."] if mm != 1 else []
    if not USUAL_SIZES[0] < (size := mm * relative_size(girths, numbers)) < USUAL_SIZES[1]:
        found.append(f"The teeth are {size:.1f} times the usual size. If that is not so, give their unit.")
    return found


def described(mm: float) -> str:
    return next((plural for own, plural in UNITS.values() if own == mm), f"units of {mm:g} mm")


def relative_size(girths: Mapping[Key, float], numbers: Mapping[Key, int]) -> float:
    """How large the meshes are against the mean crowns of their numbers."""
    return float(np.median([own / _usual_girth_mm(numbers.get(name)) for name, own in girths.items()]))


@cache
def _usual_girth_mm(tooth: int | None) -> float:
    # An open crown measures a tenth less than the closed mean.
    return TYPICAL_GIRTH_MM if tooth is None else 0.95 * girth(mean_crown(tooth).points)
