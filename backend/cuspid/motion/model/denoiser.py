"""The denoiser: from a noisy motion and its conditions to the clean motion.

A motion is its departure from a straight line, zero at both ends. Each GRU layer, with the graph network after it,
corrects the estimate so far, and the next layer is told which contacts that estimate leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cuspid.learning.blocks import perceptron
from cuspid.teeth.encoders.inputs import KINDS
from cuspid.teeth.encoders.networks import CODE_SIZE
from cuspid_shared.errors import BadInput
from cuspid_shared.settings import PATTERNS

from .batch import NOBODY, Batch
from .graph import GatedGraph
from .noise import NoiseSchedule
from .stage_count import GROUPS

WAVES = 4
CONTACT_FEATURES = 2 * 15 + 6
SOFTNESS_MM = 0.05  # contacts within about this of the deepest share its push
COMPLIANCE = (1.0, 1.0, 0.6, 2.0, 2.0, 4.0)  # how readily each movement gives way, to begin with
NEAR_THE_LINE = 0.3  # UNITs of spread; the contacts along the line say little about motions that stray further


# Scales that bring each input and output near 1. Trained models depend on them, so none may change.
USUAL_DEPARTURE = 3  # of a motion from its line, in spreads
USUAL_PLACE, USUAL_TOTAL, USUAL_PACE = 3, 2, 3  # in UNITs: from the mean arch, start to target, and that by the clock
USUAL_EFFORT = 0.5  # of a limit
USUAL_LOG_STAGES = 3  # about 20 stages
USUAL_NOISY = 3  # the asinh of a noisy motion's far tail
FEWEST_STEPS = 5  # that training uses
PHASE_SHARPNESS = 12  # a phase's end is felt over about a twelfth of the treatment
OUTPUT_GAIN, FREE_GAIN = 0.25, 0.5  # small, so that training starts near the line, and tries pace and bends first
DEPTH_SCALES_MM = 1 / 12, 1 / 3  # a contact's depth is read finely and coarsely
PRESSING_MM = 1 / 8  # past this depth, pressure grows only by its logarithm
GRAZING_MM, UNFELT_GAP_MM = 0.04, 0.25  # a gap pushes as it closes to the first, and not at all past the second
PUSH_SCALE = (1, 1, 1, 4, 4, 4)  # a UNIT of turn moves a contact about a quarter as far as a UNIT of shift


@dataclass(frozen=True)
class Design:
    """The denoiser's size and its components, each of which can be switched off."""

    width: int = 256
    layers: int = 4
    frames: bool = True  # conditioned on the initial, offset and target frames
    shape: bool = True  # conditioned on the shape code
    interaction: bool = True  # the graph network
    diffusion: bool = True  # without it, direct regression
    timing: bool = True  # departs from the pattern's timed line, not from the line at an even pace
    contacts: bool = True  # sees the contacts along that line

    def __post_init__(self) -> None:
        if self.contacts and not self.timing:
            raise BadInput("Contacts are measured along the pattern's timing. Switch off contacts too, or keep timing.")
        if not (8 <= self.width <= 2048 and self.width % 8 == 0 and 1 <= self.layers <= 32):
            raise BadInput("A denoiser has 1 to 32 layers, and a width from 8 to 2048 in eights. Choose such a size.")


def waves(share: Tensor) -> Tensor:
    """Numbers (...) from 0 to 1 as smooth features (..., 2 WAVES)."""
    angles = share[..., None] * torch.pi * 2.0 ** torch.arange(WAVES, device=share.device)
    return torch.cat([angles.sin(), angles.cos()], -1)


class Identity(nn.Module):
    """Which tooth this is, and which of `patterns` it moves in."""

    def __init__(self, width: int, patterns: Sequence[str] = PATTERNS) -> None:
        super().__init__()
        self.patterns = list(patterns)
        self.embed = nn.Linear(KINDS + len(patterns) + 4, width)

    def add_pattern(self, pattern: str) -> None:
        """An input for one more pattern, which has no effect until it is trained."""
        weight, at = self.embed.weight.data, KINDS + len(self.patterns)
        self.embed.weight = nn.Parameter(
            torch.cat([weight[:, :at], torch.zeros_like(weight[:, :1]), weight[:, at:]], 1)
        )
        self.embed.in_features += 1
        self.patterns.append(pattern)

    def forward(self, batch: Batch) -> Tensor:
        position = batch.kinds % 8
        place = [batch.sides, batch.kinds // 8 * 2 - 1, position / 3 - 1, (position < 3) * 2 - 1]  # each about ±1
        # A batch counts patterns as this release lists them, which need not be as the model does.
        own = batch.patterns.new_tensor([PATTERNS.index(name) if name in PATTERNS else -1 for name in self.patterns])
        one_hots = nn.functional.one_hot(batch.kinds, KINDS), batch.patterns[:, None] == own
        return self.embed(torch.cat([*one_hots, torch.stack(place, -1)], -1).float())


class Layer(nn.Module):
    """A GRU along each tooth's motion, both ways in time, and then the graph network across the teeth."""

    def __init__(self, width: int, interaction: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.gru = nn.GRU(width, width // 2, bidirectional=True)
        self.graph = GatedGraph(width, max(width // 4, 32)) if interaction else None

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        normed = self.norm(features)
        # Under autocast cuDNN runs a GRU in float16, whatever was asked for, and small gradients would vanish.
        with torch.autocast("cuda", enabled=False):
            features = features + self.gru(normed, normed.new_zeros(2, normed.shape[1], self.gru.hidden_size))[0]
        return features + self.graph(features, neighbours) if self.graph else features


class Denoiser(nn.Module):
    def __init__(self, design: Design, patterns: Sequence[str] = PATTERNS, noise: NoiseSchedule | None = None) -> None:
        super().__init__()
        self.design, self.noise, width = design, noise or NoiseSchedule(), design.width
        self.identity = Identity(width, patterns)
        self.conditions = perceptron(24 + 1 + CODE_SIZE + 2 * WAVES, width, width)
        self.by_step = nn.Linear(4 * 6 + 4 * WAVES + 1 + 2 * (GROUPS + 1), width)
        self.layers = nn.ModuleList(Layer(width, design.interaction) for _ in range(design.layers))
        self.feel = nn.ModuleList(nn.Linear(CONTACT_FEATURES, width) for _ in range(design.layers * design.contacts))
        self.heads = nn.ModuleList(nn.Linear(width, 3 * 6 + 4) for _ in range(design.layers))
        for head in self.heads.parameters():
            nn.init.zeros_(head)
        self.spread: Tensor  # how fast (6,), in UNITs, the training plans depart from the line
        self.register_buffer("spread", torch.full((6,), 0.05))

    @torch.no_grad()
    def expect(self, spread: Tensor) -> None:
        """Rescale for other plans, without changing what is predicted from pure noise.

        Detours are hundredths of a millimetre and a clinic's own timing is whole ones; both must be near 1 to learn.
        """
        for parameter in self.heads.parameters():
            parameter.view(len(parameter), -1)[:12] *= (self.spread / spread).repeat(2)[:, None]
        self.spread.copy_(spread)

    @property
    def builds_on_earlier(self) -> bool:
        """Whether a pass of sampling starts from the last pass's estimate, to clear the contacts that it left."""
        return self.design.contacts and bool(self.spread.max() < NEAR_THE_LINE)

    def diffused(self, batch: Batch, motion: Tensor) -> Tensor:
        """What the noise is added to: the motion's departure from the line, at a size near 1."""
        return (motion - self.line(batch)) / batch.unit / (USUAL_DEPARTURE * self.spread)

    def motion(self, batch: Batch, diffused: Tensor) -> Tensor:
        return self.line(batch) + diffused * batch.unit * (USUAL_DEPARTURE * self.spread)

    def line(self, batch: Batch) -> Tensor:
        """The motion (L + 1, T, 6) that this denoiser departs from."""
        return batch.guide if self.design.timing else batch.straight

    def forward(self, batch: Batch, noisy: Tensor, levels: Tensor, earlier: Tensor | None = None) -> Tensor:
        """The clean `diffused` motion (L + 1, T, 6), given a `noisy` one, `levels` (T,) and any `earlier` estimate."""
        features = self._embedded(batch, noisy, levels)
        estimate = (
            torch.zeros_like(noisy)
            if earlier is None or not self.builds_on_earlier
            else earlier * (USUAL_DEPARTURE * self.spread)
        )
        pushes = None
        for index, (layer, head) in enumerate(zip(self.layers, self.heads, strict=True)):
            if self.design.contacts:
                felt, pushes = _contacts(batch, estimate.detach())
                features = features + self.feel[index](torch.cat([felt, (estimate.detach() / self.spread).asinh()], -1))
            features = layer(features, batch.neighbours)
            estimate = estimate + self._correction(batch, head(features).float() * OUTPUT_GAIN, pushes)
        return estimate / (USUAL_DEPARTURE * self.spread)

    @torch.inference_mode()
    def sample(self, batch: Batch, noise: Tensor, passes: int | None = None) -> Tensor:
        """A motion (L + 1, T, 6) from `noise` of that shape."""

        def predict(noisy: Tensor, level: int, earlier: Tensor | None) -> Tensor:
            return self(batch, noisy, torch.full_like(batch.kinds, level), earlier)

        passes = (passes or self.noise.passes) if self.design.diffusion else 1
        return self.motion(batch, self.noise.ddim(predict, noise, passes))

    def _correction(self, batch: Batch, outputs: Tensor, pushes: Tensor | None) -> Tensor:
        """A departure from three velocities: a free one, a change of pace on the line, and bends at contacts."""
        free, pace, compliance, forces = outputs.split([6, 6, 6, 4], -1)
        ticks = torch.diff(batch.clock, dim=0, prepend=batch.clock[:1])[..., None]
        velocity = self.spread * (FREE_GAIN * free + pace * batch.totals / batch.unit)
        if pushes is not None:
            forces = forces.unflatten(-1, (2, 2))
            forces = forces + batch.across(forces)  # equal and opposite
            bends = (forces[..., None] * pushes).sum((2, 3)) * (1 + 2 * compliance) * ticks
            velocity = velocity - (bends.cumsum(0) - bends)
        path = (velocity * ticks).cumsum(0)
        return path - batch.clock[..., None] * path[-1]

    def _embedded(self, batch: Batch, noisy: Tensor, levels: Tensor) -> Tensor:
        design, unit = self.design, batch.unit
        frames = torch.cat(
            [
                (batch.places / unit).flatten(1) / USUAL_PLACE,
                batch.totals / unit / USUAL_TOTAL,
                batch.efforts / USUAL_EFFORT,
            ],
            -1,
        )
        conditions = [
            frames * design.frames,
            batch.stages.log()[:, None] - USUAL_LOG_STAGES,
            batch.codes * design.shape,
            waves(levels / self.noise.steps) * design.diffusion,
        ]
        line = self.line(batch) / unit * design.frames
        pace = torch.diff(line, dim=0, prepend=line[:1]) * batch.steps
        efforts = pace.abs() * batch.efforts / ((batch.totals / unit).abs() + 1e-3)
        time = torch.linspace(0, 1, len(line), device=line.device)[:, None].expand_as(batch.clock)
        by_step = [
            noisy.asinh() * design.diffusion / USUAL_NOISY,
            line / USUAL_TOTAL,
            pace / USUAL_PACE,
            efforts,
            waves(time),
            waves(batch.clock),
        ]
        by_step.append(torch.full_like(time, FEWEST_STEPS / batch.steps)[..., None])
        # Clinicians' phases tend to end when some group of teeth could have arrived, or start when it has to set out.
        phases = torch.cat([batch.phases, batch.efforts.amax(1, keepdim=True)], 1)
        middles = batch.clock[..., None] - 0.5 / batch.steps
        by_step += [
            (PHASE_SHARPNESS * (since - phases)).tanh() * (0.5 * design.timing * design.frames)
            for since in (middles, 1 - middles)
        ]
        own = self.identity(batch) + self.conditions(torch.cat(conditions, -1))
        return own + self.by_step(torch.cat(by_step, -1))


@torch.no_grad()
def _contacts(batch: Batch, estimate: Tensor) -> tuple[Tensor, Tensor]:
    """Features of the contacts that are left, and each side's pushes (L + 1, T, 2, 2, 6): by depth, and by nearness."""
    with torch.autocast(estimate.device.type, enabled=False):
        depths = batch.depths_after(estimate * batch.unit)
        deepest = depths.amax(-1, keepdim=True)
        weights = ((depths - deepest) / SOFTNESS_MM).clamp(min=-20).exp()
        pushes = -(weights[..., None, :] @ batch.slopes)[..., 0, :] / weights.sum(-1, keepdim=True) * batch.unit
        pushes = pushes * (batch.neighbours[:, :2, None] != NOBODY)
    pressure = 2 * (deepest / PRESSING_MM).clamp(min=0).log1p()
    readable = pushes * pushes.new_tensor(PUSH_SCALE)
    depth_at_scales = [(deepest / scale_mm).tanh() for scale_mm in DEPTH_SCALES_MM]
    felt = torch.cat([*depth_at_scales, pressure, readable, pressure * readable], -1)
    nearness = (deepest / GRAZING_MM + 1).sigmoid() * (deepest > -UNFELT_GAP_MM)
    strengths = torch.cat([pressure, nearness], -1)
    return felt.flatten(2), strengths[..., None] * (pushes * pushes.new_tensor(COMPLIANCE))[..., None, :]
