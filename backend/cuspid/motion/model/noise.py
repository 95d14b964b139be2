"""The noise schedule, and DDIM sampling. It knows nothing of the network, and is saved with the model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor

# From a noisy motion, its noise level and the last prediction, if any, to the clean motion.
Predictor = Callable[[Tensor, int, Tensor | None], Tensor]


@dataclass(frozen=True)
class NoiseSchedule:
    """At level t a motion x becomes √ᾱ(t) x + √(1 − ᾱ(t)) ε, where √ᾱ falls from 1 to 0 as a quarter of a cosine."""

    steps: int = 100
    offset: float = 0.008  # keeps the first levels' noise from vanishing
    passes: int = 2  # of the network, in sampling

    def __post_init__(self) -> None:
        if not (1 <= self.passes <= self.steps <= 10_000 and 0 <= self.offset < 1):
            raise ValueError("its noise schedule is out of range")

    @cached_property
    def signal(self) -> Tensor:
        """√ᾱ, by level."""
        angles = (torch.linspace(0, 1, self.steps + 1) + self.offset) / (1 + self.offset) * torch.pi / 2
        return (angles.cos() / angles[0].cos()).clamp(0, 1)

    @cached_property
    def noise(self) -> Tensor:
        return (1 - self.signal.square()).sqrt()

    def noised(self, clean: Tensor, levels: Tensor, noise: Tensor) -> Tensor:
        """`clean` (L, T, 6) at each tooth's noise level (T,)."""
        return self.signal.to(clean.device)[levels, None] * clean + self.noise.to(clean.device)[levels, None] * noise

    def ddim(self, predict: Predictor, noise: Tensor, passes: int) -> Tensor:
        """Deterministic sampling from pure `noise`, through `passes` evenly spaced levels."""
        levels = [round(self.steps * (1 - done / passes)) for done in range(passes + 1)]
        noisy, clean = noise, None
        for level, following in pairwise(levels):
            clean = predict(noisy, level, clean)
            implied_noise = (noisy - self.signal[level] * clean) / self.noise[level]
            noisy = self.signal[following] * clean + self.noise[following] * implied_noise
        return noisy
