"""Numbers that the geometry contradicts."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from cuspid.geometry.rotations import twists
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, Fault, fault
from cuspid_shared.notation import in_words

from ..meshes.names import number_option
from . import placement
from .placement import Samples
from .shape_scores import DECISIVE, DOUBT, TOOTHLIKE_MM, ShapeScores, compare, surprise
from .whole_teeth import not_whole, too_wide

SAME_PLACE_MM = 1.5
DETOUR_MM, DETOUR_BEYOND_USUAL_MM = 5.0, 14.0
FINE_MATCH_MM, CLOSE_MATCH_MM = 0.14, 0.18
EXTRUSION_SPREAD_MM = 2.0


def require_distinct(numbers: Mapping[str, int], samples: Mapping[str, np.ndarray]) -> None:
    """Refuses two meshes with one number, and one mesh under two."""
    centres = {name: samples[name].mean(0) for name in numbers}
    for (name, tooth), (other_name, other) in itertools.combinations(numbers.items(), 2):
        if tooth == other:
            raise BadInput(
                f"{name} and {other_name} are both tooth {tooth}. Remove one, or give it its number with ",
                number_option(other_name),
                " (0 leaves it out).",
                faults=[fault("repeated", [tooth], "two meshes have this number")],
            )
    apart = np.linalg.norm((stack := np.array(list(centres.values())))[:, None] - stack, axis=-1)
    for first, second in np.argwhere(np.triu(apart < SAME_PLACE_MM, 1)):
        name, other_name = list(numbers)[first], list(numbers)[second]
        teeth = numbers[name], numbers[other_name]
        is_copy = np.allclose(np.cov(samples[name].T), np.cov(samples[other_name].T), atol=0.01)
        # Jaws that are each centred on their own put upper and lower teeth in one place.
        if is_copy or fdi.arch_of(teeth[0]) == fdi.arch_of(teeth[1]):
            raise BadInput(
                f"{fdi.listed(teeth).capitalize()} {'are the same mesh' if is_copy else 'lie in the same place'} "
                f"({name} and {other_name}). Export each tooth where it stands in the jaw, or remove the copy."
            )


def contradictions(samples: Samples) -> Iterator[Fault]:
    """At most one kind for each jaw, since the first explains the rest."""
    for jaw in placement.by_jaw(samples):
        if len(jaw) < 3:
            continue
        scores, axes = placement.scores_in_arch(jaw)
        if misplaced := _out_of_order(jaw, axes):
            verb = "stand" if len(misplaced) > 1 else "stands"
            yield fault(
                "misnumbered", misplaced, f"{fdi.listed(misplaced).capitalize()} {verb} out of order along the arch"
            )
        elif whole := _whole_jaw_otherwise(jaw, scores):
            yield whole
        else:
            yield from (
                list(not_whole(jaw, axes, scores.distance_mm))
                or list(_other_kinds(jaw, scores, axes))
                or too_wide(jaw, axes)
            )


def _out_of_order(jaw: Samples, axes: np.ndarray) -> list[int]:
    """Teeth for which the line through the arch makes a detour. A canine may truly change places with a neighbour."""
    places, centres = placement.places_and_centres(jaw)
    detour = _detours(centres)
    astray = (detour > DETOUR_MM) & (detour - _detours(places) > DETOUR_BEYOND_USUAL_MM)
    teeth = list(jaw)
    for index in range(len(teeth) - 1):
        pair = teeth[index : index + 2]
        if astray[index : index + 2].any() and 3 in map(fdi.position, pair):
            # Each mesh stands where the other belongs, so it is tried in the other's posture.
            costs = compare([jaw[t] for t in pair] * 2, pair + pair[::-1], axes[[index + 1, index] * 2]).cost
            along = (centres[index + 1] - centres[index]) @ axes[index, :, 0] * (-1 if fdi.is_lower(pair[0]) else 1)
            if -12 < along < 0 and costs[:2].sum() + DOUBT < costs[2:].sum():
                astray[index : index + 2] = False
    return [tooth for tooth, is_astray in zip(teeth, astray, strict=True) if is_astray]


def _detours(points: np.ndarray) -> np.ndarray:
    """For each point of a path, how much shorter the path gets if that point is visited at its best turn."""
    apart = np.pad(np.linalg.norm(points[:, None] - points, axis=-1), (0, 1))  # a last, free point joins the two ends
    gains = []
    for point in range(len(points)):
        after = np.delete(np.arange(len(apart)), point)
        before = np.roll(after, 1)
        added = apart[before, point] + apart[point, after] - apart[before, after]
        gains.append(added[point] - np.delete(added, point).min())
    return np.array(gains)


def _whole_jaw_otherwise(jaw: Samples, scores: ShapeScores) -> Fault | None:
    """Whether the same teeth suit the other side or the other jaw decisively better."""
    if np.median(scores.distance_mm) < FINE_MATCH_MM:
        return None
    arch = fdi.arch_of(next(iter(jaw)))
    other = "upper" if arch == "lower" else "lower"
    ways = {
        f"Left and right are swapped in the {arch} jaw": fdi.mirrored,
        f"The teeth numbered as the {arch} jaw are {other} teeth": _opposite,
        f"The teeth numbered as the {arch} jaw are {other} teeth, with left and right swapped": _diagonal,
    }
    every = max(len(jaw) // 4, 1)
    trials = {text: placement.scores_in_arch({way(t): jaw[t] for t in jaw}, every)[0] for text, way in ways.items()}
    text, best = min(trials.items(), key=lambda trial: trial[1].cost.sum())
    gains = scores.cost[::every] - best.cost
    if gains.sum() <= DECISIVE + len(gains) or np.median(best.distance_mm) >= TOOTHLIKE_MM:
        return None
    # Worn upper teeth look somewhat like lower ones, but still stand as far apart as upper ones do.
    is_rough = np.median(best.distance_mm) > CLOSE_MATCH_MM
    if is_rough and 1.5 * _uneven_spacing(jaw) < _uneven_spacing({ways[text](t): jaw[t] for t in jaw}):
        return None
    return fault("misnumbered", list(jaw), text)


def _uneven_spacing(jaw: Samples) -> float:
    """How far the distances between neighbours are from those of their numbers, whatever the patient's size."""
    usual, own = (np.linalg.norm(np.diff(it, axis=0), axis=1) for it in placement.places_and_centres(jaw))
    return float(np.std(np.log(own.clip(min=1) / usual)))


def _other_kinds(jaw: Samples, scores: ShapeScores, axes: np.ndarray) -> Iterator[Fault]:
    """Teeth that are clearly of another kind, or clearly point the other way."""
    places, centres = placement.places_and_centres(jaw)
    extrusions = np.einsum("ti,ti->t", centres - rigid.move(rigid.fit(places, centres), places), axes[..., 2])
    for index, (tooth, points) in enumerate(jaw.items()):
        if scores.distance_mm[index] < CLOSE_MATCH_MM or fdi.is_milk(tooth) or fdi.position(tooth) == 8:
            continue
        own_axes = axes[index]
        side = 10 * fdi.quadrant(tooth)
        trials = [(tooth, start) for start in own_axes @ twists(np.arange(0, 360, 45))]
        trials += [(side + position, own_axes) for position in range(1, 8) if _kind(position) != _kind(tooth)]
        trials += [(tooth, own_axes * flip) for flip in ((-1, 1, -1), (1, -1, -1))]
        trials += [(_opposite(tooth), own_axes * (-1, 1, -1))]
        teeth, starts = zip(*trials, strict=True)
        found = compare([points] * len(teeth), teeth, np.array(starts))
        costs = found.cost
        costs[:-1] += 2 * surprise(extrusions[index].clip(min=0) / EXTRUSION_SPREAD_MM)  # it stands in the other jaw
        best = int(costs.argmin())
        if costs[best] + DECISIVE < costs[:8].min() and found.distance_mm[best] < TOOTHLIKE_MM:
            if teeth[best] == tooth:
                yield fault("misnumbered", [tooth], f"Tooth {tooth} stands upside down")
                continue
            article = "a" if fdi.is_lower(teeth[best]) else "an"
            yield fault("misnumbered", [tooth], f"Tooth {tooth} looks like {article} {in_words(teeth[best])}")


def _kind(tooth: int) -> int:
    """Front teeth, premolars or molars."""
    return (fdi.position(tooth) > 3) + (fdi.position(tooth) > 5)


def _opposite(tooth: int) -> int:
    return tooth + 10 * (5 - 2 * fdi.quadrant(tooth))


def _diagonal(tooth: int) -> int:
    return fdi.mirrored(_opposite(tooth))
