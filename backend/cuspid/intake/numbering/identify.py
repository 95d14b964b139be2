"""Deciding the unit and every tooth's number, from the names and the geometry together."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cuspid.geometry.rotations import all_turns
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Option
from cuspid_shared.notation import Notation

from ..meshes import names, units
from ..meshes.names import Reading
from ..meshes.sorting import Sorted
from ..options import Options
from . import placement
from .arches import FEWEST_TEETH
from .by_geometry import number_by_geometry
from .shape_scores import DECISIVE, DOUBT, TOOTHLIKE_MM, compare

IN_THE_ARCH_MM, NEAR_THE_ARCH_MM = 12.0, 80.0
TOOTHLIKE_COST = 15.0  # a ball or a cone comes to about this, and a cube to 20
UNIVERSAL_COST = 3.0  # FDI is the commoner notation


@dataclass(frozen=True)
class Identity:
    numbers: dict[str, int]
    mm_per_unit: float
    notation: Notation | None  # None where the names said nothing
    notes: tuple[str, ...] = ()


def identify(found: Sorted, given: Mapping[str, int], options: Options) -> Identity:
    """`given` are the user's own numbers, which always stand."""
    given = {name: tooth for name, tooth in given.items() if name in found.teeth}
    unknown = [name for name in found.teeth if name not in given]
    readings = [] if options.notation == "none" else names.readings(unknown, options.notation)
    if options.jaw and readings:
        readings = _of_jaw(readings, options.jaw)
    if not readings:
        if options.notation not in (None, "none") and not given:
            raise BadInput(
                f"The names hold no {options.notation} tooth numbers. Leave out ",
                Option("notation"),
                ", or correct it.",
            )
        if 2 * len(given) < len(found.teeth):
            return _from_geometry(found, given, options)
        readings = [Reading("fdi", {})]

    reading, mm = _likeliest(readings, found, given, options)
    if reading.is_doubtful:
        by_geometry = _from_geometry(found, given, options)
        both = [name for name in reading.numbers if name in by_geometry.numbers]
        rival = _cost({name: by_geometry.numbers[name] for name in both}, found, by_geometry.mm_per_unit)
        if mm is None or _cost({name: reading.numbers[name] for name in both}, found, mm) > rival + DECISIVE:
            return by_geometry
    assert mm is not None
    notes = ("The names were read as Universal numbers.",) if reading.notation == "universal" else ()
    return _with_the_unnamed(Identity(reading.numbers | given, mm, reading.notation, notes), found, options)


def require_teeth_of_one_size(found: Sorted, identity: Identity, given: Mapping[str, int]) -> None:
    """A mesh that is named as a tooth, but is of quite another size, must not vanish as a stray."""
    for name in found.large + found.small:
        tooth = given.get(name)
        if not tooth and identity.notation and not (names.says_gum(name) or names.arch_in_name(name)):
            tooth = names.tooth_in_name(name, identity.notation)
        if tooth and (name in given or tooth not in identity.numbers.values()):
            raise BadInput(
                f"Tooth {tooth} ({name}) is far {'larger' if name in found.large else 'smaller'} than the others. "
                f"Export it in the same unit as they are, or leave it out with ",
                names.number_option(name, 0),
                ".",
            )


def _of_jaw(readings: list[Reading], jaw: fdi.Arch) -> list[Reading]:
    fitting = [each for each in readings if {fdi.arch_of(tooth) for tooth in each.numbers.values()} == {jaw}]
    if not fitting and not any(each.is_doubtful for each in readings):
        raise BadInput(
            f"The names number teeth that are not in the {jaw} jaw. Leave out ",
            Option("jaw"),
            ", or add ",
            Option("notation", "none"),
            " to number the teeth from their geometry.",
        )
    return fitting


def _likeliest(
    readings: list[Reading], found: Sorted, given: Mapping[str, int], options: Options
) -> tuple[Reading, float | None]:
    """The reading that the geometry bears out, and its unit, which only a doubtful reading may lack."""
    scaled: list[tuple[Reading, float]] = []
    for reading in readings:
        with suppress(BadInput):
            scaled.append(
                (reading, units.mm_per_unit(found.girths, reading.numbers | dict(given), options.mm_per_unit))
            )
    if not scaled:
        first = readings[0]
        return first, None if first.is_doubtful else units.mm_per_unit(found.girths, first.numbers, options.mm_per_unit)
    fewest_repeats = min(reading.repeats for reading, _ in scaled)
    scaled = [(reading, mm) for reading, mm in scaled if reading.repeats == fewest_repeats]
    if len(scaled) == 1 or fewest_repeats:
        return scaled[0]

    common = [name for name in found.teeth if all(name in reading.numbers for reading, _ in scaled)]
    costs = [
        _cost({name: reading.numbers[name] for name in common} | dict(given), found, mm)
        + UNIVERSAL_COST * (reading.notation == "universal")
        for reading, mm in scaled
    ]
    best, second = np.argsort(costs, kind="stable")[:2]
    if costs[second] - costs[best] >= DOUBT:
        return scaled[best]
    one, other = scaled[best][0], scaled[second][0]
    name = next((name for name in common if one.numbers[name] != other.numbers[name]), None)
    if name is None:
        return scaled[best]
    if not _is_toothlike(found.teeth[name] * scaled[best][1]):  # then the geometry has no say
        return scaled[0]
    either: tuple[str | Option, ...] = Option("notation", "fdi"), " or ", Option("notation", "universal")
    remedy = either if one.notation != other.notation else (names.number_option(name),)
    raise BadInput(
        f"{name} could be tooth {one.numbers[name]} or tooth {other.numbers[name]}: its name can be read either way, "
        "and the geometry does not settle it. Give ",
        *remedy,
        ".",
    )


def _cost(numbers: Mapping[str, int], found: Sorted, mm: float) -> float:
    if len(set(numbers.values())) < len(numbers):
        return np.inf
    return placement.cost({tooth: found.teeth[name] * mm for name, tooth in numbers.items()})


def _from_geometry(found: Sorted, given: Mapping[str, int], options: Options) -> Identity:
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
    result = number_by_geometry({name: points * mm for name, points in found.teeth.items()}, given, options.jaw)
    if len(result.numbers) < 0.7 * len(found.teeth) or np.median(list(result.distances_mm.values())) > TOOTHLIKE_MM:
        raise BadInput(
            "The names give no tooth numbers, and the meshes do not stand like an arch of teeth. ", *remedy, "."
        )
    if result.jaw_margin < DECISIVE / 2:
        raise BadInput(
            "The names give no tooth numbers, and these could be upper or lower teeth. Give ",
            Option("jaw"),
            ". ",
            *remedy,
            ".",
        )
    numbers = result.numbers | dict(given)
    _require_no_tooth_left(numbers, found, mm)
    teeth = " ".join(str(tooth) for arch in fdi.ARCHES for tooth in fdi.along_arch(numbers.values(), arch))
    unsure = f" Least sure: {fdi.listed(result.unsure)}." if result.unsure else ""
    note = f"The teeth were numbered from their geometry: {teeth}.{unsure} Check them, and correct any that is wrong."
    return Identity(numbers, mm, None, (note,))


def _with_the_unnamed(identity: Identity, found: Sorted, options: Options) -> Identity:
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
        if in_arch or (away_mm < NEAR_THE_ARCH_MM and _is_toothlike(found.teeth[name] * mm)):
            teeth.append(name)
    return teeth


def _is_toothlike(points: np.ndarray) -> bool:
    turns = all_turns()
    fits = (compare([points] * len(turns), [tooth] * len(turns), turns) for tooth in (14, 46, 12, 16, 43, 45))
    return any(fit.cost.min() < TOOTHLIKE_COST for fit in fits)
