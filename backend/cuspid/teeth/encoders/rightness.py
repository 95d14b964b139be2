"""The frame encoder's opinion of frames that were found already."""

import numpy as np
import torch

from cuspid.anatomy.mean_crowns import MIRROR
from cuspid.learning.blocks import device_of
from cuspid_shared import fdi

from .inputs import as_right_side, kind_index, seen_from
from .networks import FrameEncoder


@torch.inference_mode()
def rightness_of(teeth: list[int], clouds: np.ndarray, network: FrameEncoder, frames: np.ndarray) -> np.ndarray:
    """The log odds (T,) that each of `frames` (T, 4, 4) is about right for its cloud (T, FRAME_POINTS, 6)."""
    mirrors = np.array([MIRROR if fdi.is_left(tooth) else np.eye(4) for tooth in teeth])
    seen, device = seen_from(mirrors @ frames @ mirrors, as_right_side(teeth, clouds)), device_of(network)
    kinds = torch.tensor([kind_index(tooth) for tooth in teeth], device=device)
    return network(torch.as_tensor(seen, dtype=torch.float32, device=device), kinds).rightness.double().cpu().numpy()
