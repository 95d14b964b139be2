"""The paper's learned baselines, on the denoiser's own layers. Direct regression is a `Design` without diffusion."""

import torch
from torch import Tensor, nn

from cuspid.learning.blocks import CROWN_MM, perceptron
from cuspid.motion.model.batch import Batch
from cuspid.motion.model.denoiser import WAVES, Design, Identity, Layer, waves
from cuspid.motion.model.graph import GatedGraph
from cuspid.motion.model.noise import NoiseSchedule
from cuspid.motion.training.losses import frames_after

NOISE = NoiseSchedule()
WHOLE_MOTION = 2.0  # UNITs: about the spread of a whole movement


class Inpainting(nn.Module):
    """As MDM does in-betweening: diffusion over whole motions that knows neither end, with both ends painted in."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.identity = Identity(design.width)
        self.by_step = nn.Linear(6 + 4 * WAVES, design.width)
        self.layers = nn.ModuleList(Layer(design.width, interaction=False) for _ in range(design.layers))
        self.head = nn.Linear(design.width, 6)

    def forward(self, batch: Batch, noisy: Tensor, levels: Tensor) -> Tensor:
        level = waves(levels / NOISE.steps).expand(len(noisy), -1, -1)
        features = self.identity(batch) + self.by_step(torch.cat([noisy, waves(batch.clock), level], -1))
        for layer in self.layers:
            features = layer(features, batch.neighbours)
        return self.head(features).float()

    def loss(self, batch: Batch) -> Tensor:
        clean, levels = batch.truth / batch.unit / WHOLE_MOTION, torch.randint_like(batch.kinds, 1, NOISE.steps + 1)
        return (self(batch, NOISE.noised(clean, levels, torch.randn_like(clean)), levels) - clean).square().mean()

    @torch.inference_mode()
    def sample(self, batch: Batch, noise: Tensor) -> Tensor:
        ends, known = batch.straight / batch.unit / WHOLE_MOTION, (batch.clock % 1 == 0)[..., None]

        def predict(noisy: Tensor, level: int, earlier: Tensor | None) -> Tensor:
            return torch.where(known, ends, self(batch, noisy, torch.full_like(batch.kinds, level)))

        return NOISE.ddim(predict, noise, passes=25) * batch.unit * WHOLE_MOTION


class StepByStep(nn.Module):
    """As the paper uses TANet: a PointNet and the graph network read the teeth as they stand, and give a step."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.identity = Identity(design.width)
        self.points = perceptron(6, 32, 64)
        self.own = perceptron(64 + 6 + 2 * WAVES, design.width, design.width)
        self.graph = GatedGraph(design.width, design.width)
        self.head = perceptron(design.width, design.width, 6)

    def forward(self, batch: Batch, now: Tensor, clock: Tensor) -> Tensor:
        """The velocity, in UNITs, of teeth that have moved by `now` (L, T, 6) at the times `clock` (L, T)."""
        with torch.autocast(now.device.type, enabled=False):
            (axes, centres), (last_axes, last) = frames_after(batch, now), frames_after(batch, batch.totals[None])
            points = (batch.points[:, :16] @ axes.mT + (centres - last)[:, :, None]) @ last_axes
        target = batch.points[:, :16].expand_as(points)
        seen = self.points(torch.cat([target / CROWN_MM, points - target], -1)).max(2).values
        remaining = (batch.totals - now) / batch.unit
        features = self.identity(batch) + self.own(torch.cat([seen, remaining, waves(clock)], -1))
        velocity = self.head(features + self.graph(features, batch.neighbours)).float()
        return velocity + remaining / (1 - clock[..., None]).clamp(min=1 / batch.steps)

    def loss(self, batch: Batch) -> Tensor:
        steps = self(batch, batch.truth[:-1], batch.clock[:-1]) * batch.clock.diff(dim=0)[..., None]
        return (steps - batch.truth.diff(dim=0) / batch.unit).abs().mean() * batch.steps

    @torch.inference_mode()
    def sample(self, batch: Batch, noise: Tensor) -> Tensor:
        motion = [torch.zeros_like(batch.totals)]
        for clock, tick in zip(batch.clock[:-1], batch.clock.diff(dim=0), strict=True):
            motion.append(motion[-1] + self(batch, motion[-1][None], clock[None])[0] * tick[:, None] * batch.unit)
        return torch.stack(motion)
