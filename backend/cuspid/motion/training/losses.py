"""The paper's four losses on a predicted motion, and one on its increments."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn

from cuspid.learning.blocks import nearest
from cuspid_shared.errors import BadInput

from ..model.batch import EDGES, NOBODY, Batch

DELTA_MM = 0.1
OCCLUSAL = EDGES.index("occlusal")


@dataclass(frozen=True)
class LossWeights:
    """Zero switches a loss off. The first four are the paper's λ3 to λ6."""

    reconstruction: float = 10.0
    frame: float = 1.0
    chamfer: float = 0.1
    collision: float = 0.1
    increment: float = 60.0  # on the rotation and translation errors that evaluation reports
    signed: bool = True  # the collision loss on signed depths; as published, its distance cannot see overlap

    @classmethod
    def parsed(cls, entries: Iterable[str], signed: bool) -> "LossWeights":
        """The defaults, changed by entries such as 'collision=0'."""
        weights = {name: weight for name, weight in asdict(cls()).items() if name != "signed"}
        for entry in entries:
            name, _, weight = entry.partition("=")
            if name not in weights or not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d)?", weight):
                raise BadInput(
                    f"Cannot read the loss {entry}. Give one of {', '.join(weights)}, and a weight: frame=2."
                )
            weights[name] = float(weight)
        return cls(**weights, signed=signed)


def motion_losses(batch: Batch, motion: Tensor, weights: LossWeights, cases: int) -> dict[str, Tensor]:
    """Each loss in use on `motion` (L + 1, T, 6), and their weighted sum as "loss"."""
    error = (motion - batch.truth) / batch.unit
    losses = {"reconstruction": error.square().mean()}
    if weights.frame:
        turned = _quaternions(motion) - _quaternions(batch.truth)
        losses["frame"] = (_length(turned) + _length(error[..., :3]))[1:-1].mean()
    if weights.increment:
        steps = (motion - batch.truth).diff(dim=0) * batch.steps / 20
        losses["increment"] = (_length(steps[..., :3]) + _length(steps[..., 3:])).mean()
    per_case = 19 / (batch.steps - 1) / cases  # the paper sums over pairs and over its 19 inner steps
    unsigned = weights.collision and not weights.signed
    if weights.chamfer or unsigned:
        vectors, apart_mm = chamfer_vectors(batch, motion)
    if weights.chamfer:
        misses = nn.functional.smooth_l1_loss(vectors, chamfer_vectors(batch, batch.truth)[0], reduction="none")
        losses["chamfer"] = misses.mean((2, 3)).sum() * per_case
    if unsigned:
        losses["collision"] = lennard_jones(_length(vectors).amin(-1) + DELTA_MM, apart_mm).sum() * per_case
    elif weights.collision:
        # A plan is never blamed for what the true one does, which may lie far from the guide.
        allowed = batch.depths_after(batch.truth - batch.guide).amax(-1).clamp(min=0)
        depths = (batch.depths_after(motion - batch.guide).amax(-1) - allowed).clamp(min=0).tanh()
        losses["collision"] = lennard_jones(-depths, depths.new_tensor(8.0)).sum() / 2 * per_case
    by_name = asdict(weights)
    return {"loss": torch.stack([by_name[name] * loss for name, loss in losses.items()]).sum(), **losses}


def lennard_jones(distance_mm: Tensor, scale_mm: Tensor) -> Tensor:
    """The paper's equation 12, raised by 1 so that teeth that just touch cost nothing."""
    return (1 - (1 + distance_mm / scale_mm) ** -6).square()


def chamfer_vectors(batch: Batch, motion: Tensor) -> tuple[Tensor, Tensor]:
    """For adjacent and opposing teeth at the inner steps: vectors (L - 1, P, 2 M, 3) from each point of their contact
    patches to the nearest on the other, and the distance (L - 1, P) between their centres."""
    rotations, centres = frames_after(batch, motion[1:-1])
    others = batch.neighbours[:, [0, 1, OCCLUSAL]]
    own, edge = ((others != NOBODY) & (others > torch.arange(len(others), device=others.device)[:, None])).nonzero().T
    other = others[own, edge]
    back = torch.where(edge < 2, batch.facing[own, edge.clamp(max=1)], OCCLUSAL)
    apart = centres[:, other] - centres[:, own]
    a = batch.patches[own, torch.where(edge < 2, edge, OCCLUSAL)] @ rotations[:, own].mT
    b = batch.patches[other, back] @ rotations[:, other].mT + apart[:, :, None]
    return torch.cat([nearest(a, b) - a, nearest(b, a) - b], 2), _length(apart)


def frames_after(batch: Batch, motion: Tensor) -> tuple[Tensor, Tensor]:
    """The teeth's axes (L, T, 3, 3) and centres (L, T, 3) after the movements `motion` (L, T, 6)."""
    vectors = motion * batch.signs
    turn, axes = vectors[..., 3:], batch.starts[:, :3, :3]
    angle = _length(turn)[..., None, None]
    eye = torch.eye(3, device=turn.device)
    cross = torch.linalg.cross(eye.expand(*turn.shape[:-1], 3, 3), turn[..., None, :])
    rotation = eye + angle.sin() / angle * cross + 2 * ((angle / 2).sin() / angle).square() * (cross @ cross)
    return axes @ rotation, batch.starts[:, :3, 3] + (axes * vectors[..., None, :3]).sum(-1)


def _quaternions(motion: Tensor) -> Tensor:
    half_turn = torch.deg2rad(motion[..., 3:]) / 2
    half_angle = _length(half_turn)[..., None]
    return torch.cat([half_angle.cos(), half_angle.sin() / half_angle * half_turn], -1)


def _length(vectors: Tensor) -> Tensor:
    """Smooth at zero, where still teeth are."""
    return (vectors.square().sum(-1) + 1e-9).sqrt()
