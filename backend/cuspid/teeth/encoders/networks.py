"""The frame encoder and the shape auto-encoder. Both are PointNets over the clouds of right teeth."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cuspid.learning.blocks import CROWN_MM, perceptron

from .inputs import KINDS, POINTS

CODE_SIZE = 16
FRAME_POINTS = 200  # of the farthest points; the frame encoder runs several times a tooth


def _scaled(clouds: Tensor) -> Tensor:
    return torch.cat([clouds[..., :3] / CROWN_MM, clouds[..., 3:]], -1)


class FrameVotes(NamedTuple):
    quaternions: Tensor  # (B, N, 4), w first: every point's vote for the frame's axes
    centre_mm: Tensor  # (B, 3), the frame's origin
    rightness: Tensor  # (B,), the logit that the cloud already lies in its frame


class FrameEncoder(nn.Module):
    """Point-wise quaternion regression, for a tooth that lies within about 70° of its frame."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.lift = nn.Linear(6, width)
        self.kind_of_points, self.kind_of_whole = nn.Embedding(KINDS, width), nn.Embedding(KINDS, width)
        nn.init.normal_(self.kind_of_points.weight, std=0.2)
        self.local = perceptron(width, width, 2 * width)
        self.whole = nn.Sequential(nn.LayerNorm(5 * width), perceptron(5 * width, 4 * width, 4 * width, width + 8))
        self.own = nn.Linear(width, width)
        self.vote = nn.Linear(width, 4)

    def forward(self, clouds: Tensor, kinds: Tensor) -> FrameVotes:
        lifted = self.lift(_scaled(clouds))
        lifted = (lifted + self.kind_of_points(kinds)[:, None].to(lifted.dtype)).relu_()
        local = self.local(lifted)
        mean = local.new_full((len(local), 1, local.shape[1]), 1 / local.shape[1]) @ local.relu()  # faster than .mean
        whole = self.whole(torch.cat([local.max(1).values, mean[:, 0], self.kind_of_whole(kinds)], -1))
        context, shared, centre, rightness = whole.split([lifted.shape[-1], 4, 3, 1], -1)
        votes = self.vote((self.own(lifted) + context[:, None]).relu_()).float() + shared[:, None].float()
        quaternions = nn.functional.normalize(0.3 * votes + votes.new_tensor([1, 0, 0, 0]), dim=-1)
        return FrameVotes(quaternions, centre.float() * 2, rightness[:, 0].float())


class ShapeEncoder(nn.Module):
    """Clouds (B, N, 6) in their tooth frames to codes (B, CODE_SIZE) of unit spread."""

    def __init__(self) -> None:
        super().__init__()
        self.local = perceptron(6, 32, 96)
        self.whole = nn.Sequential(nn.LayerNorm(96), perceptron(96, 128, CODE_SIZE))
        self.spread = nn.BatchNorm1d(CODE_SIZE, affine=False, momentum=0.01)

    def forward(self, clouds: Tensor) -> Tensor:
        return self.spread(self.whole(self.local(_scaled(clouds)).max(1).values).float())


class ShapeDecoder(nn.Module):
    """Codes to the points (B, POINTS, 3) of whole crowns."""

    def __init__(self) -> None:
        super().__init__()
        self.offsets = perceptron(CODE_SIZE, 128, 128, 3 * POINTS)
        self.template = nn.Parameter(torch.zeros(POINTS, 3))

    def forward(self, codes: Tensor) -> Tensor:
        return self.template + self.offsets(codes).unflatten(-1, (POINTS, 3))


def quaternion_loss(votes: Tensor, truth: Tensor) -> Tensor:
    """The paper's equation 7 for each tooth, with q and -q the same rotation: votes (B, N, 4), truth (B, 4)."""
    return (1 - (votes * truth[:, None]).sum(-1).abs()).mean(1)
