"""Labels that count the teeth of a jaw, as segmenters' do, and that pass for Universal numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.notation import label

from ..meshes.names import Reading, arch_in_name
from ..meshes.sorting import Sorted
from ..options import Options
from . import placement
from .arches import FEWEST_TEETH
from .by_geometry import WELL_FITTED_MM
from .contradictions import contradictions
from .identity import Identity, numbering_cost
from .shape_scores import DECISIVE, DOUBT
from .unnamed import from_geometry, geometry_note

TEETH_A_JAW = 14  # without third molars, which most segmenters leave out


def if_labels_count(
    reading: Reading, mm: float | None, found: Sorted, given: Mapping[str, int], options: Options
) -> Identity | None:
    """The numbers by geometry, where those in the names are no tooth numbers but only count the teeth."""
    labels = labels_of(reading)
    if reading.is_doubtful or mm is None:
        rival = from_geometry(found, given, options)
    elif len(labels) >= FEWEST_TEETH and _may_count(reading, found, mm):
        try:
            rival = from_geometry(found, given, options)
        except BadInput:  # then the names are all that there is, and are checked as such
            return None
        if not _explains(labels, reading, rival.numbers):
            return None
    else:
        return None
    if mm is None:
        return rival
    rival, is_count = _by_count(labels, rival, found)
    both = [name for name in reading.numbers if name in rival.numbers]
    gain = numbering_cost({name: reading.numbers[name] for name in both}, found, mm)
    gain -= numbering_cost({name: rival.numbers[name] for name in both}, found, rival.mm_per_unit)
    # A count that is one off moves nearly every number. Worn shapes hardly show that, and their places do.
    is_shifted = is_count and 2 * sum(reading.numbers[name] != rival.numbers[name] for name in both) > len(both)
    return rival if gain > DECISIVE or (is_shifted and (rival.is_worn or gain > DOUBT)) else None


def labels_of(reading: Reading) -> dict[str, int]:
    """The numbers in the names; none unless all were read as Universal numbers of permanent teeth."""
    if reading.notation != "universal" or any(map(fdi.is_milk, reading.numbers.values())):
        return {}
    return {name: int(label(tooth, "universal")) for name, tooth in reading.numbers.items()}


def _may_count(reading: Reading, found: Sorted, mm: float) -> bool:
    """Quick for the sound Universal numbers that most are."""
    if reading.repeats:
        return True
    samples = {tooth: found.teeth[name] * mm for name, tooth in reading.numbers.items()}
    misfits = [placement.scores_in_arch(jaw)[0].distance_mm for jaw in placement.by_jaw(samples)]
    if np.quantile(np.concatenate(misfits), 0.85) < WELL_FITTED_MM:
        return False
    belies_name = all(arch_in_name(name) not in (None, fdi.arch_of(tooth)) for name, tooth in reading.numbers.items())
    if belies_name or max(labels_of(reading).values()) <= TEETH_A_JAW:
        return True
    return any(each["kind"] == "misnumbered" for each in contradictions(samples))


def _explains(labels: Mapping[str, int], reading: Reading, numbers: Mapping[str, int]) -> bool:
    """A few wrong numbers, or the two sides swapped, are mistakes in tooth numbers rather than a count."""
    changed = {name: tooth for name, tooth in reading.numbers.items() if numbers.get(name) != tooth}
    is_mirrored = all(numbers.get(name) == fdi.mirrored(tooth) for name, tooth in changed.items())
    is_one_each = labels.keys() <= numbers.keys() and _run_along(labels, numbers)
    return is_one_each and 3 * len(changed) >= len(labels) and not is_mirrored


def _run_along(labels: Mapping[str, int], numbers: Mapping[str, int]) -> bool:
    """Whether the labels only rise, or only fall, along each quadrant of these teeth."""
    for quadrant in set(map(fdi.quadrant, numbers.values())):
        row = sorted(
            (tooth, labels[name])
            for name, tooth in numbers.items()
            if name in labels and fdi.quadrant(tooth) == quadrant
        )
        if len(set(np.sign(np.diff([own for _, own in row])))) > 1:
            return False
    return True


def _by_count(labels: Mapping[str, int], identity: Identity, found: Sorted) -> tuple[Identity, bool]:
    """The numbers by geometry, and whether a way of counting gives just those.

    A count that skips labels knows which teeth are missing, as shapes do not once the gaps have closed.
    """
    numbers, mm = dict[str, int](), identity.mm_per_unit
    for arch in fdi.ARCHES:
        if not (jaw := {name: tooth for name, tooth in identity.numbers.items() if fdi.arch_of(tooth) == arch}):
            continue
        own = [labels.get(name, 0) for name in jaw]
        trials = [
            dict(zip(jaw, map(count.__getitem__, own), strict=True))
            for count in _counts(arch)
            if count.keys() >= set(own)
        ]
        shared = [len(trial.items() & jaw.items()) for trial in trials]
        if 2 * max(shared, default=0) < len(jaw):
            return identity, False
        counted, skips = trials[int(np.argmax(shared))], np.ptp(own) >= len(own)
        if counted != jaw and not (
            skips and numbering_cost(counted, found, mm) < numbering_cost(jaw, found, mm) + DECISIVE
        ):
            return identity, False
        numbers |= counted
    return replace(identity, numbers=numbers, notes=(geometry_note(numbers),)), True


def _counts(arch: fdi.Arch) -> Iterator[dict[int, int]]:
    """Teeth by label: around the arch or from its midline, from either side, and on from the other jaw or not."""
    for length in (TEETH_A_JAW // 2, TEETH_A_JAW // 2 + 1):
        row = [tooth for tooth in fdi.along_arch(fdi.PERMANENT, arch) if fdi.position(tooth) <= length]
        for teeth in (row, row[::-1]):
            for order in (teeth, teeth[:length][::-1] + teeth[length:], teeth[:length] + teeth[length:][::-1]):
                yield from (dict(enumerate(order, start)) for start in (1, 1 + len(row)))
