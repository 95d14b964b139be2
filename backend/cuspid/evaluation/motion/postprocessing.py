"""The paper's post-processing, to compare with refinement: descent on a Lennard-Jones energy of signed distances."""

import numpy as np
import torch
from torch import Tensor

from cuspid.motion.model.batch import UNIT, Batch
from cuspid.motion.model.conditions import staying, touching
from cuspid.motion.training.losses import lennard_jones
from cuspid.staging.problem import StagingProblem

ROUNDS = 12
RATE = 0.3  # of a Newton step for one contact


def separated(problem: StagingProblem, batch: Batch, motion: Tensor) -> Tensor:
    """Movements (L + 1, T, 6) with overlapping neighbours pushed apart, each step on its own and heedless of limits.

    The energy's attraction is left out, since it would close the gaps that a plan means to keep.
    """
    teeth, signs = [problem.teeth[index] for index in staying(problem)], batch.signs.cpu().numpy()
    radii = np.array([-tooth.solid.signed_distance(tooth.frame[None, :3, 3])[0][0] for tooth in teeth]).clip(min=1)
    scales = torch.tensor(radii[:, None] + radii[batch.neighbours[:, :2].cpu().numpy()])
    moves, free = motion.cpu().double().numpy(), (batch.clock % 1 > 0).cpu().numpy()[..., None]
    for _ in range(ROUNDS):
        depths, slopes = touching(teeth, moves * signs, signs)
        deepest = torch.tensor(depths[..., 0].clip(0, 0.2), requires_grad=True)
        energy = (lennard_jones(-deepest, scales) * scales**2 / 72).sum()  # 72 / s² is its curvature at contact
        forces = torch.autograd.grad(energy, deepest)[0].numpy()
        moves = moves - RATE * free * np.einsum("lts,ltsi->lti", forces, slopes[..., 0, :]) * np.square(UNIT)
    return motion.new_tensor(moves)
