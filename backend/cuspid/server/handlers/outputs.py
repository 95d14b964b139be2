"""Gums, videos, exports and saved cases. Files travel back as bytes: the client decides where they are written."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cuspid.intake.case import Case
from cuspid.intake.case_file import USUAL_NAME
from cuspid.intake.scan import Scan
from cuspid.outputs.exporting import valid_treatment, written_files
from cuspid.outputs.treatment import Treatment
from cuspid_shared.delivery.animation import Animation
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import ScanRecord
from cuspid_shared.settings import Settings

from ..request import Request
from ..uploads import unpacked

__all__ = ["animation", "export", "saved_case"]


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


def saved_case(
    request: Request,
    teeth: dict[int, Mesh],
    target: dict[int, np.ndarray] | None,
    gums: dict[Arch, Mesh],
    scans: dict[Arch, tuple[Mesh, ScanRecord]],
    settings: Settings,
    mm_per_input_unit: float,
    notes: list[str],
    earlier: dict[str, Any] | None = None,
) -> np.ndarray:
    """The bytes of a .cuspid file. It is refused if the `earlier` file that it is to replace is another patient's."""
    labelled = {arch: Scan.from_record(surface, record) for arch, (surface, record) in scans.items()}
    case = Case(teeth, target, gums, mm_per_input_unit, tuple(notes), labelled, settings)
    place = earlier or {"files": {}, "only": USUAL_NAME, "path": ""}
    with unpacked(place["files"], place["only"], place["path"]) as file:
        return np.fromfile(case.save(file), np.uint8)
