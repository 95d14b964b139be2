"""Training the β-VAE of one kind of tooth on synchronized spectra."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cuspid.learning.device import Device
from cuspid.learning.loop import Schedule, train
from cuspid_shared.progress import Progress, silent

from ..model import network
from ..model.network import DIRECTIONS, LATENTS

BETA, CYCLES = 0.05, 4
BATCH = 64
ERROR_UNIT = 0.01  # of the data's variance: against this, the largest β still leaves all 16 latents in use
LEARNING_RATE = 1e-3
LEAST_VARIANCE = 4e-4  # of the data's, along any direction: a few crowns leave most directions with none
LEAST_SPREAD_MM = 1e-4


def cyclical_beta(share: float, peak: float) -> float:
    """Rises from zero over the first half of each cycle, and then holds."""
    return peak * min(1.0, 2 * (share * CYCLES % 1))


class Objective(torch.nn.Module):
    """The paper's equation 7 on batches of `spectra` (N, k, 3)."""

    def __init__(self, spectra: np.ndarray, beta: float, seed: int, device: torch.device) -> None:
        super().__init__()
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=device)
        self.beta, self.unit = beta, ERROR_UNIT * float(spectra.var(0).sum()) + LEAST_SPREAD_MM**2
        statistics = _statistics(spectra)
        self.spectra = tensor(spectra)
        self.fixed = {name: tensor(array) for name, array in statistics.items()}
        start = _start(statistics["spread"], BETA * self.unit / 2, np.random.default_rng(seed))
        self.learned = torch.nn.ParameterDict({name: tensor(array) for name, array in start.items()})

    def forward(self, random: np.random.Generator, share: float) -> dict[str, torch.Tensor]:
        weights = {**self.fixed, **self.learned}
        batch = self.spectra[random.integers(len(self.spectra), size=BATCH)]
        mean, log_variance = network.posterior(weights, batch)
        decoded = network.spectra_of(weights, mean + torch.randn_like(mean) * (log_variance / 2).exp())
        error = (decoded - batch).square().sum() / BATCH
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / (2 * BATCH)
        loss = error / self.unit + cyclical_beta(share, self.beta) * divergence
        return {"loss": loss, "squared error (mm2)": error, "KL divergence": divergence}


def trained_weights(
    spectra: np.ndarray,
    steps: int,
    minutes: float | None = None,
    *,
    device: Device | None = None,
    beta: float = BETA,
    seed: int = 0,
    run: Path | None = None,
    progress: Progress = silent,
) -> dict[str, np.ndarray]:
    """Everything that `network` reads."""
    spectra = np.ascontiguousarray(spectra, np.float32)
    key = f"{hashlib.sha256(spectra.data).hexdigest()} {beta}"

    def trained(on: torch.device) -> Objective:
        objective = Objective(spectra, beta, seed, on)
        train(objective, Schedule(steps, minutes, LEARNING_RATE, seed=seed), run, data_key=key, progress=progress)
        return objective

    objective = (device or Device()).run(trained)
    weights = {name: tensor.detach().cpu().numpy() for name, tensor in {**objective.fixed, **objective.learned}.items()}
    return weights | _main_axes(weights, spectra)


def _statistics(spectra: np.ndarray) -> dict[str, np.ndarray]:
    centre = spectra.mean(0)
    offsets = (spectra - centre).reshape(len(spectra), -1).astype(float)
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(spectra))
    return {
        "centre": centre,
        "band_spread": np.sqrt(spectra.var(0).mean(1, keepdims=True) + LEAST_SPREAD_MM**2),
        "directions": _signed(axes[:, ::-1][:, :DIRECTIONS]).T,
        "spread": np.sqrt(variances[::-1][:DIRECTIONS].clip(LEAST_VARIANCE * variances.sum()) + LEAST_SPREAD_MM**2),
    }


def _start(spread: np.ndarray, noise_mm2: float, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Probabilistic PCA, with the convolutional paths silent and the pooling at local averages."""
    weights = {"linear_in": np.eye(DIRECTIONS, LATENTS), "linear_out": np.eye(LATENTS, DIRECTIONS)}
    for name, shape in network.layer_shapes().items():
        if "pool" in name:
            apart = np.linspace(0, 1, shape[0])[:, None] - np.linspace(0, 1, shape[1])
            nearness = (1 - np.abs(apart) * (min(shape) - 1)).clip(0)
            weights[name] = nearness / nearness.sum(1, keepdims=True)
        else:
            gain = 0 if name in ("squeeze", "up0") else np.sqrt(2 / np.prod(shape[:-1]))
            weights[name], weights[f"{name}_bias"] = gain * random.normal(size=shape), np.zeros(shape[-1])
    weights["squeeze_bias"][LATENTS:] = np.log(noise_mm2 / (noise_mm2 + spread[:LATENTS] ** 2))
    return weights


def _main_axes(weights: dict[str, np.ndarray], spectra: np.ndarray) -> dict[str, np.ndarray]:
    """Whitens the posteriors of the data, and turns the axes so that each moves the surface more than the next."""
    mean, log_variance = network.posterior(weights, spectra)
    covariance = np.cov(mean.T, bias=True) + np.diag(np.exp(log_variance).mean(0))
    root, centre = np.linalg.cholesky(covariance).T, mean.mean(0)
    effects = network.scores(weights, centre + root) - network.scores(weights, centre - root)
    from_code = _signed(np.linalg.svd(effects)[0]).T @ root
    axes = {"latent_centre": centre, "from_code": from_code}
    return {name: array.astype(np.float32) for name, array in axes.items()}


def _signed(columns: np.ndarray) -> np.ndarray:
    """Each column with its largest entry positive, as solvers differ in sign."""
    return columns * np.sign(np.take_along_axis(columns, np.abs(columns).argmax(0)[None], 0))
