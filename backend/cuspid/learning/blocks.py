"""Layers and losses that several networks use."""

from itertools import pairwise

import torch
from torch import Tensor, nn

CROWN_MM = 5.0  # divides coordinates on a crown, to bring them near 1


def perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


def nearest(points: Tensor, others: Tensor) -> Tensor:
    """For each of `points` (..., N, 3), the nearest of `others` (..., M, 3)."""
    with torch.no_grad():
        closeness = points @ others.mT - others.square().sum(-1)[..., None, :] / 2
        index = closeness.max(-1, keepdim=True).indices
    return others.gather(-2, index.expand_as(points))


def chamfer_loss(points: Tensor, others: Tensor) -> Tensor:
    """The paper's equation 8, in mm² a point."""
    there, back = points - nearest(points, others), others - nearest(others, points)
    return there.square().sum(-1).mean() + back.square().sum(-1).mean()


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device
