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
UNUSABLE = "The GPU cannot be used (%s), so Cuspid runs on the CPU."


class Device:
    """The named device, else that of the environment variable CUSPID_DEVICE, else CUDA where it works."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self.fell_back = False  # to the CPU, for good
        self.cuda_failure = ""  # why a card that torch sees was not chosen

    @property
    def current(self) -> "torch.device":
        import torch

        return torch.device("cpu" if self.fell_back else self._chosen)

    @cached_property
    def _chosen(self) -> str:
        return self._name or os.environ.get("CUSPID_DEVICE") or ("cuda" if self._cuda_works() else "cpu")

    def _cuda_works(self) -> bool:
        """A build of torch calls a card available even if it has no kernels for it."""
        import torch

        if not torch.cuda.is_available():
            return False
        try:
            torch.ones(1, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}").add(1).item()  # torchrun gives each its own
        except RuntimeError as error:
            self.cuda_failure = str(error).strip().partition("\n")[0]
            logging.getLogger("cuspid").warning(UNUSABLE, self.cuda_failure)
        return not self.cuda_failure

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
