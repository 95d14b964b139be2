"""What the networks read: the teeth of one or more cases in one flat list, so a missing tooth has no node at all.

Movements are `cuspid_shared.movements`: six numbers from a tooth's initial frame, in mm and degrees, whose signs mean
the same in all quadrants. Nothing here depends on how the scan lay. T counts teeth, and L steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

EDGES = ("mesial", "distal", "symmetric", "occlusal")
NOBODY = -1
UNIT = (1.0, 1.0, 1.0, 4.0, 4.0, 4.0)  # of the movements, in the networks and the noise
_BY_STEP = ("clock", "guide", "depths_mm", "slopes", "truth")


@dataclass(frozen=True, eq=False)
class Batch:
    kinds: Tensor  # (T,) jaw and position
    sides: Tensor  # (T,) -1 on the right, 1 on the left
    patterns: Tensor  # (T,) index into PATTERNS
    neighbours: Tensor  # (T, 4) the tooth across each of EDGES, or NOBODY
    facing: Tensor  # (T, 2) the side, 0 mesial or 1 distal, that each adjacent tooth turns to this one
    places: Tensor  # (T, 2, 6) the initial and the target frame, as movements from the tooth's mean place in its jaw
    totals: Tensor  # (T, 6) the offset between the two
    efforts: Tensor  # (T, 6) the share of its limit that each movement uses, at an even pace
    phases: Tensor  # (T, GROUPS) the share of its arch's time that groups of teeth and movements take at full speed
    stages: Tensor  # (T,) of the tooth's arch
    codes: Tensor  # (T, 16) shape
    clock: Tensor  # (L + 1, T) runs from 0 to 1 while the tooth is free to move
    guide: Tensor  # (L + 1, T, 6) the straight line, timed by the pattern
    depths_mm: Tensor  # (L + 1, T, 2, K) along the guide, the deepest contacts on each side, beyond what is allowed
    slopes: Tensor  # (L + 1, T, 2, K, 6) how those depths grow with this tooth's movements
    # Only training and the step-by-step baseline read the rest.
    starts: Tensor  # (T, 4, 4) the initial frames
    signs: Tensor  # (T, 6) from movements to shifts and rotation vectors
    points: Tensor  # (T, N, 3) some of the farthest points, in the tooth's frame
    patches: Tensor  # (T, 4, M, 3) the points nearest to each neighbour
    truth: Tensor  # (L + 1, T, 6)

    @property
    def steps(self) -> int:
        return len(self.clock) - 1

    @property
    def unit(self) -> Tensor:
        return self.totals.new_tensor(UNIT)

    @property
    def straight(self) -> Tensor:
        """The straight line (L + 1, T, 6) at an even pace."""
        return self.clock[..., None] * self.totals

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to(self, device: torch.device) -> "Batch":
        return Batch(**{name: tensor.to(device) for name, tensor in self.tensors().items()})

    def with_steps(self, steps: int) -> "Batch":
        """Resampled evenly to a number of steps that divides the present one."""
        return replace(self, **{name: getattr(self, name)[:: self.steps // steps] for name in _BY_STEP})

    def mirrored(self) -> "Batch":
        """The same case with left and right exchanged, as the denoiser sees it."""
        return replace(self, sides=-self.sides)

    def depths_after(self, departure: Tensor) -> Tensor:
        """The contacts' depths (L + 1, T, 2, K), to first order, when teeth depart (L + 1, T, 6) from the guide."""
        own = (self.slopes @ departure[:, :, None, :, None])[..., 0]
        return self.depths_mm + own + self.across(own)

    def across(self, by_side: Tensor) -> Tensor:
        """Of values (L + 1, T, 2, ...) on each side of each tooth, those of the side that faces it."""
        index = 2 * self.neighbours[:, :2].clamp(min=0) + self.facing
        return by_side.flatten(1, 2).index_select(1, index.flatten()).view_as(by_side)


def joined(batches: Sequence[Batch]) -> Batch:
    first_tooth, shifted = 0, []
    for batch in batches:
        neighbours = torch.where(batch.neighbours == NOBODY, NOBODY, batch.neighbours + first_tooth)
        shifted.append(batch.tensors() | {"neighbours": neighbours})
        first_tooth += len(batch.kinds)
    return Batch(**{name: torch.cat([one[name] for one in shifted], int(name in _BY_STEP)) for name in shifted[0]})
