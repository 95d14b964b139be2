"""The first stage of training: both encoders, on generated crowns."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cuspid.geometry.rotations import CUBE_TURNS
from cuspid.learning.blocks import chamfer_loss, device_of
from cuspid.learning.precision import fast_arithmetic
from cuspid_shared import rigid

from .inputs import kind_index, seen_from
from .networks import FRAME_POINTS, FrameEncoder, ShapeDecoder, ShapeEncoder, quaternion_loss

RIGHT_WITHIN_DEG = 25.0


class Clouds(NamedTuple):
    """Right teeth in their frames."""

    kinds: np.ndarray  # (C,)
    damaged: np.ndarray  # (C, POINTS, 6)
    whole: np.ndarray  # (C, POINTS, 3), the same crowns undamaged


class FrameObjective(nn.Module):
    """Teeth seen from wrong frames: far off, as in a first pass; slightly off, as in the last; or turned round."""

    def __init__(self, clouds: Clouds, batch: int = 64) -> None:
        super().__init__()
        self.network, self.clouds, self.batch = FrameEncoder(), clouds, batch

    def forward(self, random: np.random.Generator, share: float) -> dict[str, Tensor]:
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=device_of(self))
        size, chosen = self.batch, random.integers(len(self.clouds.kinds), size=self.batch)
        clouds = self.clouds.damaged[chosen, :FRAME_POINTS].copy()
        # Wider than the generator's own spread of sizes, and down to milk teeth.
        clouds[..., :3] *= random.uniform(0.8, 1.12, (size, 1, 1)) * random.normal(1, 0.04, (size, 1, 3))
        clouds[:, :2, :3] += random.normal(0, 2, (size, 2, 3)) * (random.random((size, 1, 1)) < 0.1)  # stray fragments
        far, turned_round = (random.random((size, 1)) < chance for chance in (0.4, 0.2))
        turns = rigid.rotation_of(random.normal(0, 1, (size, 3)) * np.radians(np.where(far & ~turned_round, 30, 6)))
        turns = np.where(turned_round[..., None], CUBE_TURNS[random.integers(24, size=size)] @ turns, turns)
        centres = np.where(far, clouds[..., :3].mean(1), random.normal(0, 0.4, (size, 3)))
        trials = rigid.compose(turns, centres)
        truth = rigid.inverse(trials)
        quaternions = tensor(rigid.quaternion_of(truth[:, :3, :3]))
        off_deg = torch.rad2deg(2 * quaternions[:, 0].clamp(max=1).acos())
        with fast_arithmetic(device_of(self)):
            votes = self.network(tensor(seen_from(trials, clouds)), tensor(self.clouds.kinds[chosen]).long())
        reachable = off_deg < 80
        losses = {
            # The root makes it an angle, in radians: the cosine alone is flat over the last few degrees.
            "quaternion": (8 * quaternion_loss(votes.quaternions, quaternions) + 1e-5).sqrt()[reachable].mean(),
            "centre_mm": (votes.centre_mm - tensor(truth[:, :3, 3])).norm(dim=-1)[reachable].mean(),
            "rightness": nn.functional.binary_cross_entropy_with_logits(
                votes.rightness, (off_deg < RIGHT_WITHIN_DEG).float()
            ),
        }
        return {"loss": losses["quaternion"] + 0.05 * losses["centre_mm"] + 0.15 * losses["rightness"], **losses}


class ShapeObjective(nn.Module):
    """From a damaged crown to the whole one, so that the code tells of the tooth and not of the scan."""

    def __init__(self, clouds: Clouds, batch: int = 24) -> None:
        super().__init__()
        self.encoder, self.decoder, self.clouds, self.batch = ShapeEncoder(), ShapeDecoder(), clouds, batch
        # From a random blob, the chamfer loss leaves points in clumps.
        self.decoder.template.data = torch.tensor(clouds.whole[clouds.kinds == kind_index(14)][0])

    def forward(self, random: np.random.Generator, share: float) -> dict[str, Tensor]:
        tensor = partial(torch.as_tensor, dtype=torch.float32, device=device_of(self))
        chosen = random.integers(len(self.clouds.kinds), size=self.batch)
        with fast_arithmetic(device_of(self)):
            codes = self.encoder(tensor(self.clouds.damaged[chosen]))
        return {"loss": chamfer_loss(self.decoder(codes), tensor(self.clouds.whole[chosen]))}
