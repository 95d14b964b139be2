"""How well a numbering suits the meshes: each one's shape in the posture that its number implies, and its place."""

from collections.abc import Mapping

import numpy as np

from cuspid.anatomy.jaw import usual_postures
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid_shared import fdi, rigid
from cuspid_shared.fdi import slot

from .shape_scores import ShapeScores, compare, surprise

PLACE_SPREAD_MM = 3.0
# What is rare: a second jaw with few teeth, a tooth skipped between two others, a third molar, a milk tooth.
JAW_COST, GAP_COST, RARE_TOOTH_COST = 4.0, 1.0, 2.0
Samples = Mapping[int, np.ndarray]


def cost(samples: Samples) -> float:
    """Comparable between numberings of the same meshes."""
    total = 0.0
    for jaw in by_jaw(samples):
        places, centres = places_and_centres(jaw)
        astray = np.linalg.norm(rigid.move(rigid.fit(places, centres), places) - centres, axis=1)
        gaps = np.diff([slot(tooth) for tooth in jaw]) - 1
        rare = sum(fdi.position(tooth) == 8 for tooth in jaw) + any(map(fdi.is_milk, jaw))
        total += scores_in_arch(jaw)[0].cost.sum() + surprise(astray / PLACE_SPREAD_MM).sum()
        total += JAW_COST + GAP_COST * gaps.clip(0, 2).sum() + RARE_TOOTH_COST * rare
    return float(total)


def scores_in_arch(jaw: Samples, every: int = 1) -> tuple[ShapeScores, np.ndarray]:
    """The scores of one jaw's teeth, or of every n-th, and the axes (T, 3, 3) that the arch gives each."""
    teeth = list(jaw)[::every]
    starts = usual_postures({tooth: points.mean(0) for tooth, points in jaw.items()})[:, ::every]
    found = compare([jaw[tooth] for tooth in teeth] * len(starts), teeth * len(starts), starts.reshape(-1, 3, 3))
    best = int(found.cost.reshape(len(starts), -1).sum(1).argmin())
    return found[best * len(teeth) : (best + 1) * len(teeth)], starts[best]


def by_jaw(samples: Samples) -> list[dict[int, np.ndarray]]:
    """Each jaw's teeth, in their order along the arch."""
    jaws = (fdi.along_arch(samples, arch) for arch in fdi.ARCHES)
    return [{tooth: samples[tooth] for tooth in teeth} for teeth in jaws if teeth]


def places_and_centres(jaw: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Where the teeth stand in the mean arch, and where the meshes are: both (T, 3)."""
    return np.array([mean_crown(t).place[:3, 3] for t in jaw]), np.array([points.mean(0) for points in jaw.values()])
