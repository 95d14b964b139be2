"""Which teeth a person should look at, and why."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.sampling import unit
from cuspid.segmentation.finding import Found
from cuspid.segmentation.network import kind_of
from cuspid.segmentation.pieces import Piece
from cuspid_shared import fdi

from ..meshes.plausibility import teeth_in
from .naming import Named, belief

# A measure is odd past this value and past this multiple of the jaw's median, since some scans are rough all over.
ODD_DISTANCE_MM, ODD_WAVERING, ODD_SPREAD_MM = (0.3, 1.9), (0.25, 3.0), (1.45, 1.6)
ODD_AFTER_CORRECTION_MM = (0.24, 1.6)
SPRAWL_MM, HOLE_MM, DEEPEST_MM = 3.5, 1.0, 14.0
PLAIN_WAVERING = 0.13
TOUCHING_MM, BEYOND_MM = 1.5, 11.0
FAINT_BELIEF = 8.0
NEAR_THE_ARCH = 4.5  # the cost of straying
NEXT_IN_ROW_MM, ROOM_MM = 15.0, 4.5  # between a missed tooth's middle and its neighbour's, at most and at least
LEAST_PEAK, LEAST_PEAK_IN_GAP = 3.0, 0.8
STANDING_MM = 1.0  # the gum in a gap stays further under the middle of its neighbours


def doubts(found: Found, pieces: Sequence[Piece], named: Named, settled: np.ndarray | None = None) -> dict[int, str]:
    """A key of `REASONS` for each doubtful tooth, the gravest. No tooth is looked for on `settled` patches (P,)."""
    own = {index: pieces[index] for index in named.numbers}
    by_reason = {
        "number": named.doubted + _at_closed_gaps(pieces, named),
        "margin": _odd({index: piece.wavering for index, piece in own.items()}, *ODD_WAVERING),
        "edge": _at_the_edge(found, pieces, named),
        # Wear and attachments spoil a fit too, but the network knows those.
        "shape": [it for it in ill_fitting(named) if not _is_plain(pieces[it], named.numbers[it])],
        "merged": _odd({index: piece.spread_mm for index, piece in own.items()}, *ODD_SPREAD_MM)
        + [it for it in ill_fitting(named) if teeth_in(found.surface_of(pieces[it].chosen)) == "several"],
        "faint": [index for index, piece in own.items() if belief(piece) < FAINT_BELIEF],
    }
    found_ones = {named.numbers[index]: reason for reason, indices in by_reason.items() for index in indices}
    missed = {
        tooth: "beside" if tooth in named.numbers.values() else "missed"
        for tooth, point in missed_places(found, pieces, named).items()
        if settled is None or not settled[np.square(found.patches.centres - point).sum(1).argmin()]
    }
    return dict(sorted((found_ones | dict.fromkeys(_in_holes(found, pieces, named), "hole") | missed).items()))


def misshapen(found: Found, pieces: Sequence[Piece], named: Named, among: Collection[int]) -> dict[int, str]:
    """The doubts that remain about pieces that a correction has made or renumbered, whatever the network says."""
    odd = set(_odd(named.distances_mm, *ODD_AFTER_CORRECTION_MM))
    reasons = {named.numbers[it]: "margin" for it in among if sprawls(pieces[it], named.numbers[it])}
    for index in odd.intersection(among):
        is_merged = teeth_in(found.surface_of(pieces[index].chosen)) == "several"
        reasons[named.numbers[index]] = "merged" if is_merged else "shape"
    return reasons


def sprawls(piece: Piece, tooth: int) -> bool:
    """Whether it reaches much further than a crown with a bracket and a bare neck does."""
    reach_mm = np.linalg.norm(piece.points - piece.centre, axis=1).max()
    return bool(reach_mm > np.linalg.norm(mean_crown(tooth).points, axis=1).max() + SPRAWL_MM)


def ill_fitting(named: Named) -> list[int]:
    return _odd(named.distances_mm, *ODD_DISTANCE_MM)


def missed_places(found: Found, pieces: Sequence[Piece], named: Named) -> dict[int, np.ndarray]:
    """Points of the surface where a tooth may stand unnumbered, by its likely number, or else by its neighbour's."""
    centres = {tooth: pieces[index].centre for index, tooth in named.numbers.items()}
    row, up = fdi.along_arch(centres, named.arch), named.curve.biteward
    middles = np.array([centres[tooth] for tooth in row])
    taken = np.any([pieces[index].chosen for index in named.numbers], axis=0)
    bare = found.patches.centres[~taken & (found.evidence.seen > 1)]
    by_slot = {fdi.slot(tooth): tooth for tooth in (*fdi.along_arch(fdi.PERMANENT, named.arch), *row)}

    def top_at(place: np.ndarray) -> np.ndarray | None:
        away = bare - place
        column = bare[np.einsum("pk,pk->p", away, away) - np.square(away @ up) < 1.5**2]
        return column[(column @ up).argmax()] if len(column) else None

    def number_at(place: np.ndarray) -> int:
        at = int(np.linalg.norm(middles - place, axis=1).argmin())
        onward = middles[min(at + 1, len(row) - 1)] - middles[max(at - 1, 0)]
        beside = by_slot.get(fdi.slot(row[at]) + int(np.sign(onward @ (place - middles[at]))), row[at])
        return row[at] if beside in centres else beside

    places = {}
    for at in np.flatnonzero(np.diff([fdi.slot(tooth) for tooth in row]) == 2):
        gap = middles[at : at + 2].mean(0)
        room_mm = min(float(np.linalg.norm(pieces[index].points - gap, axis=1).min()) for index in named.numbers)
        if room_mm > 1.8 and (top := top_at(gap)) is not None and (top - gap) @ up > -STANDING_MM / 2:
            places[by_slot[fdi.slot(row[at]) + 1]] = top
    for centre, support in zip(*found.peaks, strict=True):
        apart_mm, number = np.linalg.norm(middles - centre, axis=1).min(), number_at(centre)
        is_in_gap = number not in centres and fdi.slot(row[0]) < fdi.slot(number) < fdi.slot(row[-1])
        if (
            support > (LEAST_PEAK_IN_GAP if is_in_gap else LEAST_PEAK)
            and ROOM_MM < apart_mm < NEXT_IN_ROW_MM * (1 + is_in_gap)
            and named.curve.straying(centre[None])[0] < NEAR_THE_ARCH
            and (top := top_at(centre)) is not None
        ):
            places.setdefault(number, top)
    for index, piece in enumerate(pieces):
        if index not in named.numbers and belief(piece) > FAINT_BELIEF:
            places.setdefault(number_at(piece.centre), piece.points[(piece.points @ up).argmax()])
    return places


def _in_holes(found: Found, pieces: Sequence[Piece], named: Named) -> Iterator[int]:
    """The teeth of gaps in which the scan shows neither tooth nor gum."""
    centres = {fdi.slot(tooth): pieces[index].centre for index, tooth in named.numbers.items()}
    row = fdi.along_arch(fdi.PERMANENT, named.arch)
    for first, last in pairwise(sorted(centres)):
        for slot in range(first + 1, last):
            place = centres[first] + (centres[last] - centres[first]) * (slot - first) / (last - first)
            if _is_unscanned(found, place):
                yield row[slot]


def _is_unscanned(found: Found, place: np.ndarray) -> bool:
    """Whether the views see nothing over or under a place."""
    away = found.patches.centres[found.evidence.seen > 0] - place
    along = away @ found.up
    return not np.any((np.einsum("pk,pk->p", away, away) - along**2 < HOLE_MM**2) & (np.abs(along) < DEEPEST_MM))


def _is_plain(piece: Piece, tooth: int) -> bool:
    return piece.wavering < PLAIN_WAVERING and piece.kinds[kind_of(tooth)] > piece.kinds.max() - 1


def _at_the_edge(found: Found, pieces: Sequence[Piece], named: Named) -> Iterator[int]:
    """Where the scan ends before the molars do, a sliver of the next tooth may be all that it holds."""
    row = sorted(named.numbers, key=lambda index: fdi.slot(named.numbers[index]))
    for last, before in (row[:2], row[:-3:-1]):
        beyond = pieces[last].centre + BEYOND_MM * unit(pieces[last].centre - pieces[before].centre)
        if fdi.position(named.numbers[last]) < 6 and _is_unscanned(found, beyond):
            yield last


def _at_closed_gaps(pieces: Sequence[Piece], named: Named) -> list[int]:
    """Teeth that touch although a number is skipped between them. Only the patient's history can confirm that."""
    row = sorted(named.numbers, key=lambda index: fdi.slot(named.numbers[index]))
    return [
        max(pair, key=lambda index: fdi.position(named.numbers[index]))
        for pair in pairwise(row)
        if np.diff([fdi.slot(named.numbers[index]) for index in pair]) > 1
        and cdist(*(pieces[index].points for index in pair)).min() < TOUCHING_MM
    ]


def _odd(values: dict[int, float], least: float, times: float) -> list[int]:
    usual = float(np.median(list(values.values())))
    return [index for index, value in values.items() if value > max(least, times * usual)]
