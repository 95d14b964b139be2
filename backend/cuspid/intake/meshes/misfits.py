"""Meshes that are marked as teeth and are not of a tooth's size. None may vanish unless it is a mere speck."""

from collections.abc import Collection, Mapping

import numpy as np

from cuspid.files.labels import GUM, LabelledPart
from cuspid_shared.errors import BadInput
from cuspid_shared.notation import Notation

from . import names, units
from .plausibility import WAIST, waist
from .samples import sample
from .sorting import LARGEST, Sorted

AT_THE_ARCH_MM = 15.0
OTHER_UNITS = np.array([10, 25.4, 100, 1000])


def numbered_specks(
    found: Sorted, numbers: Mapping[str, int], mm: float, notation: Notation | None, given: Mapping[str, int]
) -> dict[str, int]:
    """The specks whose names number a tooth. Refuses any other mesh that does so and is far too large or small."""
    specks = {}
    for name in found.large + found.small:
        if name not in given and name in found.large and _is_row_of_teeth(name, found, numbers, mm):
            raise several_teeth(name)
        tooth = given.get(name)
        is_jaw = name in found.large and (names.says_gum(name) or names.arch_in_name(name))
        if not tooth and notation and not is_jaw:
            tooth = names.tooth_in_name(name, notation)
        if not tooth or (name not in given and tooth in numbers.values()):
            continue
        if name not in given and name in found.small and _is_speck(name, found, numbers, mm):
            specks[name] = tooth
        elif name in given or name in found.large or not names.arch_in_name(name) or names.says_one_tooth(name):
            size = "larger" if name in found.large else "smaller"
            raise BadInput(
                f"Tooth {tooth} ({name}) is far {size} than the others. "
                "Export that one tooth in the same unit as they are, or leave it out with ",
                names.number_option(name, 0),
                ".",
            )
    return specks


def several_teeth(name: str) -> BadInput:
    return BadInput(f"{name} is more than one tooth. Give each tooth a label or a mesh of its own.")


def _is_speck(name: str, found: Sorted, teeth: Collection[str], mm: float) -> bool:
    """Rather than a tooth in a larger unit, which would be of its size and in its place if it were scaled."""
    if name in found.specks or (points := sample(found.meshes[name])) is None:
        return True
    factors = OTHER_UNITS[units.girth(points) * mm * OTHER_UNITS > units.GIRTHS_OF_TEETH_MM[0]][:2]
    places = np.outer([1, *factors], points.mean(0))
    centres = np.array([found.teeth[tooth].mean(0) for tooth in teeth])
    at_the_arch = mm * np.linalg.norm(places[:, None] - centres, axis=-1).min(1) < AT_THE_ARCH_MM
    return bool(at_the_arch[0] and not at_the_arch[1:].any())


def _is_row_of_teeth(name: str, found: Sorted, teeth: Collection[str], mm: float) -> bool:
    """A label, or a body of an arch, that holds many teeth. Its size would let it pass for a gum."""
    mesh = found.meshes[name]
    if names.says_gum(name) or not (isinstance(mesh, LabelledPart) or names.is_body(name)):
        return False
    points, typical = sample(mesh), np.median([found.girths[tooth] for tooth in teeth])
    has_gum = f"{name.rpartition(names.OBJECT_MARK)[0]}{names.OBJECT_MARK}{GUM}" in found.meshes
    is_narrow = points is not None and units.girth(points) < LARGEST * typical
    return bool(has_gum or is_narrow) and waist(units.scaled(mesh, mm)) < WAIST
