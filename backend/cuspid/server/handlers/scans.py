"""Corrections of a scan's labels. The client keeps the `surface` and its `record`, and sends both each time."""

from typing import Any

import numpy as np

from cuspid.intake.scan import GUM, Scan
from cuspid.intake.segmenting.corrections import Corrector
from cuspid.intake.segmenting.draft import Eye
from cuspid.teeth import prepare as prepare_teeth
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan.entries import ScanRecord

from ..request import Request
from .intake import for_blender

__all__ = ["correct", "prepare"]

EDITS = ("added", "removed", "merged", "split", "renumbered", "brushed", "redrawn", "confirmed", "segmented_again")


def prepare(request: Request, surface: Mesh, record: ScanRecord) -> None:
    """So that the first correction is as quick as the others."""
    _corrector(request, surface, record).prepare()


def correct(
    request: Request, surface: Mesh, record: ScanRecord, edit: str, arguments: dict[str, Any]
) -> dict[str, Any]:
    """After a method of `Corrector`: the new `record`, and what is to change in the scene.

    `kept` gives the new number of each tooth whose mesh is the same; the others are gone. `teeth` are the meshes
    that were cut anew, with their `frames`. `gum` is None where it has not changed.
    """
    if edit not in EDITS:
        raise BadInput(f"There is no correction '{edit:.40}'. Install the same version of Cuspid at both ends.")
    corrector = _corrector(request, surface, record)
    before, after = corrector.scan, getattr(corrector, edit)(**arguments)
    kept = after.same_teeth(before)
    teeth = {it: for_blender(mesh) for it in after.teeth if it not in kept.values() and (mesh := after.tooth(it))}
    gum = None if np.array_equal(before.labels == GUM, after.labels == GUM) else after.cut(GUM)
    frames = (
        {tooth: prepared.frame for tooth, prepared in prepare_teeth(teeth, request.workspace).items()} if teeth else {}
    )
    return {"record": after.record(), "kept": kept, "teeth": teeth, "frames": frames, "gum": gum and for_blender(gum)}


def _corrector(request: Request, surface: Mesh, record: ScanRecord) -> Corrector:
    return Corrector(Scan.from_record(surface, record), Eye(request.workspace))
