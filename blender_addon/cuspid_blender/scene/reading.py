"""The scene's case as plain data, in case coordinates."""

from dataclasses import dataclass

import bpy
import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh, require_within_limits
from cuspid_shared.plan import Plan
from cuspid_shared.wire.client import Steps

from . import edits, meshes, objects, transforms, treatment
from .records import CaseRecord, CrownRecord, ToothRecord


@dataclass(frozen=True, eq=False)
class PlannedCase:
    plan: Plan
    teeth: dict[int, Mesh]
    gums: dict[Arch, Mesh]  # scanned ones only
    placement: np.ndarray  # (4, 4), from case coordinates to the world


def read_teeth(scene: bpy.types.Scene) -> Steps[dict[int, Mesh]]:
    """Each tooth's mesh at its start. Call `edits.settle` first."""
    found = objects.teeth(scene)
    require_within_limits({f"Tooth {t}": meshes.triangle_count(meshes.as_seen(obj)) for t, obj in found.items()})
    teeth = {}
    for tooth, obj in found.items():
        if (start := ToothRecord(obj).start) is None:
            raise BadInput(f"Tooth {tooth} is new to the case. Plan again.")
        teeth[tooth] = yield from read_object(f"Tooth {tooth}", meshes.as_seen(obj), start)
    return teeth


def read_object(called: str, data: bpy.types.Mesh, matrix: np.ndarray) -> Steps[Mesh]:
    mesh = meshes.read(data, matrix)
    if mesh.flaw:
        raise BadInput(f"{called} {mesh.flaw}. Repair it, or delete it.")
    _ = mesh.hash  # now, one mesh between two redraws, and not all at once when they are sent
    yield 0.0, "Reading the teeth"
    return mesh


def require_made_for(plan: Plan, teeth: dict[int, Mesh]) -> None:
    hashes = {tooth: mesh.hash for tooth, mesh in teeth.items()}
    if changed := {tooth for tooth, _ in hashes.items() ^ plan.meshes.items()}:
        raise BadInput(f"The plan is out of date: {fdi.listed(changed)} changed since it was made. Plan again.")


def read_planned_case(scene: bpy.types.Scene) -> Steps[PlannedCase]:
    """The stored plan with its meshes; refused if the teeth are no longer those that it was made for."""
    edits.settle(scene)
    if not (plan := treatment.stored_plan(scene)):
        raise BadInput("There is no plan for the teeth as they now start. Press Plan.")
    teeth = yield from read_teeth(scene)
    require_made_for(plan, teeth)
    placement = CaseRecord(scene).placement
    gums = {}
    for arch, obj in objects.scanned_gums(scene).items():
        to_case = np.linalg.inv(placement) @ transforms.world(obj)
        gums[arch] = yield from read_object(f"The {arch} gum", obj.data, to_case)
    if unseated := [tooth for tooth, obj in objects.crowns(scene).items() if CrownRecord(obj).unseated]:
        raise BadInput(f"The crown for {fdi.listed(unseated)} was reshaped. Select it and press Seat Again.")
    return PlannedCase(treatment.without_deleted_crowns(scene, plan), teeth, gums, placement)
