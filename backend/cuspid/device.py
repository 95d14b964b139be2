"""The one place that chooses where networks run."""

import os
from functools import cache

import torch


@cache
def best_device() -> torch.device:
    """CUDA where there is one, else the CPU. The environment variable CUSPID_DEVICE overrides it."""
    return torch.device(os.environ.get("CUSPID_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu"))
