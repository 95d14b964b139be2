"""The network that reads a depth map: which pixels are tooth, and that tooth's centre, direction, kind and jaw."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cuspid.learning.model_files import WEIGHTS, ModelFile
from cuspid.learning.weights import load_weights, weights_of
from cuspid.workspace import Workspace
from cuspid_shared import fdi

from .views import PIXEL_MM

FILE, KIND_OF_FILE = WEIGHTS / "segmenter.safetensors", "segmentation model"
WIDTHS = (16, 32, 64, 96, 128)
TOOTH, TO_CENTRE, UP = 0, slice(1, 4), slice(4, 7)  # of its outputs: a logit, millimetres and a direction
KINDS = 8
KIND, UPPER, COARSE = slice(0, KINDS), KINDS, 4  # of its coarse outputs, which are logits for so many pixels a side
DEEPEST_MM = 16.0  # under the nearby peaks; anything deeper is as far as nothing
CENTRE_UNIT_MM = 4.0


def kind_of(tooth: int) -> int:
    """Counted from the midline. Third molars pass for second ones, and milk molars come last."""
    return KINDS - 1 if fdi.is_milk(tooth) and fdi.position(tooth) > 3 else min(fdi.position(tooth), 7) - 1


def features(depth: Tensor) -> Tensor:
    """What the network sees (B, 7, H, W) of depths (B, H, W): slopes and relief, but never where anything lies."""
    seen = depth[:, None].isfinite()
    height = depth[:, None].nan_to_num(neginf=-1e3)
    peak = functional.max_pool2d(functional.max_pool2d(height, 4), 7, 1, 3)
    peak = functional.interpolate(peak, scale_factor=4)
    height = torch.maximum(height, peak - DEEPEST_MM)
    down, along = torch.gradient(height, spacing=PIXEL_MM, dim=(2, 3))
    facing = (1 + along.square() + down.square()).rsqrt()
    wide = functional.interpolate(_blurred(functional.avg_pool2d(height, 4)), scale_factor=4, mode="bilinear")
    fine_relief, wide_relief = (3 * (height - _blurred(height))).tanh(), ((height - wide) / 2).tanh()
    under_peak = 1 + 2 * (height - peak) / DEEPEST_MM
    channels = [along * facing, down * facing, facing, fine_relief, wide_relief, under_peak, torch.ones_like(facing)]
    return (torch.cat(channels, 1) * seen).contiguous(memory_format=torch.channels_last)


def _blurred(images: Tensor) -> Tensor:
    """By a binomial filter of five pixels."""
    images = functional.pad(images, (2, 2, 2, 2), "replicate")
    for _ in range(4):
        images = images[..., 1:, :] + images[..., :-1, :]
        images = images[..., 1:] + images[..., :-1]
    return images / 256


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


class Segmenter(nn.Module):
    """A U-Net, from `features` to outputs (B, 7, H, W) in the view's axes, and coarse outputs (B, 9, H / 4, W / 4)."""

    def __init__(self, widths: Sequence[int] = WIDTHS, trainings: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__()
        self.widths, self.trainings = list(widths), list(trainings)
        self.first = _layer(7, widths[0])
        self.downs = nn.ModuleList(nn.Sequential(_layer(a, b, 2), _layer(b, b)) for a, b in pairwise(widths))
        self.narrowings = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.ups = nn.ModuleList(_layer(width, width) for width in widths[:-1])
        self.last = nn.Conv2d(widths[0], 7, 1)
        self.naming = nn.Sequential(
            nn.Conv2d(widths[2], widths[2], 1), nn.ReLU(True), nn.Conv2d(widths[2], KINDS + 1, 1)
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.first(images)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        merged = [levels.pop()]
        for narrowing, up in reversed(list(zip(self.narrowings, self.ups, strict=True))):
            merged.insert(0, up(levels.pop() + functional.interpolate(narrowing(merged[0]), scale_factor=2)))
        units = torch.tensor([1, *[CENTRE_UNIT_MM] * 3, 1, 1, 1], device=images.device)
        return self.last(merged[0]).float() * units[:, None, None], self.naming(merged[2]).float()

    def save(self, path: str | os.PathLike[str]) -> None:
        ModelFile(KIND_OF_FILE, weights_of(self, half=True), {"widths": self.widths, "trainings": self.trainings}).save(
            path
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: torch.device) -> "Segmenter":
        file = ModelFile.load(path, KIND_OF_FILE)
        network = cls(file.settings["widths"], file.settings["trainings"])
        load_weights(network, file.arrays)
        return network.to(device).eval()


def segmenter(model: str | os.PathLike[str] | None, device: torch.device, workspace: Workspace) -> Segmenter:
    """A clinic's own, or the shipped one. It is loaded again when its file has changed."""
    file = Path(model or FILE)
    key = (KIND_OF_FILE, file.resolve(), file.is_file() and file.stat().st_mtime_ns, device)
    return workspace.networks.made(key, lambda: Segmenter.load(file, device))
