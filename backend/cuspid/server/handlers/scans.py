"""Corrections of a scan's labels. The client keeps the `surface` and its `record`, and sends both each time."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid.intake.scan import GUM, Scan, as_segmented
from cuspid.intake.segmenting.corrections import Corrector
from cuspid.intake.segmenting.draft import Eye
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan.entries import ScanRecord

from ..request import Request
from .intake import for_blender

__all__ = ["correct", "prepare"]

EDITS = ("added", "removed", "merged", "split", "renumbered", "brushed", "redrawn", "confirmed", "segmented_again")

_welded: WeakKeyDictionary[Mesh, Mesh] = WeakKeyDictionary()  # for as long as the store keeps a surface


def prepare(request: Request, surface: Mesh, record: ScanRecord) -> None:
    """So that the first correction is as quick as the others."""
    Corrector(_scan(surface, record), Eye(request.workspace)).prepare()


def correct(
    request: Request,
    surface: Mesh,
    record: ScanRecord,
    edit: str | None,
    arguments: dict[str, Any],
    numbers: dict[int, int] | None = None,
    absent: Collection[int] = (),
) -> dict[str, Any]:
    """After a method of `Corrector`, if any: the new `record`, its `teeth`, and what is to change in the scene.

    `numbers` are those that the client has given to teeth since the record was made. All else goes by them.
    `parts` are the meshes that were cut anew, by label, with those that were `absent` from the client's scene.
    `heirs` gives the new number of each tooth that lives on, and `parents` the tooth that each was mostly cut from.
    """
    if edit not in (None, *EDITS):
        raise BadInput(f"There is no correction '{edit:.40}'. Install the same version of Cuspid at both ends.")
    before = _with_numbers(_scan(surface, record), numbers or {})
    eye = Eye(request.workspace)
    after = getattr(Corrector(before, eye), edit)(**arguments) if edit else before
    kept = {new for old, new in after.same_teeth(before).items() if old not in absent}
    labels = [tooth for tooth in after.teeth if tooth not in kept]
    if GUM in absent or not np.array_equal(before.labels == GUM, after.labels == GUM):
        labels.insert(0, GUM)
    parts = on_all_cores(lambda label: _part(after, label), labels)
    found = {"record": after.record(), "teeth": after.teeth, "parts": dict(zip(labels, parts, strict=True))}
    return found | _descent(before, after)


def _scan(surface: Mesh, record: ScanRecord) -> Scan:
    """As `Scan.from_record`, without welding and hashing the surface at every click."""
    scan = Scan.from_record(surface, record | {"smooth": False})
    if not record["smooth"]:
        return scan
    if surface not in _welded:
        _welded[surface] = as_segmented(surface)
    return replace(scan, mesh=_welded[surface], smooth=True)


def _part(scan: Scan, label: int) -> Mesh | None:
    if not (mesh := scan.part(label)):
        return None
    is_ready = scan.smooth and not (mesh.faces == np.roll(mesh.faces, 1, axis=1)).any()
    return Mesh(mesh.vertices.astype(np.float32), mesh.faces) if is_ready else for_blender(mesh)


def _with_numbers(scan: Scan, numbers: Mapping[int, int]) -> Scan:
    if not numbers:
        return scan
    labels = scan.labels.copy()
    for tooth, number in numbers.items():
        labels[scan.labels == tooth] = number
    return replace(scan.confirmed([*numbers, *numbers.values()]), labels=labels)


def _descent(before: Scan, after: Scan) -> dict[str, dict[int, int]]:
    shared = after.shared_with(before)
    shared *= 2 * shared > np.minimum(shared.sum(0), shared.sum(1, keepdims=True))
    shared[GUM] = shared[:, GUM] = 0
    parents = {new: old for new in after.teeth if (old := int(shared[:, new].argmax()))}
    return {"parents": parents, "heirs": {old: new for new, old in parents.items() if shared[old].argmax() == new}}
