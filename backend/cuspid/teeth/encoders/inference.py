"""Tooth frames and shape codes from the shipped encoders."""

import numpy as np
import torch

from cuspid.geometry.rotations import CUBE_TURNS, principal_axes
from cuspid.learning.blocks import device_of
from cuspid.learning.model_files import WEIGHTS, ModelFile
from cuspid.learning.weights import load_weights
from cuspid_shared import fdi, rigid

from .inputs import as_right_side, kind_index, seen_from
from .networks import FRAME_POINTS, FrameEncoder, ShapeEncoder

FILE, KIND = WEIGHTS / "tooth_encoders.safetensors", "pair of tooth encoders"
PASSES = 3


def encode_frames(
    teeth: list[int], clouds: np.ndarray, network: FrameEncoder, guesses: np.ndarray | None = None
) -> np.ndarray:
    """The frames (T, 4, 4) of teeth, given their `farthest_points` (T, N, 6).

    `guesses` (T, 3, 3) are rotations within about 70° of the frames, such as the arch suggests. Without them each tooth
    is tried in the 24 ways of lying along its principal axes, which takes longer and can turn a symmetric crown round.
    """
    clouds = as_right_side(teeth, clouds[:, :FRAME_POINTS])
    mirrors = np.array([np.diag([-1.0 if fdi.is_left(tooth) else 1.0, 1, 1, 1]) for tooth in teeth])
    centres = clouds[..., :3].mean(1, keepdims=True)
    if guesses is None:
        starts = principal_axes(clouds[..., :3])[:, None] @ CUBE_TURNS
    else:
        starts = (mirrors[:, :3, :3] @ guesses @ mirrors[:, :3, :3])[:, None]
    frames = rigid.compose(starts, centres)
    for _ in range(PASSES):
        frames, rightness = _corrected(teeth, clouds, frames, network)
    frames = np.take_along_axis(frames, rightness.argmax(1)[:, None, None, None], 1)
    return mirrors @ _corrected(teeth, clouds, frames, network)[0][:, 0] @ mirrors


@torch.inference_mode()
def _corrected(
    teeth: list[int], clouds: np.ndarray, frames: np.ndarray, network: FrameEncoder
) -> tuple[np.ndarray, np.ndarray]:
    """Better frames than the trials `frames` (T, K, 4, 4), and how right (T, K) each trial was."""
    seen = torch.as_tensor(seen_from(frames, clouds[:, None]), dtype=torch.float32, device=device_of(network))
    kinds = torch.tensor([kind_index(tooth) for tooth in teeth], device=device_of(network))
    by_trial = [network(trial, kinds) for trial in seen.unbind(1)]
    votes, centres, rightness = (torch.stack(part, 1).cpu().double().numpy() for part in zip(*by_trial, strict=True))
    real, imaginary = np.split(votes.mean(2), [1], axis=-1)
    sine = np.linalg.norm(imaginary, axis=-1, keepdims=True) + 1e-12
    return frames @ rigid.compose(rigid.rotation_of(2 * np.arctan2(sine, real) * imaginary / sine), centres), rightness


@torch.no_grad()
def encode_shapes(teeth: list[int], clouds: np.ndarray, network: ShapeEncoder) -> np.ndarray:
    """Shape codes (T, CODE_SIZE) of clouds (T, N, 6) that lie in their tooth frames."""
    right = torch.as_tensor(as_right_side(teeth, clouds), dtype=torch.float32, device=device_of(network))
    return network(right).cpu().numpy()


def shipped_encoders(device: torch.device) -> tuple[FrameEncoder, ShapeEncoder]:
    file = ModelFile.load(FILE, KIND)
    frames, shapes = FrameEncoder(), ShapeEncoder()
    load_weights(frames, file.under("frames/"))
    load_weights(shapes, file.under("shapes/"))
    return frames.to(device).eval(), shapes.to(device).eval()
