"""Numbered meshes that are not one tooth each: two teeth, none, half of one, or a piece of the other jaw."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.parts import joined
from cuspid.geometry.rotations import twists
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import Fault, fault
from cuspid_shared.mesh import Mesh

from ..meshes import units
from ..meshes.bodies import shared_bodies
from ..meshes.plausibility import LARGEST_GIRTH_MM, teeth_in
from ..meshes.samples import spreads
from . import placement
from .placement import Samples

SEVERAL, NO_TOOTH, IN_PIECES, ONE_ARCH = "several-teeth", "no-tooth", "tooth-in-pieces", "one-arch-in-two-jaws"
LEVEL_MM = 3.0  # in their bite, the crowns' centres of two jaws are twice as far apart
IN_ITS_PLACE_MM = 4.0
PIECES_APART = 0.7  # of the distance between two teeth that touch
TOP_MM, WORN_LEVEL_MM = 5.0, 1.5
FEWEST_TO_COMPARE = 6
ROOM_FOR_TWO = 1.2  # of the extent that the other teeth lead one to expect
ILL_FITTING_MM, THIN, ROUND = 0.18, 0.64, 0.93
TOO_WIDE = 1.35  # of the mean crown's diagonal. With its narrowest neighbour, a tooth comes to about 1.5


def not_one_tooth(teeth: Mapping[int, Mesh], samples: Samples, gums: Iterable[Mesh], is_guess: bool) -> Iterator[Fault]:
    """`is_guess` says that the numbers came from the geometry, which may have taken two premolars for a molar."""
    if mixed := _in_the_other_arch(teeth, samples, gums):
        yield fault(ONE_ARCH, mixed, f"What is marked as {fdi.listed(mixed)} lies in the other jaw's arch")
        return
    size = units.relative_size({tooth: units.girth(points) for tooth, points in samples.items()}, {t: t for t in teeth})
    if not units.USUAL_SIZES[0] < size < units.USUAL_SIZES[1]:  # a model at another scale
        teeth = {tooth: units.scaled(mesh, 1 / size) for tooth, mesh in teeth.items()}
    extents = {tooth: spreads(points)[1:].prod() / _usual_extent(tooth) for tooth, points in samples.items()}
    usual = np.quantile(list(extents.values()), 0.25) if len(extents) >= FEWEST_TO_COMPARE else 0
    for tooth, mesh in teeth.items():
        has_room = extents[tooth] > ROOM_FOR_TWO * usual or (is_guess and fdi.position(tooth) > 5)
        if (verdict := teeth_in(mesh, has_room_for_two=has_room)) == "several":
            yield fault(SEVERAL, [tooth], f"Tooth {tooth} is more than one tooth")
        elif verdict == "none" and not _is_worn_flat(tooth, samples):
            yield fault(NO_TOOTH, [tooth], f"Tooth {tooth} is not shaped like a tooth")
    for jaw in placement.by_jaw(samples):
        for pair in itertools.pairwise(jaw):
            touching = size * np.mean([np.ptp(mean_crown(tooth).points[:, 0]) for tooth in pair])
            if np.linalg.norm(jaw[pair[0]].mean(0) - jaw[pair[1]].mean(0)) < PIECES_APART * touching:
                meshes = [teeth[tooth] for tooth in pair]
                if set.intersection(*shared_bodies(meshes)) and teeth_in(joined(meshes)) == "one":
                    yield fault(IN_PIECES, pair, f"{fdi.listed(pair).capitalize()} are parts of one tooth")


def too_wide(jaw: Samples, axes: np.ndarray) -> Iterator[Fault]:
    """Meshes that take the room of two teeth, where crowding or filled gaps leave no waist between them."""
    widths = {}
    for (tooth, points), own_axes in zip(jaw.items(), axes, strict=True):
        along, _, height = (points @ own_axes).T
        widths[tooth] = np.ptp(np.quantile(along[height > height.max() - TOP_MM], (0.01, 0.99))) / _diagonal_mm(tooth)
    size = max(np.quantile(list(widths.values()), 0.4), 1)
    for tooth, width in widths.items():
        if width > TOO_WIDE * size:
            yield fault(SEVERAL, [tooth], f"Tooth {tooth} is as wide as two teeth")


def not_whole(jaw: Samples, axes: np.ndarray, distances_mm: np.ndarray) -> Iterator[Fault]:
    """Of the meshes that fit their mean crowns badly: halves of teeth, and balls or cubes that stand in for one.

    An erupting tooth is low as well as thin, a peg is small all round, and a scan may end in its last tooth.
    """
    for index in np.flatnonzero(distances_mm > ILL_FITTING_MM):
        tooth, points = list(jaw.items())[index]
        own, usual = _widths_mm(points @ axes[index]), _widths_mm(mean_crown(tooth).points)
        is_tall = np.ptp(points @ axes[index, :, 2]) > 0.7 * np.ptp(mean_crown(tooth).heights_mm)
        thinnest, widest = own.min() / usual.min(), own.max() / usual.max()
        if is_tall and 0 < index < len(jaw) - 1 and thinnest < THIN * min(widest, 1):
            yield fault(IN_PIECES, [tooth], f"Tooth {tooth} is only part of a tooth")
        elif (sizes := spreads(points))[0] > ROUND * sizes[2]:
            yield fault(NO_TOOTH, [tooth], f"Tooth {tooth} is not shaped like a tooth")


def _widths_mm(points: np.ndarray) -> np.ndarray:
    """Of the top of a crown that stands along z, in twelve directions."""
    top = points[points[:, 2] > points[:, 2].max() - TOP_MM]
    return np.ptp(top @ twists(np.arange(0, 180, 15))[..., 0].T, axis=0)


@cache
def _usual_extent(tooth: int) -> float:
    return float(spreads(mean_crown(tooth).points)[1:].prod())


@cache
def _diagonal_mm(tooth: int) -> float:
    """The most room that the top of the mean crown takes, however it is turned."""
    return float(_widths_mm(mean_crown(tooth).points).max())


def _is_worn_flat(tooth: int, samples: Samples) -> bool:
    """A crown can be ground as flat as gum, but it then stands as high as the teeth on both sides."""
    row = fdi.along_arch(samples, fdi.arch_of(tooth))
    if len(row) < FEWEST_TO_COMPARE or not 0 < (index := row.index(tooth)) < len(row) - 1:
        return False
    up = rigid.fit(*placement.places_and_centres({each: samples[each] for each in row}))[:3, 1]
    before, own, after = (
        (samples[each] @ up * (1 if fdi.is_lower(tooth) else -1)).max() for each in row[index - 1 : index + 2]
    )
    return bool(own > min(before, after) - WORN_LEVEL_MM and units.girth(samples[tooth]) < LARGEST_GIRTH_MM)


def _in_the_other_arch(teeth: Mapping[int, Mesh], samples: Samples, gums: Iterable[Mesh]) -> list[int]:
    """The teeth of the jaw that has fewer, if they stand level with the other's, and on its surface or in its gaps.

    Level alone proves nothing: each jaw may be centred on its own.
    """
    jaws = sorted(placement.by_jaw(samples), key=len, reverse=True)
    if len(jaws) < 2 or len(jaws[0]) < 3:
        return []
    main, others = jaws
    places, centres = placement.places_and_centres(main)
    to_input, (_, strays) = rigid.fit(places, centres), placement.places_and_centres(others)
    nearest = centres[np.linalg.norm(strays[:, None] - centres, axis=-1).argmin(1)]
    if np.median(np.abs((strays - nearest) @ to_input[:3, 1])) > LEVEL_MM:
        return []
    row = fdi.along_arch(fdi.PERMANENT, fdi.arch_of(next(iter(main))))
    all_places = rigid.move(to_input, np.array([mean_crown(tooth).place[:3, 3] for tooth in row]))
    apart = np.linalg.norm(strays[:, None] - all_places, axis=-1)
    if apart.min(1).max() < IN_ITS_PLACE_MM and not np.isin(apart.argmin(1), list(map(fdi.slot, main))).any():
        return list(others)
    bodies = dict(zip(teeth, shared_bodies([*teeth.values(), *gums]), strict=False))
    return [tooth for tooth in others if any(bodies[tooth] & bodies[other] for other in main)]
