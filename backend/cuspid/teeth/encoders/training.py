"""The first stage of training: both encoders, on generated crowns."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cuspid.crowns import crown_model
from cuspid.learning.device import best_device
from cuspid.learning.precision import fast_arithmetic
from cuspid.simulation.damage import damaged
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from ..frames import CUBE_TURNS
from .inputs import farthest_points, kind_index, seen_from
from .networks import FRAME_POINTS, FrameEncoder, ShapeDecoder, ShapeEncoder, chamfer_loss, quaternion_loss

RIGHT_TEETH = (*range(11, 19), *range(41, 49))
RIGHT_WITHIN_DEG = 25.0


class Clouds(NamedTuple):
    """Right teeth in their frames."""

    kinds: np.ndarray  # (C,)
    damaged: np.ndarray  # (C, POINTS, 6)
    whole: np.ndarray  # (C, POINTS, 3), the same crowns undamaged


def generated_clouds(count: int, seed: int) -> Clouds:
    """`count` crowns of each of RIGHT_TEETH."""
    random = np.random.default_rng(seed)
    rows = []
    for tooth in RIGHT_TEETH:
        model = crown_model(tooth, coarse=True)
        for _ in range(count):
            crown = Mesh(model.sample(1, seed=int(random.integers(2**31)))[0].astype(float), model.faces)
            clouds = farthest_points(damaged(crown, random)), farthest_points(crown)[:, :3]
            rows.append((kind_index(tooth), *(cloud.astype(np.float32) for cloud in clouds)))
    return Clouds(*map(np.array, zip(*rows, strict=True)))


def _tensor(array: np.ndarray) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=best_device())


class FrameObjective(nn.Module):
    """Teeth seen from wrong frames: far off, as in a first pass; slightly off, as in the last; or turned round."""

    def __init__(self, clouds: Clouds, batch: int = 64) -> None:
        super().__init__()
        self.network, self.clouds, self.batch = FrameEncoder(), clouds, batch

    def forward(self, random: np.random.Generator, share: float) -> dict[str, Tensor]:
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
        quaternions = _tensor(rigid.quaternion_of(truth[:, :3, :3]))
        off_deg = torch.rad2deg(2 * quaternions[:, 0].clamp(max=1).acos())
        with fast_arithmetic(best_device()):
            votes = self.network(_tensor(seen_from(trials, clouds)), _tensor(self.clouds.kinds[chosen]).long())
        reachable = off_deg < 80
        losses = {
            # The root makes it an angle, in radians: the cosine alone is flat over the last few degrees.
            "quaternion": (8 * quaternion_loss(votes.quaternions, quaternions) + 1e-5).sqrt()[reachable].mean(),
            "centre_mm": (votes.centre_mm - _tensor(truth[:, :3, 3])).norm(dim=-1)[reachable].mean(),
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
        chosen = random.integers(len(self.clouds.kinds), size=self.batch)
        with fast_arithmetic(best_device()):
            codes = self.encoder(_tensor(self.clouds.damaged[chosen]))
        return {"loss": chamfer_loss(self.decoder(codes), _tensor(self.clouds.whole[chosen]))}
