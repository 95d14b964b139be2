"""What is known of each piece of a segmentation, from which it is numbered, mended and doubted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from cuspid.geometry.sampling import Cloud

from .finding import Found

POINTS = 768


@dataclass(frozen=True, eq=False)
class Piece:
    chosen: np.ndarray  # (P,) its patches
    points: np.ndarray  # (POINTS, 3) spread over it, in random order
    area_mm2: float
    support: float  # of the peaks in it
    kinds: np.ndarray  # (KINDS,) log-probabilities
    upper: float  # logit
    logit: float  # of being tooth, on average
    spread_mm: float  # of its pixels' votes, along their longest axis
    wavering: float  # the area round it that is neither clearly tooth nor clearly gum, as a share of its own
    overruled: float  # the area on which the cut went against the views, likewise

    @cached_property
    def centre(self) -> np.ndarray:
        return self.points.mean(0)

    @classmethod
    def of(cls, found: Found, chosen: np.ndarray) -> "Piece":
        """`chosen` (P,) holds at least one patch."""
        patches, (seen, logits, shares) = found.patches, found.evidence
        own = np.flatnonzero(chosen)
        cloud = Cloud(patches.centres[own], patches.normals[own], patches.areas[own])
        area = float(cloud.areas.sum())
        votes = found.votes.only(chosen[found.voted_from])
        weights = np.append(votes.chances, 1e-6) / (votes.chances.sum() + 1e-6)
        centres = np.vstack([votes.centres, cloud.centre])
        away = centres - weights @ centres
        peaks = np.flatnonzero(cloud.areas @ shares[own, 1:] > 0.5 * found.claimed_mm2)
        around = chosen | (shares[:, 1 + peaks].sum(1) > 0.5)
        weight = patches.areas * seen.clip(max=1)
        return cls(
            chosen,
            np.random.default_rng(0).permutation(cloud.thinned(POINTS).points),
            area,
            float(found.peaks.support[peaks].sum()),
            log_softmax(weights[:-1] @ votes.kinds),
            float(weights[:-1] @ votes.upper),
            float(weight[own] @ logits[own] / (weight[own].sum() + 1e-6)),
            float(np.sqrt(np.linalg.eigvalsh(away.T * weights @ away)[-1])),
            float(weight[around & (np.abs(logits) < 1.5)].sum() / area),
            float(weight[around & (chosen != (logits > 0))].sum() / area),
        )
