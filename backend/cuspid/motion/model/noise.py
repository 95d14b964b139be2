"""The cosine noise schedule, and DDIM sampling. It knows nothing of the network."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

NOISE_STEPS = 100
_ANGLES = (torch.linspace(0, 1, NOISE_STEPS + 1) + 0.008) / 1.008 * torch.pi / 2
SIGNAL = (_ANGLES.cos() / _ANGLES[0].cos()).clamp(0, 1)  # the root of the paper's ᾱ: 1 at level 0, 0 at the last
NOISE = (1 - SIGNAL.square()).sqrt()

# From a noisy motion, its noise level and the last prediction, if any, to the clean motion.
Predictor = Callable[[Tensor, int, Tensor | None], Tensor]


def noised(clean: Tensor, levels: Tensor, noise: Tensor) -> Tensor:
    """`clean` (L, T, 6) at each tooth's noise level (T,)."""
    return SIGNAL.to(clean.device)[levels, None] * clean + NOISE.to(clean.device)[levels, None] * noise


def ddim(predict: Predictor, noise: Tensor, passes: int) -> Tensor:
    """Deterministic sampling from pure `noise`, through `passes` evenly spaced levels."""
    levels = [round(NOISE_STEPS * (1 - done / passes)) for done in range(passes + 1)]
    noisy, clean = noise, None
    for level, following in pairwise(levels):
        clean = predict(noisy, level, clean)
        noisy = SIGNAL[following] * clean + NOISE[following] * (noisy - SIGNAL[level] * clean) / NOISE[level]
    return noisy
