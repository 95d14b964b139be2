"""Numbering the pieces of one jaw, by their order, by the mean crowns and by the network's votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid.segmentation.network import kind_of
from cuspid.segmentation.pieces import Piece
from cuspid_shared import fdi
from cuspid_shared.fdi import Arch

from ..numbering.arches import FEWEST_TEETH, Curve
from ..numbering.by_geometry import NO_TOOTH_COST, Row, against_all
from ..numbering.shape_scores import ShapeScores

KIND_WEIGHT = 2.0
ROUGH_MM = 0.18
LIKELY = 1.5  # in log-probability, under the likeliest kind
SAME_WAY = np.cos(np.radians(25))  # a curve that has hardly changed gives the same scores
POOR_FIT_COST = 28.0  # a piece of which the network has no opinion is kept if it costs less
LEAST_BELIEF = -4.0  # a piece that fits a mean crown well, in its place, is a tooth whatever the network says
MILK_WORTH = 7.0  # at most, of a molar being smaller than the one behind it
DOUBT = 4.0
SURE = 200.0  # the belief in a tooth that a person has settled
STRAIGHT_DEG = 110.0  # over a shorter stretch, the teeth's places may not tell the cheek's side from the tongue's


@dataclass(frozen=True)
class Named:
    """Keyed by the pieces' indices, without those that found no place."""

    arch: Arch
    cost: float
    numbers: dict[int, int]
    distances_mm: dict[int, float]  # from the mean crown of that number
    doubted: list[int]  # another number is nearly as good
    curve: Curve


@dataclass(frozen=True, eq=False)
class Namer:
    """For the pieces of one scan. It remembers their scores, so that naming again after a change is quick."""

    up: np.ndarray
    _scores: dict[tuple[Piece, Arch], list[tuple[np.ndarray, ShapeScores]]] = field(default_factory=dict)

    def named(self, pieces: Sequence[Piece], arch: Arch, liked: Mapping[int, tuple[int, float]] | None = None) -> Named:
        """`liked` gives pieces that must be kept a number each, and what it is worth that they get it."""
        liked = liked or {}
        beliefs = np.array([SURE if index in liked else belief(piece) for index, piece in enumerate(pieces)])
        centres = np.array([piece.centre for piece in pieces])
        trusted = centres[beliefs >= min(5.0, np.sort(beliefs)[-min(FEWEST_TEETH, len(pieces))])]
        tries = [self._along(curve, pieces, arch, beliefs, liked) for curve in _curves(trusted, self.up)]
        return min(tries, key=lambda it: it.cost)

    def least_cost(self, piece: Piece, like: Named) -> float:
        """How unlike every tooth of that jaw a piece is."""
        return float(self._scored(piece, like.curve, like.arch).cost.min())

    def _scored(self, piece: Piece, curve: Curve, arch: Arch) -> ShapeScores:
        axes, teeth = curve.tooth_axes(piece.centre[None]), fdi.along_arch(fdi.PERMANENT + fdi.MILK, arch)
        # Turned crowns take most of the time, so only those that the network finds likely are tried.
        is_likely = piece.kinds > piece.kinds.max() - LIKELY
        turned = [
            it for it in teeth if is_likely[kind_of(it)] and piece.upper * (1 - 2 * fdi.is_lower(it)) > -LIKELY / 2
        ]
        for earlier, scores in self._scores.setdefault((piece, arch), []):
            if earlier @ axes[0, :, 1] > SAME_WAY:
                return scores
        self._scores[piece, arch].append((axes[0, :, 1], scores := against_all([piece.points], axes, teeth, turned)[0]))
        return scores

    def _along(
        self,
        curve: Curve,
        pieces: Sequence[Piece],
        arch: Arch,
        beliefs: np.ndarray,
        liked: Mapping[int, tuple[int, float]],
    ) -> Named:
        scores = dict(enumerate(on_all_cores(lambda piece: self._scored(piece, curve, arch), pieces)))
        samples = {str(index): piece.points for index, piece in enumerate(pieces)}
        row = Row.of(samples, curve, arch, {}, {str(index): own for index, own in scores.items()})
        if np.median(row.distances_mm.min(1)) > ROUGH_MM:  # worn, or under brackets
            row = row.worn()
        order, kinds = list(map(int, row.names)), [kind_of(tooth) for tooth in row.teeth]
        costs = row.costs + NO_TOOTH_COST - POOR_FIT_COST - beliefs[order, None]
        costs -= _as_milk_molars([scores[index] for index in order], row.teeth)
        for place, index in enumerate(order):
            costs[place] -= KIND_WEIGHT * (pieces[index].kinds[kinds] - pieces[index].kinds.max())
            number, worth = liked.get(index, (0, 0.0))
            costs[place] -= worth * np.equal(row.teeth, number)
        least, chosen = (row := replace(row, costs=costs)).cheapest()
        return Named(
            arch,
            least,
            {order[place]: row.teeth[state] for place, state in chosen.items()},
            {order[place]: float(row.distances_mm[place, state]) for place, state in chosen.items()},
            [
                order[place]
                for place, state in chosen.items()
                if row.banning(place, state).cheapest()[0] < least + DOUBT
            ],
            curve,
        )


def belief(piece: Piece) -> float:
    """How much the network's votes speak for a piece being a tooth, on the scale of the numbering's costs."""
    return max(10 * float(np.log(np.clip(piece.support, 0.5, 25) / 6)) + 4 * (piece.logit - 2.5), LEAST_BELIEF)


def _as_milk_molars(scores: Sequence[ShapeScores], teeth: list[int]) -> np.ndarray:
    """What speaks (N, S) for a second milk molar. It has a first molar's shape, but is a tenth smaller than the tooth
    behind it, where a first molar is the larger."""
    worth = np.zeros((len(scores), len(teeth)))
    for milk in (tooth for tooth in teeth if fdi.is_milk(tooth) and fdi.position(tooth) == 5):
        sizes = np.array([own.log_size[teeth.index(milk - 39)] for own in scores])
        growth = np.diff(sizes, append=sizes[-1]) if fdi.is_left(milk) else -np.diff(sizes, prepend=sizes[0])
        worth[:, teeth.index(milk)] = MILK_WORTH * (growth / 0.06 - 0.5).clip(0, 1)
    return worth


def _curves(centres: np.ndarray, up: np.ndarray) -> list[Curve]:
    """The arch through the teeth; for a short row, also one that bends the other way."""
    _, spreads, (length, _, normal) = np.linalg.svd(centres - centres.mean(0))
    if len(centres) >= 2 * FEWEST_TEETH and spreads[1] > 3 * spreads[2] and abs(normal @ up) > 0.85:
        up = normal * np.sign(normal @ up)
    curve = Curve.through(centres, up)
    if np.ptp(curve.polar(centres)[0]) > np.radians(STRAIGHT_DEG):
        return [curve]
    across = np.cross(up, length)
    return [curve, Curve.through(centres - 2 * np.outer((centres - centres.mean(0)) @ across, across), up)]
