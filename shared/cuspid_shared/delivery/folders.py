"""Replacing a set of files that has one for each stage."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ..errors import BadInput
from ..files import staged

MODEL_NAMES = r"(upper|lower)_\d{2,3}\.stl|template_(upper|lower)\.stl"
MODELS_INDEX = "models.json"
LEAST_MESH_BYTES = 1000


@contextmanager
def replacing(folder: str | os.PathLike[str], names: str) -> Iterator[Path]:
    """Like `staged`; then the earlier files that match the pattern `names`, and were not written again, are removed."""
    with staged(folder) as scratch:
        yield scratch
        fresh = {file.name for file in scratch.iterdir()}
    for file in Path(folder).iterdir():
        if re.fullmatch(names, file.name) and file.name not in fresh:
            file.unlink()


def replacing_export(folder: str | os.PathLike[str]) -> AbstractContextManager[Path]:
    """A tooth's own file can be called upper_11.stl too, and must not be taken for an earlier model."""
    for file in () if Path(folder, MODELS_INDEX).exists() else Path(folder).glob("*.stl"):
        if re.fullmatch(MODEL_NAMES, file.name) and file.stat().st_size > LEAST_MESH_BYTES:
            raise BadInput(f"{file} is not from an earlier export, and would be lost. Export to another folder.")
    return replacing(folder, MODEL_NAMES)
