"""The trained decoder with everything linear between two rectifiers multiplied out, which runs three times faster."""

from collections.abc import Mapping

import numpy as np

from .network import STAGES, TAPS, Array


def folded(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The matrices and biases that `mixes` reads."""
    centre, from_code = weights["latent_centre"], weights["from_code"]
    layers = [(from_code @ weights["expand"], centre @ weights["expand"] + weights["expand_bias"])]
    for stage in reversed(range(len(STAGES) - 1)):
        bands, unpool = STAGES[stage][0], weights[f"unpool{stage}"]
        taps = np.stack([unpool[tap : tap + bands] for tap in range(TAPS)])
        matrix = np.tensordot(taps, weights[f"up{stage}"], (0, 0)).transpose(1, 2, 0, 3)
        layers.append((matrix.reshape(np.prod(matrix.shape[:2]), -1), np.tile(weights[f"up{stage}_bias"], bands)))
    # A first column of zeros, with a bias of one, carries the data's centre along with the directions.
    to_mixes = np.pad(weights["band_spread"].repeat(3)[:, None] * weights["directions"].T, ((0, 0), (1, 0)))
    linear = np.pad(weights["linear_out"] * weights["spread"], ((0, 0), (1, 0)))
    matrix, bias = layers.pop()
    layers.append((matrix @ to_mixes, bias @ to_mixes + centre @ linear + np.eye(1, linear.shape[1])[0]))
    arrays = {
        f"{part}{index}": array for index, layer in enumerate(layers) for part, array in zip("wb", layer, strict=True)
    }
    return {
        name: np.ascontiguousarray(array, np.float32)
        for name, array in {**arrays, "linear": from_code @ linear}.items()
    }


def mixes(layers: Mapping[str, Array], codes: Array) -> Array:
    """For codes (B, 16), in numpy or torch: a one, and then `network.scores` (B, 1 + DIRECTIONS)."""
    hidden = codes @ layers["w0"] + layers["b0"]
    for index in range(1, len(STAGES)):
        hidden = hidden.clip(0) @ layers[f"w{index}"] + layers[f"b{index}"]
    return hidden + codes @ layers["linear"]
