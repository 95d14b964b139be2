"""Crowns of one tooth, from codes."""

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput

from . import folding
from .library import Generator, ModelPath, library
from .network import LATENTS, Array
from .subdivision import subdivision

LARGEST_DEVIATION = 2.5
LEEWAY = 4 / 3  # real and edited crowns may go this far past the limits that random ones keep to


class CrownModel:
    """Closed, outward-facing crowns in millimetres, in the tooth's frame. All of them share `faces`.

    The coarse mesh's vertices are the first of the fine mesh's.
    """

    def __init__(self, tooth: int, generator: Generator, size: float = 1.0, coarse: bool = False) -> None:
        self.tooth, self.generator = tooth, generator
        template, weights = generator.template, generator.weights
        self.from_kind = size * generator.size * np.array([-1 if fdi.is_left(tooth) else 1, 1, 1], np.float32)
        directions = template.basis @ weights["directions"].reshape(-1, *weights["centre"].shape)
        fields = np.concatenate([template.vertices(weights["centre"])[None], directions]) * self.from_kind
        faces = template.mesh.faces
        if not coarse:
            matrix, faces = subdivision(faces)
            fields = (matrix @ np.hstack(fields)).reshape(-1, len(fields), 3).swapaxes(0, 1)
        self.faces = np.ascontiguousarray(faces[:, ::-1] if fdi.is_left(tooth) else faces)
        self.fields = np.ascontiguousarray(fields, np.float32)  # (1 + DIRECTIONS, V, 3): the centre, then offsets
        self.faces.flags.writeable = self.fields.flags.writeable = False  # every caller shares them

    def sample(self, count: int, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """Random crowns (count, V, 3). A seed gives the same first crowns whatever the count."""
        if count < 0 or (isinstance(seed, int) and seed < 0):
            raise BadInput("The count of crowns and the seed cannot be negative. Give whole numbers from 0 up.")
        return self.from_draws(np.random.default_rng(seed).standard_normal((count, LATENTS + 1), np.float32))

    def from_draws(self, draws: np.ndarray) -> np.ndarray:
        """Crowns (B, V, 3) from standard normal numbers (B, 17): a code, and then a size."""
        return self.decode(*plausible(draws, self.generator.limits, self.generator.size_spread))

    def decode(self, codes: np.ndarray, sizes: np.ndarray | float = 1.0) -> np.ndarray:
        """Crowns (B, V, 3) from codes (B, 16), each enlarged by its entry of `sizes` (B, 1)."""
        mixes = (self._mixes(codes) * sizes).astype(np.float32, copy=False)
        return (mixes @ self.fields.reshape(len(self.fields), -1)).reshape(len(codes), *self.fields.shape[1:])

    def linearized(self, code: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The crown (V, 3) of one code, and how it moves (16, V, 3) with each of the code's numbers."""
        mixes = self._mixes(code + np.eye(LATENTS + 1, LATENTS, -1) / 2)
        mixes[1:] = 2 * (mixes[1:] - mixes[0])
        moved = np.tensordot(mixes, self.fields, 1)
        return moved[0].astype(float), moved[1:]

    def _mixes(self, codes: np.ndarray) -> np.ndarray:
        return folding.mixes(self.generator.decoder, codes.astype(np.float32, copy=False))


def plausible(draws: Array, limits: Array, size_spread: float) -> tuple[Array, Array]:
    """Codes (B, 16) and sizes (B, 1) from standard normal draws (B, 17), in numpy or torch, without the far tails."""
    draws = draws.clip(-LARGEST_DEVIATION, LARGEST_DEVIATION)
    return within(draws[:, :LATENTS], limits), np.e ** (size_spread * draws[:, LATENTS:])


def within(codes: Array, limits: Array) -> Array:
    """Codes past `limits` (16, L) are set back onto the worst of them, and then drawn toward the mean if need be."""
    worst = limits.T[(codes @ limits).argmax(1)]
    codes = codes - worst * (((codes * worst).sum(1) - 1).clip(0) / ((worst * worst).sum(1) + 1e-9))[:, None]
    worst = limits.T[(codes @ limits).argmax(1)]
    return codes / (codes * worst).sum(1).clip(1)[:, None]


def crown_model(tooth: int, model: ModelPath = None, *, coarse: bool = False) -> CrownModel:
    """The generator of an FDI tooth, from the shipped model or a trained one: 10,242 vertices, or 2,562 if `coarse`."""
    crowns = library(model)
    if (tooth, coarse) not in crowns.built:
        kind, size = crowns.stand_in(tooth)
        crowns.built[tooth, coarse] = CrownModel(tooth, crowns.generator(kind), size, coarse)
    return crowns.built[tooth, coarse]
