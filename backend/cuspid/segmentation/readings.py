"""What the network makes of views of a scan, in the scan's coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit

from cuspid.geometry.sampling import unit
from cuspid.learning.blocks import device_of

from .network import COARSE, KIND, TO_CENTRE, TOOTH, UP, UPPER, Segmenter, features
from .views import View

FAINTEST = -2.5  # the least logit at which a pixel still votes
JUMP_MM = 2.5


class Votes(NamedTuple):
    """What N pixels say of the teeth that they may belong to."""

    points: np.ndarray  # (N, 3)
    chances: np.ndarray  # (N,) of being tooth
    centres: np.ndarray  # (N, 3)
    ups: np.ndarray  # (N, 3) toward the other jaw
    kinds: np.ndarray  # (N, KINDS) log-probabilities
    upper: np.ndarray  # (N,) logits

    @classmethod
    def joined(cls, votes: Sequence["Votes"]) -> "Votes":
        return cls(*map(np.concatenate, zip(*votes, strict=True)))

    def only(self, kept: np.ndarray) -> "Votes":
        return Votes(*(part[kept] for part in self))

    @property
    def up(self) -> np.ndarray:
        return unit(self.chances @ self.ups)


@dataclass(frozen=True, eq=False)
class Reading:
    view: View
    fine: np.ndarray  # (7, H, W) and
    coarse: np.ndarray  # (9, H / 4, W / 4) the network's outputs, with the kinds as log-probabilities

    @classmethod
    def of(cls, view: View, network: Segmenter) -> "Reading":
        with torch.inference_mode():
            fine, coarse = network(features(torch.from_numpy(view.depth)[None].to(device_of(network))))
            coarse[:, KIND] = coarse[:, KIND].log_softmax(1)
        return cls(view, fine[0].cpu().numpy(), coarse[0].cpu().numpy())

    @property
    def logits(self) -> np.ndarray:
        return self.fine[TOOTH]

    @cached_property
    def voters(self) -> tuple[np.ndarray, ...]:
        """Their rows and columns."""
        return np.nonzero((self.logits > FAINTEST) & (self.view.faces >= 0))

    @cached_property
    def votes(self) -> Votes:
        rows, columns = self.voters
        points, axes = self.view.points(rows, columns), self.view.axes
        said, named = self.fine[:, rows, columns].T, self.coarse[:, rows // COARSE, columns // COARSE].T
        centres, ups = points + said[:, TO_CENTRE] @ axes, said[:, UP] @ axes
        return Votes(points, expit(said[:, TOOTH]), centres, ups, named[:, KIND], named[:, UPPER])

    @property
    def borders(self) -> np.ndarray:
        """Points (N, 3) where a tooth may end: the pixels are in two minds, or their neighbours vote for another."""
        centres = np.zeros((*self.logits.shape, 3), np.float32)
        centres[self.voters] = self.votes.centres
        jumps = sum(np.abs(centres - np.roll(centres, 1, axis)).sum(-1) for axis in (0, 1))
        return self.votes.points[((self.logits < -FAINTEST) | (jumps > JUMP_MM))[self.voters]]
