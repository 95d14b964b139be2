"""The one place that chooses where networks run."""

import logging
import os
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

OUT_OF_MEMORY = "The GPU ran out of memory, so Cuspid now runs on the CPU. Start it again to go back to the GPU."
notes: list[str] = []  # for plans and the diagnosis


def best_device() -> torch.device:
    """CUDA where there is one, else the CPU. The environment variable CUSPID_DEVICE overrides it."""
    return torch.device("cpu") if notes else _chosen()


@cache
def _chosen() -> torch.device:
    return torch.device(os.environ.get("CUSPID_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu"))


def falls_back_to_cpu(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Runs `work` again on the CPU if the GPU is full. Networks that are kept must be kept by device."""

    @wraps(work)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return work(*arguments, **keywords)
        except RuntimeError as error:
            # A card too full even to start CUDA raises a plain error. Under torchrun, one process cannot leave alone.
            if "out of memory" not in str(error) or "TORCHELASTIC_RUN_ID" in os.environ:
                raise
        if not notes:
            notes.append(OUT_OF_MEMORY)
            logging.getLogger("cuspid").warning(OUT_OF_MEMORY)
        return work(*arguments, **keywords)

    return run
