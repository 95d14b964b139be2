"""The paper's measures of a crown model, in its units and in millimetres."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import igl
import numpy as np
from scipy.spatial.distance import cdist

from cuspid.crowns.model import network
from cuspid.crowns.model.crown_model import crown_model, plausible
from cuspid.crowns.model.library import ModelPath
from cuspid.crowns.model.network import LATENTS
from cuspid.crowns.training.dataset import Example, by_kind
from cuspid.geometry.queries import distances_mm
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh

SAMPLES = 1000
PAPER_SPAN = 2.0  # the paper scales each crown until its longest side is this
CLASSES = {1: "incisors", 2: "incisors", 3: "canines", 4: "premolars", 5: "premolars"}


class Measures(NamedTuple):
    """Of one crown, encoded and decoded in one pass. MSE and MMD are per coordinate; the spectral MSE is a sum."""

    spectral_mse: float
    spatial_mse: float
    mmd: float
    spectral_mse_mm4: float
    spatial_mse_mm2: float
    mmd_mm2: float
    distance_mm: float
    synchronization_mm: float
    covered: float
    time_ms: float


HEADS = (
    *("spectral MSE", "spatial MSE", "MMD", "spectral MSE mm⁴", "spatial MSE mm²", "MMD mm²"),
    *("surface distance mm", "synchronization mm", "coverage", "ms a crown"),
)


def evaluation_table(examples: list[Example], model: ModelPath = None, seed: int = 0) -> str:
    classes: dict[str, list[Measures]] = {}
    for kind, own in by_kind(examples).items():
        classes.setdefault(CLASSES.get(fdi.position(kind), "molars"), []).extend(measures(own, model, seed))
    rows = [(name, len(own), *np.mean(own, axis=0)) for name, own in classes.items()]
    return table(("class", "crowns", *HEADS), rows)


def measures(examples: list[Example], model: ModelPath = None, seed: int = 0) -> list[Measures]:
    """For crowns of one kind."""
    crowns = crown_model(examples[0].kind, model)
    template, weights = crowns.generator.template, crowns.generator.weights
    spectra = np.array([example.spectrum for example in examples])
    decoded = network.spectra_of(weights, network.posterior(weights, spectra)[0])
    draws = np.random.default_rng(seed).standard_normal((SAMPLES, LATENTS))
    drawn = network.spectra_of(weights, network.latents_of(weights, plausible(draws, crowns.generator.limits, 0)[0]))
    # The basis is orthonormal, so distances between spectra are mean squared distances between surfaces.
    apart = cdist(spectra.reshape(len(spectra), -1), drawn.reshape(SAMPLES, -1), "sqeuclidean") / 3
    covered = coverage(apart)
    started = time.perf_counter()
    for count in range(100):
        crowns.sample(1, count)
    time_ms = 10 * (time.perf_counter() - started)

    found = []
    for index, example in enumerate(examples):
        truth, made = template.vertices(np.stack([spectra[index], decoded[index]])).astype(float)
        area = igl.doublearea(truth, template.mesh.faces.astype(np.int64)).sum() / 2
        spectral = area * np.sum((decoded[index] - spectra[index]) ** 2)
        errors = np.array([spectral, np.mean((made - truth) ** 2), apart[index].min()])
        scales = PAPER_SPAN / np.ptp(truth, axis=0).max(), example.size
        in_paper, in_mm = (errors * scale ** np.array([4, 2, 2]) for scale in scales)
        distance_mm = example.size * distances_mm(truth, Mesh(made, template.mesh.faces)).mean()
        found.append(Measures._make([*in_paper, *in_mm, distance_mm, example.miss_mm, covered, time_ms]))
    return found


def coverage(apart: np.ndarray) -> float:
    """The share of real crowns that are nearest to one of as many samples, from distances (real, samples)."""
    count = min(apart.shape)
    nearest = apart[:count].argmin(0)[: apart.shape[1] // count * count].reshape(-1, count)
    return float(np.mean([len(set(group)) / count for group in nearest]))


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown, padded to be read on a terminal too."""
    cells = [list(heads), *([f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
