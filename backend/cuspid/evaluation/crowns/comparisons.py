"""The paper's comparisons: the method without synchronization, without β, and as a point auto-encoder.

Each is trained afresh on the same crowns for the same steps, and judged on held-out ones by measures that need no
correspondence: distances to the real crown's surface, and chamfer distances between 256 points.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from cuspid.crowns.model import network
from cuspid.crowns.model.crown_model import crown_model
from cuspid.crowns.model.library import ModelPath
from cuspid.crowns.model.network import LATENTS
from cuspid.crowns.model.reference_mesh import ReferenceMesh
from cuspid.crowns.model.spectrum import BANDS, harmonics
from cuspid.crowns.training.dataset import Example, by_kind, split
from cuspid.crowns.training.vae import BETA, trained_weights
from cuspid.geometry.queries import distances_mm
from cuspid.learning.blocks import CROWN_MM, chamfer_loss, perceptron
from cuspid.learning.device import Device
from cuspid.learning.loop import Schedule, train
from cuspid.teeth.encoders.inputs import farthest_points
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import Progress, part_of, silent

from .measures import coverage, table

FEWEST = 10  # crowns of a kind
HELD_OUT = 0.2
SAMPLES = 120
POINT_BATCH = 16


class Outcome(NamedTuple):
    """Points on the reconstructions of the held-out crowns (T, N, 3), and on random crowns (SAMPLES, N, 3)."""

    reconstructed: np.ndarray
    drawn: np.ndarray


def comparison_table(
    examples: list[Example], steps: int, model: ModelPath = None, seed: int = 0, progress: Progress = silent
) -> str:
    kinds = {kind: own for kind, own in by_kind(examples).items() if len(own) >= FEWEST}
    if not kinds:
        raise BadInput(f"The comparisons need {FEWEST} crowns of one tooth, counting both sides. Add more crowns.")
    scores: dict[str, list[tuple[float, ...]]] = {}
    for index, (kind, own) in enumerate(kinds.items()):
        learned, tested = split(own, HELD_OUT)
        methods = _methods(learned, tested, crown_model(kind, model, coarse=True).generator.template, steps, seed)
        step = part_of(progress, index / len(kinds), (index + 1) / len(kinds))
        for done, (name, method) in enumerate(methods.items()):
            step(done / len(methods), f"Tooth {kind}: {name}")
            scores.setdefault(name, []).append(_judged(method(), tested))
    heads = "method", "reconstruction to crown mm", "chamfer mm²", "MMD, chamfer mm²", "coverage"
    return table(heads, [(name, *np.mean(own, axis=0)) for name, own in scores.items()])


def _methods(
    learned: list[Example], tested: list[Example], template: ReferenceMesh, steps: int, seed: int
) -> dict[str, Callable[[], Outcome]]:
    examples, count = learned + tested, len(learned)
    draws = np.random.default_rng(seed).standard_normal((SAMPLES, LATENTS))
    spread = np.linalg.norm(template.mesh.vertices - _points(template.mesh)[:, None], axis=2).argmin(1)
    synchronized = np.array([example.spectrum for example in examples])

    def spectral(spectra: np.ndarray, beta: float, rest: np.ndarray) -> Outcome:
        weights = trained_weights(spectra[:count], steps, beta=beta, seed=seed)
        latents = network.posterior(weights, spectra[count:])[0], draws
        return Outcome(*((rest + template.basis @ network.spectra_of(weights, own))[:, spread] for own in latents))

    def own_spectra() -> np.ndarray:
        return np.array([harmonics(example.surface).spectrum(example.surface.vertices) for example in examples])

    return {
        "ToothForge": lambda: spectral(synchronized, BETA, template.mesh.vertices),
        "no synchronization": lambda: spectral(own_spectra(), BETA, np.zeros(3)),
        "no β": lambda: spectral(synchronized, 0, template.mesh.vertices),
        "point auto-encoder": lambda: _by_points(examples, count, draws, Schedule(steps, seed=seed)),
    }


class PointAutoEncoder(torch.nn.Module):
    """A PointNet and a perceptron with 16 latents, on as many points as a spectrum has coefficients."""

    def __init__(self, clouds: torch.Tensor) -> None:
        super().__init__()
        self.clouds, self.rest = clouds, torch.nn.Parameter(clouds[0].clone())
        self.local, self.whole = perceptron(3, 32, 96), perceptron(96, 128, LATENTS)
        self.offsets = perceptron(LATENTS, 128, 128, 3 * BANDS)

    def encode(self, clouds: torch.Tensor) -> torch.Tensor:
        return self.whole(self.local(clouds / CROWN_MM).max(1).values)

    def decode(self, codes: torch.Tensor) -> torch.Tensor:
        return self.rest + self.offsets(codes).unflatten(1, (BANDS, 3))

    def forward(self, random: np.random.Generator, share: float) -> dict[str, torch.Tensor]:
        batch = self.clouds[random.integers(len(self.clouds), size=POINT_BATCH)]
        return {"loss": chamfer_loss(self.decode(self.encode(batch)), batch)}


def _by_points(examples: list[Example], count: int, draws: np.ndarray, schedule: Schedule) -> Outcome:
    """Having no prior to sample from, it is sampled from a normal distribution fitted to its training codes."""
    clouds = torch.tensor(np.array([_points(example.surface) for example in examples]), device=Device().current)
    torch.manual_seed(schedule.seed)
    coder = PointAutoEncoder(clouds[:count]).to(clouds.device)
    train(coder, schedule)
    with torch.no_grad():
        codes = coder.encode(clouds)
        variances, axes = torch.linalg.eigh(codes[:count].T.cov())
        drawn = codes[:count].mean(0) + codes.new_tensor(draws) * variances.clip(0).sqrt() @ axes.T
        return Outcome(*(coder.decode(own).cpu().numpy() for own in (codes[count:], drawn)))


def _points(surface: Mesh) -> np.ndarray:
    return farthest_points(surface)[:BANDS, :3].astype(np.float32)


def _judged(outcome: Outcome, tested: list[Example]) -> tuple[float, ...]:
    def chamfer(one: np.ndarray, other: np.ndarray) -> float:
        return chamfer_loss(torch.from_numpy(one).float(), torch.from_numpy(other).float()).item()

    real, sizes = [_points(example.surface) for example in tested], np.array([example.size for example in tested])
    off = [distances_mm(made, own.surface).mean() for made, own in zip(outcome.reconstructed, tested, strict=True)]
    errors = list(map(chamfer, outcome.reconstructed, real))
    apart = np.array([[chamfer(drawn, own) for drawn in outcome.drawn] for own in real])
    return np.mean(sizes * off), np.mean(sizes**2 * errors), np.mean(sizes**2 * apart.min(1)), coverage(apart)
