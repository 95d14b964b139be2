"""Numbers for meshes whose names give none, and the refusals where their geometry gives none either."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from cuspid.geometry.rotations import all_turns
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Option

from ..meshes import names, units
from ..meshes.misfits import several_teeth
from ..meshes.plausibility import teeth_in
from ..meshes.sorting import Sorted
from ..options import Options
from .arches import FEWEST_TEETH
from .by_geometry import WORN_MM, number_by_geometry
from .identity import Identity
from .shape_scores import DECISIVE, TOOTHLIKE_MM, compare

IN_THE_ARCH_MM, NEAR_THE_ARCH_MM = 12.0, 80.0
TOOTHLIKE_COST = 15.0  # a ball or a cone comes to about this, and a cube to 20
WORN_TOOTHLIKE_MM, USUAL_SPACING_COST = 0.45, 0.4  # shapes may fit this badly if the spacing is an arch's


def from_geometry(found: Sorted, given: Mapping[str, int], options: Options) -> Identity:
    mm = units.mm_per_unit(found.girths, {}, options.mm_per_unit)
    example = next((name for name in found.teeth if name not in given), "NAME")
    remedy = "Put FDI numbers in the names, or give each with ", names.number_option(example)
    if len(found.teeth) < FEWEST_TEETH:
        raise BadInput(
            f"The names give no sure tooth numbers, and geometry needs {FEWEST_TEETH} teeth or more. ",
            *remedy,
            "; if the names are Universal, give ",
            Option("notation", "universal"),
            ".",
        )
    numbers, unsure, is_worn = dict[str, int](), list[int](), False
    for jaw, group in _by_named_jaw(found.teeth, options).items():
        samples = {name: found.teeth[name] * mm for name in group}
        result = number_by_geometry(samples, given, options.jaw or jaw, np.inf if options.jaw else DECISIVE)
        stands_so = result.spacing_cost < USUAL_SPACING_COST and len(group) >= 2 * FEWEST_TEETH
        if len(result.numbers) < 0.7 * len(group) or result.misfit_mm > (
            WORN_TOOTHLIKE_MM if stands_so else TOOTHLIKE_MM
        ):
            _require_single_teeth(group, found, mm)
            raise BadInput(
                "The names give no tooth numbers, and the meshes do not stand like an arch of teeth. ", *remedy, "."
            )
        arches = set(map(fdi.arch_of, result.numbers.values()))
        belies_name = jaw and not options.jaw and jaw not in arches
        if belies_name or result.jaw_margin < DECISIVE / 2:
            doubt = f"are not shaped like {jaw} teeth" if belies_name else "could be upper or lower teeth"
            raise BadInput(
                f"The names give no tooth numbers, and these {doubt}. Give ", Option("jaw"), ". ", *remedy, "."
            )
        numbers, unsure = numbers | result.numbers, unsure + result.unsure
        is_worn |= result.misfit_mm > WORN_MM
    numbers |= given
    _require_no_tooth_left(numbers, found, mm)
    return Identity(numbers, mm, None, (geometry_note(numbers, unsure),), is_worn)


def _by_named_jaw(meshes: Collection[str], options: Options) -> dict[fdi.Arch | None, list[str]]:
    """The meshes of each jaw, where all their names say which that is."""
    groups: dict[fdi.Arch | None, list[str]] = {}
    for name in meshes:
        groups.setdefault(options.jaw or names.arch_in_name(name), []).append(name)
    return {None: list(meshes)} if None in groups or min(map(len, groups.values())) < FEWEST_TEETH else groups


def geometry_note(numbers: Mapping[str, int], unsure: Collection[int] = ()) -> str:
    teeth = " ".join(str(tooth) for arch in fdi.ARCHES for tooth in fdi.along_arch(numbers.values(), arch))
    doubts = f" Least sure: {fdi.listed(unsure)}." if unsure else ""
    return f"The teeth were numbered from their geometry: {teeth}.{doubts} Check them, and correct any that is wrong."


def _require_single_teeth(meshes: Collection[str], found: Sorted, mm: float) -> None:
    """The likelier cause, where meshes cannot be numbered."""
    for name in meshes:
        if teeth_in(units.scaled(found.meshes[name], mm)) == "several":
            raise several_teeth(name)


def with_the_unnamed(identity: Identity, found: Sorted, options: Options) -> Identity:
    """A tooth whose name says nothing, among teeth whose names do, takes the number of the gap that it stands in."""
    numbers, mm = identity.numbers, identity.mm_per_unit
    unnamed = _teeth_without_numbers(numbers, found, mm)
    if unnamed and len(numbers) >= FEWEST_TEETH and len(set(numbers.values())) == len(numbers):
        result = number_by_geometry(
            {name: found.teeth[name] * mm for name in [*numbers, *unnamed]}, numbers, options.jaw
        )
        sure = set(result.numbers.values()) - set(numbers.values()) - set(result.unsure)
        if added := {name: result.numbers[name] for name in unnamed if result.numbers.get(name) in sure}:
            note = f"{fdi.listed(added.values()).capitalize()} had no number in the name, and got it from the geometry."
            identity = replace(identity, numbers=numbers | added, notes=(*identity.notes, note))
    if unnamed:
        _require_no_tooth_left(identity.numbers, found, mm)
    return identity


def _require_no_tooth_left(numbers: Mapping[str, int], found: Sorted, mm: float) -> None:
    for name in _teeth_without_numbers(numbers, found, mm):
        _require_single_teeth([name], found, mm)
        raise BadInput(
            f"{name} seems to be a tooth, but neither its name nor its place gives it a number. Give ",
            names.number_option(name),
            ", or ",
            names.number_option(name, 0),
            " to leave it out.",
        )


def _teeth_without_numbers(numbers: Mapping[str, int], found: Sorted, mm: float) -> list[str]:
    """Meshes of a tooth's size that stand in the arch, however broken down, and those near it that look like teeth."""
    arch = np.array([found.teeth[name].mean(0) for name in numbers])
    teeth = []
    for name in (name for name in found.teeth if name not in numbers):
        away_mm = mm * np.linalg.norm(arch - found.teeth[name].mean(0), axis=1).min()
        in_arch = away_mm < IN_THE_ARCH_MM and found.girths[name] * mm > units.GIRTHS_OF_TEETH_MM[0]
        if in_arch or (away_mm < NEAR_THE_ARCH_MM and is_toothlike(found.teeth[name] * mm)):
            teeth.append(name)
    return teeth


def is_toothlike(points: np.ndarray) -> bool:
    turns = all_turns()
    fits = (compare([points] * len(turns), [tooth] * len(turns), turns) for tooth in (14, 46, 12, 16, 43, 45))
    return any(fit.cost.min() < TOOTHLIKE_COST for fit in fits)
