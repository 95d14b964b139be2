"""Replacing a set of files that has one for each stage."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..files import staged

MODEL_NAMES = r"(upper|lower)_\d{2,3}\.stl|template_(upper|lower)\.stl"


@contextmanager
def replacing(folder: str | os.PathLike[str], names: str) -> Iterator[Path]:
    """Like `staged`; then the earlier files that match the pattern `names`, and were not written again, are removed."""
    with staged(folder) as scratch:
        yield scratch
        fresh = {file.name for file in scratch.iterdir()}
    for file in Path(folder).iterdir():
        if re.fullmatch(names, file.name) and file.name not in fresh:
            file.unlink()
