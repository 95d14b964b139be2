"""The views' opinions, carried back to the surface."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuspid.geometry.compiled import tight_kernel

from .patches import Patches
from .peaks import Peaks
from .readings import Reading
from .views import PIXEL_MM

SUREST = 7.0  # logit
HIDDEN_MM = 0.3  # behind what a view sees


class Evidence(NamedTuple):
    seen: np.ndarray  # (P,) by how many views, of which slanting ones count less
    logits: np.ndarray  # (P,) of being tooth
    shares: np.ndarray  # (P, 1 + T) of the votes, by peak; the first is for none

    @classmethod
    def of(cls, patches: Patches, readings: Sequence[Reading], peaks: Peaks) -> "Evidence":
        sums = np.zeros((len(patches.areas), 3 + len(peaks.centres)), np.float32)
        for reading in readings:
            view, chosen = reading.view, np.full(reading.logits.shape, -1)
            chosen[reading.voters] = peaks.chosen_by(reading.votes)
            logits = np.ascontiguousarray(reading.logits.clip(-SUREST, SUREST))
            _gather(view.pixels(patches.centres), patches.normals @ view.axes.T, view.depth, logits, chosen, sums)
        seen, votes = sums[:, 0], sums[:, 2:]
        return cls(seen, sums[:, 1] / (seen + 0.05), votes / (votes.sum(1, keepdims=True) + 0.02))


@tight_kernel
def _gather(
    pixels: np.ndarray, normals: np.ndarray, depth: np.ndarray, logits: np.ndarray, chosen: np.ndarray, sums: np.ndarray
) -> None:
    """Adds to each patch what the four pixels round it say, if they lie on its plane and not on something else."""
    for patch in range(len(pixels)):
        x, y, z, facing = pixels[patch, 0], pixels[patch, 1], pixels[patch, 2], normals[patch, 2]
        if facing < 0.1 or not (0 <= x < depth.shape[1] - 1 and 0 <= y < depth.shape[0] - 1):
            continue
        for row in range(int(y), int(y) + 2):
            for column in range(int(x), int(x) + 2):
                sideways = normals[patch, 0] * (column - x) + normals[patch, 1] * (row - y)
                off = PIXEL_MM * sideways + facing * (depth[row, column] - z)
                if abs(off) < HIDDEN_MM:
                    weight = facing * (1 - abs(column - x)) * (1 - abs(row - y))
                    sums[patch, 0] += weight
                    sums[patch, 1] += weight * logits[row, column]
                    if chosen[row, column] >= 0:
                        sums[patch, 2 + chosen[row, column]] += weight / (1 + math.exp(-logits[row, column]))
