"""Numbering teeth from their geometry alone.

The teeth of an arch are put in order, and each is compared with every mean crown. The cheapest rising sequence of
numbers then follows by dynamic programming, in which the distance between neighbours tells whether one is missing.

Teeth that are worn, or lack their enamel, stand where whole ones would. So their places then count for more.
"""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown, template_number, template_of
from cuspid.geometry.rotations import twists
from cuspid_shared import fdi
from cuspid_shared.fdi import Arch, slot

from .arches import MOST_IN_AN_ARCH, Curve, Layout, layouts
from .shape_scores import DOUBT, TOOTHLIKE_MM, ShapeScores, compare, surprise

TOP_MM = 6.0  # of a tooth, which tells its place in the arch whatever lies under it
PLAIN_MM, WELL_FITTED_MM = 0.12, 0.16
NO_TOOTH_COST = 38.0
PINNED_COST = -100.0
MOST_SKIPPED = 3  # meshes in a row that are no teeth, or belong to the other jaw
THIRD_MOLAR_COST, ABSENT_END_COST, MILK_COST = 1.0, 1.0, 6.0
OPEN_GAP_COST, CLOSED_PREMOLAR_GAP_COST, CLOSED_GAP_COST = 2.5, 3.5, 6.0
CONTACT_SPREAD_MM, GAP_SPREAD_MM = 1.1, 1.8
WORN_MM, WORN_TRUST, WORN_COST = 0.18, 0.25, 18.0  # past this misfit, shapes count so much, about such a cost
SECOND_ARCH_COST = 20.0  # flat crowns hardly show which way they point, so one arch may pass for two
PATIENT_SIZES, PATIENT_SPREAD = np.arange(0.92, 1.13, 0.04), 0.06
OUTLINE_SPREAD = 0.13  # of the logarithm of a worn crown's width and depth
ENAMEL_GAPS_MM, ENAMEL_COST = (
    (0.9, 4.0),
    1.5,
)  # the gaps that dentin cores leave, and the price of taking a tooth for one


@dataclass
class Numbering:
    cost: float
    numbers: dict[str, int] = field(default_factory=dict)  # without the meshes that found no place
    distances_mm: dict[str, float] = field(default_factory=dict)  # from the mean crown of that number
    unsure: list[int] = field(default_factory=list)  # teeth for which another number is nearly as good
    jaw_margin: float = np.inf  # how much worse it would be with upper and lower exchanged
    spacing_cost: float = 0.0  # the median between neighbours: low where the meshes stand as those teeth do

    @property
    def misfit_mm(self) -> float:
        return float(np.median(list(self.distances_mm.values()) or [np.inf]))


def number_by_geometry(
    samples: Mapping[str, np.ndarray], pins: Mapping[str, int], jaw: Arch | None, odds: float = np.inf
) -> Numbering:
    """Needs `arches.FEWEST_TEETH` meshes, in millimetres. `pins` are numbers that are known already.

    A single arch is taken for `jaw`, unless the other jaw costs less by more than `odds`.
    """
    tried: list[tuple[Numbering, _Rows]] = []
    for layout in layouts(list(samples.values())):
        rows = _rows(samples, layout, pins)
        tried.append((result := _numbered(rows, len(samples), jaw, odds), rows))
        is_adult = len(result.numbers) == len(samples) and not any(map(fdi.is_milk, result.numbers.values()))
        is_plain = is_adult and result.misfit_mm < PLAIN_MM
        if not is_plain and (grown := _with_enamel(samples, layout)) is not None:
            rows = _rows(grown, layout, pins)
            tried.append((as_cores := _numbered(rows, len(samples), jaw, odds), rows))
            as_cores.cost += ENAMEL_COST * len(samples)
            result = min(result, as_cores, key=lambda each: each.cost)
        distances = list(result.distances_mm.values())
        if len(distances) == len(samples) and np.quantile(distances, 0.85) < TOOTHLIKE_MM:
            break
    best = min((result for result, _ in tried), key=lambda result: result.cost)
    if best.misfit_mm < WORN_MM:
        return best
    results = []
    for _, rows in tried:
        worn = [{arch: row.worn() for arch, row in each.items()} for each in rows]
        results.append(_numbered(worn, len(samples), jaw, 2 * odds))
        results[-1].cost += SECOND_ARCH_COST * (len(rows) > 1 and len(samples) <= MOST_IN_AN_ARCH)
    return min(results, key=lambda result: result.cost)


def _rows(samples: Mapping[str, np.ndarray], layout: Layout, pins: Mapping[str, int]) -> "_Rows":
    """Each arch of the layout, as the upper one and as the lower."""
    names = list(samples)
    return [
        {arch: Row.of({names[i]: samples[names[i]] for i in members}, curve, arch, pins) for arch in fdi.ARCHES}
        for members, curve in layout
    ]


def _with_enamel(samples: Mapping[str, np.ndarray], layout: Layout) -> dict[str, np.ndarray] | None:
    """The meshes widened until they touch, if there are gaps all along the arch."""
    names, grown = list(samples), dict(samples)
    gaps_mm = []
    for members, curve in layout:
        row = sorted((names[i] for i in members), key=lambda name: curve.polar(samples[name].mean(0))[0])
        centres = np.array([_crown(samples[name], curve.biteward).mean(0) for name in row])
        axes = curve.tooth_axes(centres)
        outlines = np.array([_outline(samples[name], own) for name, own in zip(row, axes, strict=True)])
        apart = np.linalg.norm(np.diff(centres @ curve.axes[:, :2], axis=0), axis=1)
        gaps_mm.append(gap := np.median(apart - (outlines[1:, 0] + outlines[:-1, 0]) / 2))
        for name, centre, own, outline in zip(row, centres, axes, outlines, strict=True):
            grown[name] = centre + (samples[name] - centre) @ own * (*(1 + gap / outline), 1) @ own.T
    return grown if all(ENAMEL_GAPS_MM[0] < gap < ENAMEL_GAPS_MM[1] for gap in gaps_mm) else None


def _numbered(rows: "_Rows", count: int, jaw: Arch | None, odds: float) -> Numbering:
    choices = [_shared_out([row[arch] for row, arch in zip(rows, fdi.ARCHES[::way], strict=False)]) for way in (1, -1)]
    in_both = sum(len(row["upper"].names) for row in rows) - count  # each is rightly passed over in one arch
    costs = [sum(row.cheapest()[0] for row in choice) - NO_TOOTH_COST * in_both for choice in choices]
    told = fdi.ARCHES.index(jaw) if jaw and len(rows) == 1 else None
    choice = told if told is not None and costs[told] - costs[1 - told] < odds else int(np.argmin(costs))
    result = Numbering(costs[choice], jaw_margin=np.inf if choice == told else abs(costs[0] - costs[1]))
    spacings = []
    for row in choices[choice]:
        least, chosen = row.cheapest()
        for index in set(range(len(row.names))) - set(chosen):  # they are the other arch's
            row = row.banning(index, slice(None))
        for index, state in chosen.items():
            result.numbers[row.names[index]] = row.teeth[state]
            result.distances_mm[row.names[index]] = float(row.distances_mm[index, state])
            if row.banning(index, state).cheapest()[0] < least + DOUBT:
                result.unsure.append(row.teeth[state])
        spacings += [row.steps[pair][chosen[pair[0]], chosen[pair[1]]] for pair in itertools.pairwise(sorted(chosen))]
    result.spacing_cost = float(np.median(spacings or [np.inf]))
    return result


def _shared_out(rows: list["Row"]) -> list["Row"]:
    """A mesh that both arches would take goes to the one that would miss it more."""
    while len(rows) == 2:
        solved = [row.cheapest() for row in rows]
        first, second = ({row.names[index] for index in chosen} for row, (_, chosen) in zip(rows, solved, strict=True))
        offers = [[row.banning(row.names.index(name), slice(None)) for row in rows] for name in sorted(first & second)]
        if not offers:
            break
        losses = np.array([[row.cheapest()[0] for row in offer] for offer in offers]) - [least for least, _ in solved]
        clearest = int(abs(losses[:, 0] - losses[:, 1]).argmax())
        loser = int(losses[clearest].argmin())
        rows[loser] = offers[clearest][loser]
    return rows


@dataclass(frozen=True)
class Row:
    """The N meshes of one arch, from the patient's right to their left, and the S numbers that they can have."""

    names: list[str]
    teeth: list[int]
    costs: np.ndarray  # (N, S)
    distances_mm: np.ndarray  # (N, S)
    places: np.ndarray  # (N, 2) in the arch's plane, in millimetres of a patient of the mean size
    if_worn: tuple[np.ndarray, np.ndarray]  # the costs and the places, where the shapes say little

    @classmethod
    def of(
        cls,
        samples: Mapping[str, np.ndarray],
        curve: Curve,
        arch: Arch,
        pins: Mapping[str, int],
        known: Mapping[str, ShapeScores] | None = None,
    ) -> "Row":
        """`known` has each mesh's scores `against_all`, if they were worked out before."""
        crowns = {name: _crown(points, curve.biteward).mean(0) for name, points in samples.items()}
        # Seen from the bite, the upper arch runs clockwise from right to left, and the lower anticlockwise.
        names = sorted(samples, key=lambda name: curve.polar(crowns[name])[0], reverse=arch == "upper")
        centres, clouds = np.array([crowns[name] for name in names]), [samples[name] for name in names]
        teeth, axes = fdi.along_arch(fdi.PERMANENT + fdi.MILK, arch), curve.tooth_axes(centres)
        if known:
            scores = ShapeScores(*np.array([list(vars(known[name]).values()) for name in names]).swapaxes(0, 1))
        else:
            scores = against_all(clouds, axes, teeth)
        costs = np.array([scores.cost, _worn_costs(scores, clouds, axes, teeth)])
        costs += [THIRD_MOLAR_COST * (fdi.position(tooth) == 8) for tooth in teeth]
        costs += curve.straying(np.array([points.mean(0) for points in clouds]))[:, None]
        size = float(np.exp(np.median(scores.log_size[np.arange(len(names)), costs[0].argmin(1)])))
        for index, name in enumerate(names):
            if name in pins:
                costs[:, index] = np.where(np.equal(teeth, pins[name]), PINNED_COST, np.inf)
        flat = centres @ curve.axes[:, :2]
        return cls(names, teeth, costs[0], scores.distance_mm, flat / size, (costs[1], flat))

    @cached_property
    def steps(self) -> dict[tuple[int, int], np.ndarray]:
        """For two meshes in a row, the cost (S, S) of each two numbers."""
        arch = fdi.arch_of(self.teeth[0])
        return {
            (before, index): _step_costs(arch, float(np.linalg.norm(self.places[index] - self.places[before])))
            for index in range(len(self.names))
            for before in range(max(index - 1 - MOST_SKIPPED, 0), index)
        }

    def worn(self) -> "Row":
        """The patient's size then comes from the spacing too."""
        costs, places = self.if_worn
        prices = surprise(np.log(PATIENT_SIZES) / PATIENT_SPREAD) / len(costs)
        rows = (
            replace(self, costs=costs + price, places=places / size)
            for size, price in zip(PATIENT_SIZES, prices, strict=True)
        )
        return min(rows, key=lambda row: row.cheapest()[0])

    def banning(self, index: int, states: int | slice) -> "Row":
        costs = self.costs.copy()
        costs[index, states] = np.inf
        banned = replace(self, costs=costs)
        vars(banned)["steps"] = self.steps
        return banned

    def cheapest(self) -> tuple[float, dict[int, int]]:
        """The least total, and the state of each mesh that is not passed over."""
        costs, slots = self.costs, np.array([slot(tooth) for tooth in self.teeth])
        milk = MILK_COST * np.array([fdi.is_milk(tooth) for tooth in self.teeth])
        order = np.arange(len(costs))[:, None]
        total = costs + NO_TOOTH_COST * order + ABSENT_END_COST * (slots - 1).clip(0, 3) + milk
        came_from = np.full((*costs.shape, 2), -1)
        for (before, index), step in self.steps.items():
            ways = total[before, :, None] + step + costs[index] + NO_TOOTH_COST * (index - before - 1)
            better = ways.min(0) < total[index]
            total[index, better] = ways.min(0)[better]
            came_from[index, better, 0], came_from[index, better, 1] = before, ways.argmin(0)[better]
        total += NO_TOOTH_COST * order[::-1] + ABSENT_END_COST * (14 - slots).clip(0, 3)
        if not np.isfinite(total).any():
            return NO_TOOTH_COST * len(costs), {}
        chosen = {}
        index, state = divmod(int(total.argmin()), len(slots))
        while index >= 0:
            chosen[index] = state
            index, state = came_from[index, state].tolist()
        return float(total.min()), chosen


_Rows = list[dict[Arch, Row]]


def _crown(points: np.ndarray, biteward: np.ndarray) -> np.ndarray:
    height = points @ biteward
    return points[height > height.max() - TOP_MM]


def _outline(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The crown's width along the arch, and its depth across it."""
    return np.ptp(_crown(points, axes[:, 2]) @ axes[:, :2], axis=0).clip(min=1)


def _worn_costs(scores: ShapeScores, samples: list[np.ndarray], axes: np.ndarray, teeth: list[int]) -> np.ndarray:
    """(N, S). Wear takes the cusps and the edges, and leaves the outline."""
    usual = np.array([np.ptp(mean_crown(tooth).points[:, :2], axis=0) for tooth in teeth])
    outlines = np.array([_outline(points, own) for points, own in zip(samples, axes, strict=True)])
    off = np.log(outlines[:, None] / (0.93 * usual))
    return WORN_COST + WORN_TRUST * (scores.cost - WORN_COST) + surprise(off / OUTLINE_SPREAD).sum(-1)


def against_all(
    samples: list[np.ndarray], axes: np.ndarray, teeth: list[int], turned: Collection[int] = fdi.PERMANENT
) -> ShapeScores:
    """The scores (N, S) of each mesh to each tooth. Where none fits well, those in `turned` are tried turned too."""
    fitted = [tooth for tooth in teeth if tooth in fdi.PERMANENT and fdi.position(tooth) < 8]
    # Third molars and milk teeth borrow a permanent tooth's shape, so they borrow its fit.
    lender = [next(i for i, other in enumerate(fitted) if _same_shape(tooth, other)) for tooth in teeth]
    sizes = np.log([template_of(tooth)[1][2] for tooth in teeth])
    rows = []
    for points, own_axes in zip(samples, axes, strict=True):
        found = _best_of(points, fitted, own_axes[None])
        if found.distance_mm.min() > WELL_FITTED_MM and (again := np.flatnonzero(np.isin(fitted, list(turned)))).size:
            twisted = _best_of(points, [fitted[it] for it in again], own_axes @ twists(np.array([-40, 40, -80, 80])))
            better = twisted.cost < found.cost[again]
            for own, other in zip(vars(found).values(), vars(twisted).values(), strict=True):
                own[again[better]] = other[better]
        rows.append((found.distance_mm[lender], found.log_size[lender] - sizes, found.lean[lender]))
    return ShapeScores(*np.array(rows).swapaxes(0, 1))


def _same_shape(tooth: int, other: int) -> bool:
    return template_number(tooth) == template_number(other) and fdi.is_left(tooth) == fdi.is_left(other)


def _best_of(points: np.ndarray, teeth: list[int], starts: np.ndarray) -> ShapeScores:
    found = compare([points] * (len(teeth) * len(starts)), teeth * len(starts), np.repeat(starts, len(teeth), axis=0))
    return found[found.cost.reshape(len(starts), -1).argmin(0) * len(teeth) + np.arange(len(teeth))]


def _step_costs(arch: Arch, distance_mm: float) -> np.ndarray:
    """The cost (S, S) of two numbers for neighbouring meshes that are this far apart."""
    touching, with_gap, open_cost, closed_cost = _step_tables(arch)
    closing = (touching - distance_mm).clip(min=0) + (distance_mm - with_gap).clip(min=0)
    closed = closed_cost + surprise(closing / CONTACT_SPREAD_MM)
    spread = np.where(with_gap == touching, CONTACT_SPREAD_MM, GAP_SPREAD_MM)
    return np.minimum(closed, open_cost + surprise((distance_mm - with_gap) / spread))


@cache
def _step_tables(arch: Arch) -> tuple[np.ndarray, ...]:
    """For each two teeth: their distance when touching, and with the places between them open; the cost of each."""
    teeth = fdi.along_arch(fdi.PERMANENT + fdi.MILK, arch)
    slots, milk = np.array([slot(tooth) for tooth in teeth]), np.array([fdi.is_milk(tooth) for tooth in teeth])
    widths = np.array([0.97 * np.ptp(mean_crown(tooth).points[:, 0]) for tooth in teeth])
    places = np.array([mean_crown(tooth).place[:3, 3] for tooth in teeth])
    missing = slots - slots[:, None] - 1
    touching = (widths + widths[:, None]) / 2
    with_gap = np.where(missing > 0, np.linalg.norm(places - places[:, None], axis=-1), touching)
    closing = np.where(np.isin(np.arange(16), (3, 4, 11, 12)), CLOSED_PREMOLAR_GAP_COST, CLOSED_GAP_COST)
    closed = (np.cumsum(closing) - closing)[slots] - np.cumsum(closing)[slots, None]
    either = np.where(missing < 0, np.inf, MILK_COST * (milk & ~milk[:, None]))
    return touching, with_gap, either + OPEN_GAP_COST * np.sqrt(missing.clip(min=0)), either + closed
