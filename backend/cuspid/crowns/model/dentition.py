"""How the teeth of one mouth resemble each other."""

import numpy as np

from cuspid_shared.mesh import Mesh

from .crown_model import crown_model
from .library import TEETH, ModelPath, library, right_twin
from .network import LATENTS


def size_correlation(model: ModelPath = None) -> np.ndarray:
    """(28, 28), in the order of `TEETH`."""
    covariance = library(model).size_covariance
    spread = np.sqrt(np.diag(covariance))
    return covariance / np.outer(spread, spread)


# The data tells how a tooth's size goes with its mirror twin's, about 0.85, but not its shape: that is taken to match.
TWIN_CORRELATION = 0.85


def dentition(seed: int, model: ModelPath = None, *, coarse: bool = False) -> dict[int, Mesh]:
    """28 crowns, each in its own tooth frame, with sizes that go together and twins that nearly mirror each other."""
    random = np.random.default_rng(seed)
    sizes = np.linalg.cholesky(size_correlation(model)) @ random.standard_normal(len(TEETH))
    shared, own = random.standard_normal((2, len(TEETH), LATENTS))
    twins = [TEETH.index(right_twin(tooth)) for tooth in TEETH]
    codes = np.sqrt(TWIN_CORRELATION) * shared[twins] + np.sqrt(1 - TWIN_CORRELATION) * own
    meshes = {}
    for tooth, draw in zip(TEETH, np.column_stack([codes, sizes]), strict=True):
        crowns = crown_model(tooth, model, coarse=coarse)
        meshes[tooth] = Mesh(crowns.from_draws(draw[None])[0].astype(float), crowns.faces)
    return meshes
