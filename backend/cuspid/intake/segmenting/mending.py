"""Holding the pieces against the arch and the mean crowns, and putting right what is plainly wrong."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from cuspid.segmentation.editing import half_of, tooth_at
from cuspid.segmentation.pieces import Piece
from cuspid_shared.fdi import Arch

from .doubts import ill_fitting, missed_places
from .draft import Draft
from .naming import Named

# Of each kind, in the jaw where it is narrower. Neighbours' middles are at least NEAREST of that apart.
WIDTHS_MM, NEAREST = np.array([5.3, 5.9, 6.8, 7.0, 6.8, 10.3, 10.0, 8.5]), 0.68
CLEAR_GAIN = 2.0  # in the cost of a fit
TOOTHLIKE_COST = 19.0
MOST_MENDS = 4
Liked = Mapping[Piece, tuple[int, float]]


def mended(draft: Draft, pieces: list[Piece], arch: Arch, liked: Liked) -> tuple[list[Piece], Named]:
    """Split teeth joined, merged ones parted and missed ones cut out. What is `liked` stays as it is."""
    for mends in range(MOST_MENDS + 1):
        named = draft.namer.named(pieces, arch, {at: liked[it] for at, it in enumerate(pieces) if it in liked})
        offers = (offer for mend in (_joined, _parted, _added) for offer in mend(draft, pieces, named))
        old, new = next((it for it in offers if liked.keys().isdisjoint(it[0])), ([], []))
        if not new or mends == MOST_MENDS:
            break
        pieces = [piece for piece in pieces if piece not in old] + new
    return pieces, named


Offers = Iterator[tuple[list[Piece], list[Piece]]]  # some pieces, and what should take their place


def _joined(draft: Draft, pieces: list[Piece], named: Named) -> Offers:
    odd = {*ill_fitting(named), *set(range(len(pieces))).difference(named.numbers)}
    for (first, one), (second, other) in combinations(enumerate(pieces), 2):
        apart_mm = np.linalg.norm(one.centre - other.centre)
        usual_mm = np.exp([one.kinds, other.kinds]).mean(0) @ WIDTHS_MM
        if apart_mm < NEAREST * usual_mm or (apart_mm < WIDTHS_MM.max() * NEAREST and odd & {first, second}):
            both = one.chosen | other.chosen
            if (draft.found.patches.grown(one.chosen) & other.chosen).any():
                whole, *halves = (draft.namer.least_cost(it, named) for it in (draft.piece(both), one, other))
                if whole < min(halves) + CLEAR_GAIN / 2 and whole < max(halves) - CLEAR_GAIN:
                    yield [one, other], [draft.piece(both)]


def _parted(draft: Draft, pieces: list[Piece], named: Named) -> Offers:
    for piece in (pieces[index] for index in ill_fitting(named)):
        half = half_of(draft.found, piece.chosen, piece.centre)
        if 0.25 < draft.found.patches.areas @ half / piece.area_mm2 < 0.75:
            halves = [draft.piece(half), draft.piece(piece.chosen & ~half)]
            worse = max(draft.namer.least_cost(it, named) for it in halves)
            if worse < min(TOOTHLIKE_COST, draft.namer.least_cost(piece, named) - 2 * CLEAR_GAIN):
                yield [piece], halves


def _added(draft: Draft, pieces: list[Piece], named: Named) -> Offers:
    taken = np.any([pieces[index].chosen for index in named.numbers], axis=0)
    for point in missed_places(draft.found, pieces, named).values():
        new = draft.piece(tooth_at(draft.found, point, taken))
        if new not in pieces and draft.namer.least_cost(new, named) < TOOTHLIKE_COST - CLEAR_GAIN:
            yield [piece for piece in pieces if (piece.chosen & new.chosen).any()], [new]
