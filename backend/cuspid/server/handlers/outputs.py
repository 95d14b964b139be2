"""Gums, videos and exports. Files travel back as pieces: the client decides where they are written."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cuspid.intake.case import Case
from cuspid.outputs.exporting import valid_treatment, written_files
from cuspid.outputs.treatment import Treatment
from cuspid_shared.delivery.animation import Animation
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from ..request import Request

__all__ = ["animation", "export"]


def animation(request: Request, plan: Plan, teeth: dict[int, Mesh], gums: dict[Arch, Mesh]) -> Animation:
    """Blender is about to render it, so the GPU memory that the networks left cached is given back."""
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
    return Treatment(Case(teeth, gums=gums), plan, *request).animation(request.progress)


def export(
    request: Request, plan: Plan, teeth: dict[int, Mesh], gums: dict[Arch, Mesh], name: str
) -> Iterator[tuple[str, np.ndarray]]:
    """Each file's name and bytes."""
    treatment = valid_treatment(Case(teeth, gums=gums), plan, *request)
    with tempfile.TemporaryDirectory(prefix="cuspid-") as folder:
        for file in written_files(treatment, Path(folder), name, request.progress):
            yield file.name, np.fromfile(file, np.uint8)
            file.unlink()
