"""Batches of crowns as torch tensors, for augmenting data while another model trains."""

import torch

from cuspid.learning.device import Device

from .model import folding
from .model.crown_model import crown_model, plausible
from .model.library import ModelPath
from .model.network import LATENTS


class CrownSampler:
    """The same crowns as `crown_model`, made on `device` without ever waiting for it. They all share `faces`."""

    def __init__(
        self, tooth: int, model: ModelPath = None, *, coarse: bool = False, device: torch.device | str | None = None
    ) -> None:
        crowns = crown_model(tooth, model, coarse=coarse)
        self.device = Device().current if device is None else torch.device(device)
        self.faces = torch.tensor(crowns.faces, dtype=torch.long, device=self.device)
        self._fields = torch.tensor(crowns.fields, device=self.device).flatten(1)
        self._limits = torch.tensor(crowns.generator.limits, device=self.device)
        self._decoder = {name: torch.tensor(own, device=self.device) for name, own in crowns.generator.decoder.items()}
        self._size_spread = crowns.generator.size_spread

    def sample(self, count: int, generator: torch.Generator | None = None) -> torch.Tensor:
        """Random crowns (count, V, 3) in millimetres, in the tooth's frame."""
        return self.from_draws(torch.randn(count, LATENTS + 1, generator=generator, device=self.device))

    def from_draws(self, draws: torch.Tensor) -> torch.Tensor:
        return self.decode(*plausible(draws, self._limits, self._size_spread))

    def decode(self, codes: torch.Tensor, sizes: torch.Tensor | float = 1.0) -> torch.Tensor:
        """Crowns (B, V, 3) from codes (B, 16) and sizes (B, 1), differentiably."""
        return (folding.mixes(self._decoder, codes) * sizes @ self._fields).unflatten(1, (-1, 3))
