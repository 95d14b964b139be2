"""Plans, automatic setups and contacts."""

from dataclasses import replace
from typing import Any

import numpy as np

from cuspid.geometry.contact import contacts as find_contacts
from cuspid.geometry.contact import near_pairs
from cuspid.intake.case import Case
from cuspid.planning import alternatives
from cuspid.planning.planner import faced_teeth
from cuspid.setup import auto_setup
from cuspid.teeth import prepare
from cuspid.workspace import Workspace
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Settings
from cuspid_shared.wire.messages import Upload

from ..request import Request
from ..self_test import self_test_plan
from ..uploads import model_path

__all__ = ["contacts", "plan", "setup"]

MAX_ALTERNATIVES = 16
CONTACT_PATCH_MM = 0.3


def warm_up(workspace: Workspace) -> None:
    self_test_plan(workspace)


def plan(
    request: Request,
    teeth: dict[int, Mesh],
    target: dict[int, np.ndarray] | None,
    settings: Settings,
    mm_per_input_unit: float = 1.0,
    notes: tuple[str, ...] = (),
    model: Upload | None = None,
    count: int = 1,
) -> list[Plan]:
    """Up to `count` plans. `settings.model` only names the `model`: a client never chooses a path here."""
    if not 1 <= count <= MAX_ALTERNATIVES:
        raise BadInput(f"Cannot make {count} alternatives. Ask for 1 to {MAX_ALTERNATIVES}.")
    name = settings.without_folders().model
    if name and model is None and settings.method == "diffusion":
        raise BadInput(f"The settings name the model {name}, which was not sent. Send it, or name none for ours.")
    if model is not None:
        name = name or f"unnamed, with SHA-256 {model.hash.removeprefix('file:')}"
    case = Case(teeth, target, mm_per_input_unit=mm_per_input_unit, notes=tuple(notes))
    plans = alternatives(
        case, replace(settings, model=model_path(model)), count, workspace=request.workspace, progress=request.progress
    )
    return [replace(made, settings=replace(made.settings, model=name)) for made in plans]


def setup(request: Request, teeth: dict[int, Mesh], settings: Settings) -> dict[str, Any]:
    request.progress(0.0, "Preparing the teeth")
    prepared, relation = faced_teeth(Case(teeth), settings, request.workspace)
    found = auto_setup(
        prepared, settings, in_bite=relation.in_bite, workspace=request.workspace, progress=request.progress
    )
    notes = [*filter(None, [relation.note]), *found.notes]
    return {"target": found.target, "notes": notes, "frames": {n: tooth.frame for n, tooth in prepared.items()}}


def contacts(request: Request, teeth: dict[int, Mesh], poses: dict[int, np.ndarray], gap_mm: float) -> dict[str, Any]:
    """Points (C, 3) where teeth at `poses` are within `gap_mm` of each other, their depths (C,) and teeth (C, 2)."""
    prepared = prepare(teeth, request.workspace)
    solids, stacked = [prepared[tooth].solid for tooth in poses], np.array(list(poses.values()))[:, None]
    pairs = near_pairs(solids, stacked, gap_mm)
    found = find_contacts(solids, stacked, pairs, -gap_mm, patch_mm=CONTACT_PATCH_MM)
    return {"points": found.point, "depths_mm": found.depth_mm, "teeth": np.array(list(poses))[pairs[found.pair]]}
