"""Multi-tooth interaction: a gated graph network over adjacency, symmetry and occlusion."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cuspid_shared import fdi

from .batch import EDGES, NOBODY


def tooth_graph(teeth: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """`Batch.neighbours` and `Batch.facing`. Teeth on either side of a gap are adjacent: they may meet."""
    index = {tooth: row for row, tooth in enumerate(teeth)}
    neighbours, facing = np.full((len(teeth), len(EDGES)), NOBODY), np.zeros((len(teeth), 2), int)
    for arch in fdi.ARCHES:
        row = fdi.along_arch(teeth, arch)
        for right, left in pairwise(row):
            sides = int(fdi.is_left(right)), int(not fdi.is_left(left))
            neighbours[index[right], sides[0]], facing[index[right], sides[0]] = index[left], sides[1]
            neighbours[index[left], sides[1]], facing[index[left], sides[1]] = index[right], sides[0]
    at = {(fdi.quadrant(tooth), fdi.position(tooth)): row for tooth, row in index.items()}
    for tooth, own in index.items():
        neighbours[own, 2] = index.get(fdi.mirrored(tooth), NOBODY)
        neighbours[own, 3] = at.get((5 - fdi.quadrant(tooth), fdi.position(tooth)), NOBODY)
    return neighbours, facing


class GatedGraph(nn.Module):
    """Rounds of messages between teeth at every step: one matrix for each kind of edge, and a GRU cell."""

    def __init__(self, width: int, state_width: int, rounds: int = 2) -> None:
        super().__init__()
        self.rounds = rounds
        self.read, self.write = nn.Linear(width, state_width), nn.Linear(state_width, width)
        self.messages = nn.Linear(len(EDGES) * state_width, state_width, bias=False)
        self.update = nn.GRUCell(state_width, state_width)

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        """What to add to `features` (L, T, width)."""
        state = self.read(features)
        senders = (neighbours - NOBODY).flatten()
        for _ in range(self.rounds):
            with_nobody = torch.cat([torch.zeros_like(state[:, :1]), state], 1)
            heard = self.messages(with_nobody.index_select(1, senders).view(*state.shape[:2], -1))
            state = self.update(heard.flatten(0, 1), state.flatten(0, 1)).view_as(state)
        return self.write(state)
