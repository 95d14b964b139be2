"""From one jaw's surface to a labelled scan."""

import os
from dataclasses import replace

import numpy as np

from cuspid.files.size_checks import require_scan_triangles, require_sound
from cuspid.geometry.compiled import small_matrices
from cuspid.segmentation.survey import Glance
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh

from ..numbering.arches import FEWEST_TEETH
from ..options import Options
from ..scan import GUM, Scan
from .doubts import doubts
from .draft import Draft, Eye
from .mending import mended
from .naming import SURE

CLEAR_JAW = 10.0  # the margin in cost at which the shape alone settles the jaw
MOSTLY = 0.5


@small_matrices()
def segment(
    mesh: Mesh,
    jaw: str | None = None,
    *,
    model: str | os.PathLike[str] | None = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
) -> Scan:
    """The teeth of one jaw's scan, in millimetres and lying anyhow. `jaw` is needed only if its shape misleads."""
    arch, eye = Options.checked(jaw=jaw).jaw, Eye(workspace, model)
    mesh = Mesh(np.asarray(mesh.vertices), np.asarray(mesh.faces))
    require_scan(mesh, "The scan")
    glance = eye.glance(mesh)
    require_one_jaw(glance, "the scan")
    draft = eye.draft(mesh, glance)
    require_enough(len(draft.pieces), "the scan")
    return labelled(draft, arch or likelier_jaw(draft), is_told=arch is not None)


def require_scan(mesh: Mesh, name: str) -> None:
    require_scan_triangles(len(mesh.faces), name)
    if (mesh.vertices.shape[1:], mesh.faces.shape[1:]) != ((3,), (3,)) or mesh.faces.dtype.kind not in "iu":
        raise BadInput(f"{name} is not vertices (V, 3) and whole-numbered triangles (F, 3). Give those.")
    require_sound(mesh, name)


def require_one_jaw(glance: Glance, name: str) -> None:
    if glance.teeth and glance.shows_both_jaws:
        raise BadInput(f"There are teeth of both jaws in {name}, as in a scan of the bite. Give each jaw's own scan.")
    require_enough(glance.teeth and len(glance.peaks.centres), name)


def require_enough(teeth: int, name: str) -> None:
    if not teeth:
        raise BadInput(f"No teeth were found in {name}. Give the scan of a jaw that has teeth, and check its unit.")
    if teeth < FEWEST_TEETH:
        raise BadInput(
            f"Fewer than {FEWEST_TEETH} teeth were found in {name}, too few to number. Give a scan of more of the arch."
        )


def likelier_jaw(draft: Draft) -> Arch:
    return max(fdi.ARCHES, key=draft.favours)


def labelled(draft: Draft, arch: Arch, *, is_told: bool = True, earlier: Scan | None = None) -> Scan:
    """With numbers and doubts. What a person has settled in an `earlier` scan of this surface stays."""
    of_faces, pieces, liked = draft.found.patches.of_faces, draft.pieces, {}
    settled = np.zeros(len(of_faces), bool) if earlier is None or earlier.corrected is None else earlier.corrected
    if earlier and not earlier.smooth:  # its labels came with its file
        settled = settled | (earlier.labels != GUM)
    if earlier and settled.any():
        areas, taken = draft.found.patches.areas, draft.patches_of(settled)
        liked = {draft.piece_of(earlier.labels == tooth): (tooth, SURE) for tooth in sorted(earlier.settled)}
        free = [it for it in pieces if areas @ (it.chosen & taken) < MOSTLY * it.area_mm2]
        pieces = [*liked, *(draft.piece(it.chosen & ~taken) for it in free)]
    pieces, named = mended(draft, pieces, arch, liked)
    require_enough(len(named.numbers), "the scan")
    labels, reserved = np.full(len(draft.found.pieces), GUM), {tooth for tooth, _ in liked.values()}
    for index, tooth in named.numbers.items():
        if tooth not in reserved:
            labels[pieces[index].chosen] = tooth
    faces = labels[of_faces] if earlier is None else np.where(settled, earlier.labels, labels[of_faces])
    erased = {*named.numbers.values()} - {*np.unique(faces).tolist()}
    reasons = doubts(draft.found, pieces, named, draft.patches_of(settled))
    if not is_told and draft.favours(arch) < CLEAR_JAW:
        reasons |= dict.fromkeys(named.numbers.values(), "jaw")
    unsure = tuple(sorted(reasons.keys() - reserved - erased))
    if earlier is None:
        return Scan(draft.mesh, faces, unsure, reasons, smooth=True)
    kept = {tooth: earlier.reasons.get(tooth, "") for tooth in reserved.intersection(earlier.unsure)}
    return replace(earlier, labels=faces, unsure=tuple(sorted({*unsure, *kept})), reasons=reasons | kept)
