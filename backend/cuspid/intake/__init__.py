"""From users' files, or meshes with names, to a `Case`. docs/input.md describes what is read and recognized."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cuspid.files.size_checks import require_mesh_count
from cuspid.files.stl import write_stl
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from .case import Case
from .folders import mesh_files, read_file, read_mesh, read_meshes, require_files_within_limits
from .meshes.bodies import without_specks
from .meshes.names import says_hardware, tooth_in_name
from .meshes.samples import sample, spreads
from .meshes.sorting import find_gums, with_arches_split
from .meshes.units import scaled
from .options import Options
from .recognition import Recognized, recognize, recognize_with

__all__ = [
    "Recognized",
    "load_case",
    "meshes_for_plan",
    "read_mesh",
    "read_meshes",
    "recognize",
    "tooth_in_name",
    "write_stl",
]

SMALLEST_GUM_SPREAD_MM = 7.0


def load_case(
    initial: str | os.PathLike[str],
    target: str | os.PathLike[str] | None = None,
    *,
    notation: str | None = None,
    units: str | float | None = None,
    numbers: Mapping[str, int] | None = None,
    jaw: str | None = None,
) -> Case:
    """Read a case from a folder or a file, and its target from another. Teeth that the target lacks get no motion.

    The options are needed only where a message asks for them:
    notation: 'fdi', 'universal' or 'palmer'; or 'none', to ignore the names and go by the geometry.
    units: 'mm', 'cm', 'm', 'in' or 'um', or the unit's length in millimetres.
    numbers: FDI numbers by a file's or an object's name; 0 leaves that mesh out.
    jaw: 'upper' or 'lower', where the files hold only one.
    """
    options = Options.checked(notation, units, numbers, jaw)
    start = read_meshes(initial, options.left_out)
    return recognize_with(start, None if target is None else read_meshes(target, options.left_out), options).case


def meshes_for_plan(initial: str | os.PathLike[str], plan: Plan) -> Case:
    """The case that a plan was made for. Its teeth are found by their content, so their names do not matter."""
    files = mesh_files(Path(initial))
    require_mesh_count(len(files))
    meshes: dict[str, Mesh] = {}
    faults = []
    for name, file in files.items():
        try:
            require_files_within_limits({name: file})
            meshes |= {key: mesh for key, mesh in read_file(name, file).items() if not mesh.flaw}
        except BadInput as error:  # it matters only if a tooth is missing
            faults.append(f" {error}")

    by_hash, others = {}, {}
    wanted = set(plan.meshes.values())
    for name, mesh in with_arches_split(meshes).items():
        mesh = clean = scaled(mesh, plan.mm_per_input_unit)
        if mesh.hash not in wanted:
            points = sample(mesh)
            if points is not None and spreads(points)[2] > SMALLEST_GUM_SPREAD_MM and not says_hardware(name):
                others[name] = mesh
            with suppress(BadInput):
                clean = without_specks(mesh, name)
        if clean.hash in wanted:
            by_hash[clean.hash] = clean
            others.pop(name, None)
    if missing := [tooth for tooth, digest in plan.meshes.items() if digest not in by_hash]:
        raise BadInput(
            f"The plan was made for other meshes: {fdi.listed(missing)} cannot be found in {initial}. "
            f"Give the files that it was made from, or plan again.{''.join(faults[:1])}"
        )
    teeth = {tooth: by_hash[digest] for tooth, digest in sorted(plan.meshes.items())}
    samples = {tooth: points for tooth, mesh in teeth.items() if others and (points := sample(mesh)) is not None}
    gums = {arch: others[name] for name, arch in find_gums(others, samples).items()}
    return Case(teeth, {tooth: poses[-1] for tooth, poses in plan.poses.items()}, gums, plan.mm_per_input_unit)
