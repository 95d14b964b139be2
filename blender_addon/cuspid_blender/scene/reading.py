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

from . import edits, meshes, objects, outdated, transforms
from .records import CaseRecord, ToothRecord

READING = 0.0, "Reading the teeth"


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
        with meshes.as_if_seen(obj) as data:
            teeth[tooth] = _sound(f"Tooth {tooth}", meshes.read(data, start))
            meshes.hash_of(tooth, data, start, teeth[tooth])  # so that the panel need not
        yield READING
    return teeth


def read_object(called: str, obj: bpy.types.Object, matrix: np.ndarray) -> Steps[Mesh]:
    with meshes.as_if_seen(obj) as data:
        mesh = _sound(called, meshes.read(data, matrix))
    yield READING
    return mesh


def _sound(called: str, mesh: Mesh) -> Mesh:
    if mesh.flaw:
        raise BadInput(f"{called} {mesh.flaw}. Repair it, or delete it.")
    _ = mesh.hash  # now, one mesh between two redraws, and not all at once when they are sent
    return mesh


def require_made_for(plan: Plan, teeth: dict[int, Mesh]) -> None:
    hashes = {tooth: mesh.hash for tooth, mesh in teeth.items()}
    if changed := {tooth for tooth, _ in hashes.items() ^ plan.meshes.items()}:
        raise BadInput(
            f"The plan is outdated. The mesh or the number of {fdi.listed(changed)} has changed. Plan again."
        )


def read_planned_case(scene: bpy.types.Scene) -> Steps[PlannedCase]:
    """The stored plan with its meshes; refused if it is outdated."""
    plan = outdated.require_current(scene)
    edits.settle(scene)
    teeth = yield from read_teeth(scene)
    require_made_for(plan, teeth)
    return PlannedCase(plan, teeth, (yield from read_gums(scene)), CaseRecord(scene).placement)


def read_gums(scene: bpy.types.Scene) -> Steps[dict[Arch, Mesh]]:
    """The scanned ones."""
    to_case, gums = np.linalg.inv(CaseRecord(scene).placement), {}
    for arch, obj in objects.scanned_gums(scene).items():
        gums[arch] = yield from read_object(f"The {arch} gum", obj, to_case @ transforms.world(obj))
    return gums
