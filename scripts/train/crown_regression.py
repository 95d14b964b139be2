"""Learn the maps that find a tooth's frame from its crown: python -m scripts.train.crown_regression SHAPE_MODEL.npz

Half the crowns are samples of the shape model, and half are generated. It takes about three minutes on two cores.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from cuspid.anatomy.fitting import Fit
from cuspid.anatomy.mean_crowns import mean_crown, template_of
from cuspid.crowns import crown_model
from cuspid.geometry.compiled import small_matrices
from cuspid.geometry.sampling import Cloud, facets, pooled
from cuspid.learning.model_files import ModelFile
from cuspid.simulation.damage import cut_open, noisy, rooted, rooted_at_rim, scalloped
from cuspid.teeth.crown_regression import FILE, KIND, features_of, settled
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

KINDS = (*range(11, 18), *range(41, 48))


STEADY_CROWNS, ACCURATE_CROWNS = 1000, 4000  # of each kind
GUESS_SPREAD = np.repeat([0.3, np.radians(4), 0.04], 3)  # shift, turn and log size
# Beside being right, a step must be the same for each other form of the crown. These weigh that against the error.
OTHER_FORMS = {cut_open: 1.0, rooted: 4.0, rooted_at_rim: 4.0}
SHAPE_MODEL_WEIGHT = 0.4  # on the accurate map's error: the poses of those samples are the less certain
STEADY_NOISE_MM, ACCURATE_NOISE_MM = 0.01, 0.0025  # taken to lie on every patch's relief


def crowns_of(
    kind: int, shape_model: str, count: int, random: np.random.Generator
) -> Iterator[tuple[list[Mesh], np.ndarray]]:
    """Crowns in their frames, whole and then in OTHER_FORMS, each with the factors (3,) by which it was stretched."""
    with np.load(shape_model) as data:
        index = data["fdi"].tolist().index(kind)
        modes = data["modes"][index] * np.sqrt(data["variance"][index])[:, None, None] @ mean_crown(kind).place[:3, :3]
    generator, faces = crown_model(kind, coarse=True), template_of(kind)[0].faces.astype(np.int32)
    for number in range(count):
        if number % 2:
            crown = Mesh(mean_crown(kind).points + np.tensordot(random.normal(size=len(modes)), modes, 1), faces)
            crown = scalloped(crown, random) if number % 4 == 1 else crown
        else:
            crown = Mesh(generator.decode(random.normal(size=(1, 16)))[0].astype(float), generator.faces)
        stretch = np.exp(random.normal(0, 0.08) + random.normal(0, 0.025, 3))
        crown = noisy(crown, random) if random.random() < 0.7 else crown
        crown = Mesh(crown.vertices * stretch, crown.faces)
        yield [crown, *(change(crown, random) for change in OTHER_FORMS)], stretch


def steady_map(kind: int, shape_model: str, random: np.random.Generator) -> np.ndarray:
    """Learned on random wrong frames."""
    features, steps = [], []
    for forms, stretch in crowns_of(kind, shape_model, STEADY_CROWNS, random):
        clouds = list(map(pooled, forms))
        for spread in (0.5, 1.5):
            guess = Fit(np.eye(4), stretch, np.zeros(0)).stepped(random.normal(0, spread * GUESS_SPREAD))
            features.append(features_at(kind, clouds, guess))
            steps.append([*step_home(guess), *np.log(stretch / guess.scale)])
    return least_squares(np.array(features), np.array(steps), np.full(len(steps), 0.7), STEADY_NOISE_MM)


def accurate_map(kind: int, shape_model: str, steady: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Learned on the frames at which the steady map comes to rest."""
    features, steps = [], []
    for forms, _ in crowns_of(kind, shape_model, ACCURATE_CROWNS, random):
        guess = rigid.from_vector(random.normal(0, GUESS_SPREAD[:6] / 2))
        rest = settled([kind], [pooled(forms[0])], guess[None], steady[None])[0]
        rest = rest.stepped(random.normal(0, GUESS_SPREAD / 4))  # or a slightly other rest reads as a shape
        features.append(features_at(kind, list(map(facets, forms)), rest))
        steps.append([*step_home(rest), 0, 0, 0])
    weights = np.resize([1, SHAPE_MODEL_WEIGHT], len(steps))
    return least_squares(np.array(features), np.array(steps), weights, ACCURATE_NOISE_MM)


def features_at(kind: int, clouds: list[Cloud], fit: Fit) -> np.ndarray:
    each = Fit(*(np.repeat(own[None], len(clouds), 0) for own in (fit.pose, fit.scale, fit.code)))
    return features_of([kind] * len(clouds), clouds, each)[0]


def step_home(fit: Fit) -> np.ndarray:
    """The shift, in the template's space, and the turn (6,) that lead to the true frame."""
    return rigid.between(fit.pose, np.eye(4)) / np.append(fit.scale, np.ones(3))


def least_squares(features: np.ndarray, steps: np.ndarray, weights: np.ndarray, noise_mm: float) -> np.ndarray:
    """The map (F, 9) from features (N, forms, F) to steps (N, 9), whose errors count by `weights` (N,)."""
    whole = features[:, 0]
    changes = np.vstack((features[:, 1:] - whole[:, None]) * np.array(list(OTHER_FORMS.values()))[:, None])
    whole, steps = whole * weights[:, None], steps * weights[:, None]
    noise = noise_mm**2 * len(whole) * np.eye(whole.shape[1])
    return np.linalg.solve(whole.T @ whole + changes.T @ changes + noise, whole.T @ steps)


def maps_of(kind: int, shape_model: str) -> np.ndarray:
    with small_matrices():
        random = np.random.default_rng(kind)
        steady = steady_map(kind, shape_model, random)
        return np.array([steady, accurate_map(kind, shape_model, steady, random)], np.float32)


def main(shape_model: str) -> None:
    with ProcessPoolExecutor() as pool:
        maps = pool.map(partial(maps_of, shape_model=shape_model), KINDS)
    card = {"data": "samples of Yizhou Chen's shape model, and generated crowns"}
    ModelFile(KIND, dict(zip(map(str, KINDS), maps, strict=True)), card).save(FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
