"""Teaching the segmenter from labelled jaws, simulated or scanned, seen from random directions."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from cuspid.learning import processes
from cuspid.learning.blocks import device_of
from cuspid.learning.curves import History
from cuspid.learning.loop import Schedule, train
from cuspid.learning.model_files import run_folder
from cuspid.learning.precision import fast_arithmetic
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import Progress

from .network import COARSE, FILE, KIND, TO_CENTRE, TOOTH, UP, UPPER, Segmenter, features, kind_of
from .views import PIXEL_MM, View, looking_from

CROP, CROPS = 96, 8  # pixels a side, and crops a step
VIEWS_A_JAW, STEPS_A_JAW, JAWS_AT_HAND = 5, 8, 100
FINE_TUNING_RATE = 5e-4
INSIDE_OUT_CHANCE = 0.05


@dataclass(frozen=True, eq=False)
class LabelledJaw:
    mesh: Mesh
    teeth: np.ndarray  # (F,) each triangle's tooth, counted from 1; 0 is none
    centres: np.ndarray  # (1 + T, 3) of each tooth's bare surface
    numbers: list[int]  # (T,) in FDI
    up: np.ndarray  # (3,) toward the other jaw


class Lesson(NamedTuple):
    """One view, with the truth in its axes."""

    depth: np.ndarray  # (H, W)
    teeth: np.ndarray  # (H, W)
    centres: np.ndarray  # (1 + T, 3) in millimetres from the first pixel
    names: np.ndarray  # (1 + T, 2) each tooth's kind, and whether it is an upper one
    up: np.ndarray


class SegmenterObjective(torch.nn.Module):
    """`jaw(index)` gives the same jaw every time. Training passes through `count` of them, a few at a time."""

    def __init__(self, network: Segmenter, jaw: Callable[[int], LabelledJaw], count: int) -> None:
        super().__init__()
        self.network, self.count = network, max(count, JAWS_AT_HAND)
        self._lessons = lru_cache(JAWS_AT_HAND + 50)(lambda index: lessons(jaw(index), np.random.default_rng(index)))

    def forward(self, random: np.random.Generator, share: float) -> dict[str, Tensor]:
        jaws = int(share * (self.count - JAWS_AT_HAND)) + random.integers(JAWS_AT_HAND, size=CROPS)
        crops = [_cropped(self._lessons(index)[random.integers(VIEWS_A_JAW)], random) for index in jaws.tolist()]
        device = device_of(self.network)
        depth, truth, names = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*crops, strict=True))
        images = features(depth)
        with fast_arithmetic(device):
            said, named = self.network(images)
        seen, on_tooth = depth.isfinite(), truth[:, TOOTH]
        wrong = functional.binary_cross_entropy_with_logits(said[:, TOOTH], on_tooth, reduction="none")
        misses = (said - truth).abs() * on_tooth[:, None] / on_tooth.sum().clamp(min=1)
        tooth, centre, up = (wrong * seen).sum() / seen.sum(), misses[:, TO_CENTRE].sum(), misses[:, UP].sum()
        misnamed = functional.cross_entropy(named[:, KIND], names[:, 0], reduction="none", label_smoothing=0.05)
        misplaced = functional.binary_cross_entropy_with_logits(named[:, UPPER], names[:, 1].float(), reduction="none")
        on_tooth = on_tooth[:, COARSE // 2 :: COARSE, COARSE // 2 :: COARSE]
        kind, jaw = ((wrong * on_tooth).sum() / on_tooth.sum().clamp(min=1) for wrong in (misnamed, misplaced))
        loss = 2.5 * tooth + 0.25 * centre + 0.2 * up + 0.15 * (kind + jaw)
        return {"loss": loss, "tooth": tooth, "centre": centre, "up": up, "kind": kind, "jaw": jaw}


def fine_tune(
    start: Path | None,
    out: Path,
    own: Sequence[LabelledJaw],
    simulated: Callable[[int], LabelledJaw],
    schedule: Schedule,
    device: torch.device,
    progress: Progress,
) -> History:
    """From the model `start` to the model `out`. Every other jaw is simulated, so that rare mouths stay known."""
    network = Segmenter.load(start or FILE, device)
    key = hashlib.sha256(Path(start or FILE).read_bytes())
    for jaw in own:
        key.update(jaw.mesh.hash.encode() + jaw.teeth.tobytes() + bytes(jaw.numbers))

    def mixed(index: int) -> LabelledJaw:
        return simulated(index // 2) if index % 2 else own[index // 2 % len(own)]

    objective = SegmenterObjective(network, mixed, max(schedule.steps // STEPS_A_JAW, 2 * len(own)))
    history = train(objective, schedule, run_folder(out), data_key=key.hexdigest(), progress=progress)
    if processes.is_leader():
        network.trainings.append({"data": "labelled", "jaws": len(own), "steps": history[-1]["step"]})
        network.save(out)
    return history


def lessons(jaw: LabelledJaw, random: np.random.Generator) -> list[Lesson]:
    found = []
    names = np.array([(0, 0), *((kind_of(tooth), fdi.arch_of(tooth) == "upper") for tooth in jaw.numbers)])
    tilts = [abs(random.normal(0, 10)), random.uniform(0, 30), *random.uniform(25, 52, 2), random.uniform(30, 85)]
    for tilt in tilts:
        axes = looking_from(jaw.up, tilt, *random.uniform(0, 360, 2)) * [[random.choice((-1, 1))], [1], [1]]
        view = View.of(jaw.mesh, axes, jaw.mesh.vertices[::50], border_mm=CROP * PIXEL_MM / 8)
        depth, teeth = _as_scanned(view.depth, random), np.where(view.faces < 0, 0, jaw.teeth[view.faces])
        if random.random() < INSIDE_OUT_CHANCE:  # an open scan from behind, where crowns are pits
            depth, teeth = np.where(np.isfinite(depth), -depth, depth), 0 * teeth
        found.append(Lesson(depth, teeth.astype(np.int8), jaw.centres @ axes.T - view.corner, names, axes @ jaw.up))
    return found


def smooth_noise(random: np.random.Generator, shape: tuple[int, ...], pixels: float) -> np.ndarray:
    """An image of about unit spread, which changes over so many pixels."""
    coarse = random.standard_normal([int(side / pixels) + 2 for side in shape], np.float32)
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def _as_scanned(depth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Scanners bridge crevices, blur and roughen, and decimation flattens what is small."""
    seen = np.isfinite(depth)
    if not seen.any():
        return depth
    height = np.maximum(depth, depth[seen].min())
    if random.random() < 0.5:
        height = height + random.uniform(0.3, 1) * np.minimum(ndimage.grey_closing(height, 3) - height, 2.5)
    # Blurring is along the surface, so it moves no point far, and leaves outlines sharp.
    height = height + (ndimage.gaussian_filter(height, random.uniform(0, 1.1)) - height).clip(-0.25, 0.25)
    for pixels, most_mm in ((1.0, 0.03), (2.5, 0.1), (6.0, 0.2)):
        height = height + most_mm * random.random() ** 2 * smooth_noise(random, depth.shape, pixels)
    return np.where(seen, height, -np.inf).astype(np.float32)


def _cropped(lesson: Lesson, random: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Depths (CROP, CROP), and what the network should say of them, finely and coarsely. Most crops are near teeth."""
    short = [(0, max(CROP - side, 0)) for side in lesson.depth.shape]
    depth, teeth = np.pad(lesson.depth, short, constant_values=-np.inf), np.pad(lesson.teeth, short)
    places = np.argwhere(
        teeth[::4, ::4] if teeth[::4, ::4].any() and random.random() < 0.7 else np.isfinite(depth[::4, ::4])
    )
    middle = 4 * random.choice(places) + random.integers(-24, 25, 2) if len(places) else np.zeros(2, int)
    top, left = (middle - CROP // 2).clip(0, np.subtract(depth.shape, CROP))
    depth, teeth = (image[top : top + CROP, left : left + CROP] for image in (depth, teeth))
    rows, columns = PIXEL_MM * np.mgrid[top : top + CROP, left : left + CROP]
    truth = np.empty((7, CROP, CROP), np.float32)
    truth[TOOTH], truth[UP] = teeth > 0, lesson.up[:, None, None]
    truth[TO_CENTRE] = np.where(teeth > 0, lesson.centres.T[:, teeth] - [columns, rows, depth], 0)
    return depth, truth, lesson.names.T[:, teeth[COARSE // 2 :: COARSE, COARSE // 2 :: COARSE]]
