"""The β-VAE's two halves. They use only operators that numpy and torch share, so one text serves both.

Torch trains them; numpy runs them afterwards, without torch's import or its overheads.
Each half is a stack of convolutions along the spectrum with learned pooling, beside a linear path that starts as the
data's principal components. The decoded spectrum is kept within the data's leading `DIRECTIONS`, which lets the basis
and the subdivision be multiplied out beforehand.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

LATENTS = 16
DIRECTIONS = 24
STAGES = ((256, 3), (64, 8), (16, 16), (8, 32))  # bands and channels, from the spectrum inward
TAPS = 3

Array = Any  # a numpy array or a torch tensor
Weights = Mapping[str, Array]


def layer_shapes() -> dict[str, tuple[int, ...]]:
    """The convolutional paths' matrices. Each also has a bias, named with `_bias`, unless it pools."""
    inner = STAGES[-1][0] * STAGES[-1][1]
    shapes: dict[str, tuple[int, ...]] = {"squeeze": (inner, 2 * LATENTS), "expand": (LATENTS, inner)}
    for stage, ((bands, channels), (fewer, more)) in enumerate(pairwise(STAGES)):
        shapes |= {
            f"down{stage}": (TAPS, channels, more),
            f"pool{stage}": (fewer, bands - TAPS + 1),
            f"unpool{stage}": (bands + TAPS - 1, fewer),
            f"up{stage}": (TAPS, more, channels),
        }
    return shapes


def posterior(weights: Weights, spectra: Array) -> tuple[Array, Array]:
    """The latent mean and log variance (B, 16) of spectra (B, k, 3)."""
    offsets = spectra - weights["centre"]
    hidden = offsets / weights["band_spread"]
    for stage in range(len(STAGES) - 1):
        hidden = weights[f"pool{stage}"] @ _convolved(weights, f"down{stage}", hidden).clip(0)
    both = _rows(hidden) @ weights["squeeze"] + weights["squeeze_bias"]
    linear = _rows(offsets) @ weights["directions"].T / weights["spread"] @ weights["linear_in"]
    return linear + both[:, :LATENTS], both[:, LATENTS:]


def scores(weights: Weights, latents: Array) -> Array:
    """How far (B, DIRECTIONS), in millimetres, the decoded spectra lie along each of the data's directions."""
    hidden = (latents @ weights["expand"] + weights["expand_bias"]).reshape(-1, *STAGES[-1])
    for stage in reversed(range(len(STAGES) - 1)):
        hidden = _convolved(weights, f"up{stage}", weights[f"unpool{stage}"] @ hidden.clip(0))
    linear = latents @ weights["linear_out"] * weights["spread"]
    return linear + _rows(hidden * weights["band_spread"]) @ weights["directions"].T


def spectra_of(weights: Weights, latents: Array) -> Array:
    return weights["centre"] + (scores(weights, latents) @ weights["directions"]).reshape(-1, *STAGES[0])


def latents_of(weights: Weights, codes: Array) -> Array:
    """A code is a latent point in the latent space's main axes, in standard deviations of the training data."""
    return codes @ weights["from_code"] + weights["latent_centre"]


def _convolved(weights: Weights, layer: str, hidden: Array) -> Array:
    kernel, bands = weights[layer], hidden.shape[1] - TAPS + 1
    return sum((hidden[:, tap : tap + bands] @ kernel[tap] for tap in range(TAPS)), weights[f"{layer}_bias"])


def _rows(hidden: Array) -> Array:
    return hidden.reshape(-1, hidden.shape[1] * hidden.shape[2])
