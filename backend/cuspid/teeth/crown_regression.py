"""A tooth's frame from its crown alone, by supervised descent.

The surface's relief over the mean crown is averaged in patches, and a learned linear map turns it into a step in pose
and size. No patch reaches down to the gum, and the maps learned to give the same step with and without a root or
contact walls. A steady map is repeated until the first guess is forgotten; an accurate one then steps once.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cuspid.anatomy.fitting import Fit, shortened_step
from cuspid.anatomy.mean_crowns import Template, template_number, template_of
from cuspid.anatomy.template_fit import divided, facing, nearest_on_template
from cuspid.geometry.compiled import kernel, on_all_cores
from cuspid.geometry.distance import dot, minus, moved, row
from cuspid.geometry.sampling import Cloud, facets
from cuspid.learning.model_files import WEIGHTS, ModelFile
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

FILE, KIND = WEIGHTS / "crown_regression.safetensors", "crown regression"
SETTLING_STEPS = 10
PATCHES, PATCH_MM = 200, 0.45
ABOVE_BASE_MM = 1.5, 2.3  # over the mean crown's base, a point counts from the first height, and fully from the second
REACH_MM = 1.5  # what lies much further from the mean crown is a stray part, or inside the tooth
UNSEEN_MM2 = 0.1  # a patch with much less area than this reads as the mean crown


class Patches(NamedTuple):
    shares: csr_array  # (PATCHES, P) how much each of the template's points belongs to each patch
    base: np.ndarray  # (4,) the plane of the template's base: a point's height over it is base · (x, y, z, 1)


def crown_fits(teeth: Sequence[int], surfaces: Sequence[Mesh], clouds: Sequence[Cloud], guesses: np.ndarray) -> Fit:
    """Frames and sizes, from `guesses` (B, 4, 4) within about 20° of them. The cost is the share that is unseen."""
    steady, accurate = np.array([_shipped()[str(template_number(tooth))] for tooth in teeth]).swapaxes(0, 1)
    fit = settled(teeth, clouds, guesses, steady)

    def last_features(index: int) -> tuple[np.ndarray, np.ndarray]:
        return features_of([teeth[index]], [facets(surfaces[index])], fit[[index]])

    features, seen = map(np.concatenate, zip(*on_all_cores(last_features, range(len(teeth))), strict=True))
    return replace(_stepped(teeth, fit, features, accurate), cost=1 - seen)


def settled(teeth: Sequence[int], clouds: Sequence[Cloud], guesses: np.ndarray, maps: np.ndarray) -> Fit:
    """Where the steps of each tooth's map (B, F, 9) come to rest."""
    fit = Fit(guesses, np.ones((len(teeth), 3)), np.zeros((len(teeth), 0)), np.zeros(len(teeth)))
    for _ in range(SETTLING_STEPS):
        fit = _stepped(teeth, fit, features_of(teeth, clouds, fit)[0], maps)
    return fit


def _stepped(teeth: Sequence[int], fit: Fit, features: np.ndarray, maps: np.ndarray) -> Fit:
    factors = np.array([template_of(tooth)[1] for tooth in teeth])
    # A left tooth is a right one mirrored, which reverses the turns about the other two axes.
    signs = np.sign(factors) * np.sign(factors[:, :1])
    step = shortened_step((features[:, None] @ maps)[:, 0])
    return fit.stepped(step * np.hstack([factors * fit.scale, signs, np.ones_like(signs)]))


def features_of(teeth: Sequence[int], clouds: Sequence[Cloud], fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """What the map reads (B, F): the relief, the log size and a one. Also the share (B,) of patches seen."""
    sums = []
    for tooth, cloud, to_frame, scale in zip(teeth, clouds, rigid.inverse(fit.pose), fit.scale, strict=True):
        (template, factors), patches = template_of(tooth), _patches(template_number(tooth))
        sums.append(patches.shares @ _relief(template, patches.base, cloud, to_frame, factors * scale))
    heights, areas = np.array(sums, float).transpose(2, 0, 1)
    features = np.column_stack([heights / (areas + UNSEEN_MM2), np.log(fit.scale), np.ones(len(teeth))])
    return features, np.mean(areas > UNSEEN_MM2, axis=1)


@cache
def _shipped() -> dict[str, np.ndarray]:
    return dict(ModelFile.load(FILE, KIND).arrays)


@cache
def _patches(number: int) -> Patches:
    template = template_of(number)[0]
    floor = template.points[template.normals[:, 2] < -0.8]
    places = np.column_stack([floor[:, :2], np.ones(len(floor))])
    slope_x, slope_y, height = np.linalg.lstsq(places, floor[:, 2], None)[0]
    base = np.array([-slope_x, -slope_y, 1, -height])
    crown = Cloud(template.points, template.normals, np.ones(len(template.points)))
    centres = crown.only(crown.points @ base[:3] + base[3] > ABOVE_BASE_MM[1]).farthest(PATCHES)
    apart = np.square(centres.points[:, None] - crown.points).sum(-1)
    shares = np.exp(-apart / (2 * PATCH_MM**2)) * (centres.normals @ crown.normals.T).clip(min=0)
    return Patches(csr_array(np.where(shares > 1e-3, shares, 0).astype(np.float32)), base)


@kernel
def _relief(
    template: Template, base: np.ndarray, cloud: Cloud, to_frame: np.ndarray, stretch: np.ndarray
) -> np.ndarray:
    """At each of the template's points (P, 2): the cloud's height over it times its area there, and that area."""
    sums = np.zeros((len(template.points), 2), np.float32)
    low, high = ABOVE_BASE_MM
    for index in range(len(cloud.points)):
        point = divided(moved(to_frame, row(cloud.points, index)), stretch)
        share = min((dot(point, (base[0], base[1], base[2])) + base[3] - low) / (high - low), 1.0)
        if share > 0:
            nearest, normal = nearest_on_template(template, point), row(cloud.normals, index)
            normal = dot(row(to_frame, 0), normal), dot(row(to_frame, 1), normal), dot(row(to_frame, 2), normal)
            own, off = row(template.normals, nearest), minus(point, row(template.points, nearest))
            share *= facing(divided(normal, stretch), own) / (1 + (dot(off, off) / REACH_MM**2) ** 2)
            sums[nearest, 0] += share * cloud.areas[index] * dot(off, own)
            sums[nearest, 1] += share * cloud.areas[index]
    return sums
