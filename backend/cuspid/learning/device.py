"""Where networks run. Importing this does not import torch."""

import logging
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import torch

Result = TypeVar("Result")

OUT_OF_MEMORY = "The GPU ran out of memory, so Cuspid now runs on the CPU. Start it again to go back to the GPU."


class Device:
    """The named device, else that of the environment variable CUSPID_DEVICE, else CUDA where there is one."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self.fell_back = False  # to the CPU, for good

    @property
    def current(self) -> "torch.device":
        import torch

        return torch.device("cpu" if self.fell_back else self._chosen)

    @cached_property
    def _chosen(self) -> str:
        import torch

        return self._name or os.environ.get("CUSPID_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")

    def run(self, work: Callable[["torch.device"], Result]) -> Result:
        """`work` on this device, and again on the CPU if the GPU is full."""
        try:
            return work(self.current)
        except RuntimeError as error:
            # A card too full even to start CUDA raises a plain error. Under torchrun, one process cannot leave alone.
            if "out of memory" not in str(error) or "TORCHELASTIC_RUN_ID" in os.environ:
                raise
        if not self.fell_back:
            self.fell_back = True
            logging.getLogger("cuspid").warning(OUT_OF_MEMORY)
        return work(self.current)
