"""Deciding the unit and every tooth's number, from the names and the geometry together."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Option

from ..meshes import names, units
from ..meshes.misfits import numbered_specks
from ..meshes.names import Reading
from ..meshes.sorting import Sorted
from ..options import Options
from . import counting
from .arches import FEWEST_TEETH, MOST_IN_AN_ARCH
from .identity import Identity, numbering_cost
from .shape_scores import DOUBT
from .unnamed import from_geometry, is_toothlike, with_the_unnamed

UNIVERSAL_COST = 3.0  # FDI is the commoner notation


def identify(found: Sorted, given: Mapping[str, int], options: Options) -> Identity:
    """`given` are the user's own numbers, which always stand."""
    given = {name: tooth for name, tooth in given.items() if name in found.teeth}
    unknown = [name for name in found.teeth if name not in given]
    readings = [] if options.notation == "none" else names.readings(unknown, options.notation)
    if options.jaw and readings:
        readings = _of_jaw(readings, options.jaw, may_count=options.notation is None)
    if not readings:
        if options.notation not in (None, "none") and not given:
            raise BadInput(
                f"The names hold no {options.notation} tooth numbers. Leave out ",
                Option("notation"),
                ", or correct it.",
            )
        if 2 * len(given) < len(found.teeth):
            return from_geometry(found, given, options)
        readings = [Reading("fdi", {})]

    reading, mm = _likeliest(readings, found, given, options)
    if options.notation is None and (counted := counting.if_labels_count(reading, mm, found, given, options)):
        return counted
    assert mm is not None
    notes = ("The names were read as Universal numbers.",) if reading.notation == "universal" else ()
    return with_the_unnamed(Identity(reading.numbers | given, mm, reading.notation, notes), found, options)


def require_teeth_of_one_size(found: Sorted, identity: Identity, given: Mapping[str, int]) -> dict[str, int]:
    """A mesh that is named as a tooth, but is of quite another size, must not vanish. Gives the mere specks."""
    return numbered_specks(found, identity.numbers, identity.mm_per_unit, identity.notation, given)


def _of_jaw(readings: list[Reading], jaw: fdi.Arch, may_count: bool) -> list[Reading]:
    fitting = [each for each in readings if {fdi.arch_of(tooth) for tooth in each.numbers.values()} == {jaw}]
    # Labels from 1 to 16 serve segmenters for the lower jaw too.
    counts = [
        labels.values() for each in readings if may_count and len(labels := counting.labels_of(each)) >= FEWEST_TEETH
    ]
    if (
        not fitting
        and not any(each.is_doubtful for each in readings)
        and all(max(it) > MOST_IN_AN_ARCH for it in counts)
    ):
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
        numbering_cost({name: reading.numbers[name] for name in common} | dict(given), found, mm)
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
    if not is_toothlike(found.teeth[name] * scaled[best][1]):  # then the geometry has no say
        return scaled[0]
    either: tuple[str | Option, ...] = Option("notation", "fdi"), " or ", Option("notation", "universal")
    remedy = either if one.notation != other.notation else (names.number_option(name),)
    raise BadInput(
        f"{name} could be tooth {one.numbers[name]} or tooth {other.numbers[name]}: its name can be read either way, "
        "and the geometry does not settle it. Give ",
        *remedy,
        ".",
    )
