"""From a path to a case: a folder or a file of meshes, or a saved case."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cuspid.files.size_checks import require_mesh_count
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, fault
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from .case import Case
from .case_file import saved_case_at
from .checking import with_checked_labels
from .folders import mesh_files, read_file, read_meshes, require_files_within_limits
from .meshes.bodies import without_specks
from .meshes.names import answers_to, number_option, says_hardware
from .meshes.samples import sample, spreads
from .meshes.sorting import find_gums, with_arches_split
from .meshes.units import scaled
from .numbering.identify import Identity
from .options import LEFT_OUT, Options
from .recognition import Recognized, recognize_with
from .target import find_motions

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
    """Read a case from a folder, a file or a saved case, and its target from another, in place of a saved one.

    Teeth that the target lacks get no motion.

    The options are needed only where a message asks for them:
    notation: 'fdi', 'universal' or 'palmer'; or 'none', to ignore the names and go by the geometry.
    units: 'mm', 'cm', 'm', 'in' or 'um', or the unit's length in millimetres.
    numbers: FDI numbers by a file's or an object's name; 0 leaves that mesh out.
    jaw: 'upper' or 'lower', where the files hold only one.
    """
    options = Options.checked(notation, units, numbers, jaw)
    return recognize_at(Path(initial), None if target is None else read_target(Path(target), options), options).case


def recognize_at(initial: Path, target: Mapping[str, Mesh] | None, options: Options) -> Recognized:
    """A saved case has its unit and its numbers, so of the options only corrections of numbers apply to it."""
    if not (file := saved_case_at(initial)):
        return recognize_with(read_meshes(initial, options.left_out), target, options)
    case = Case.load(file)
    numbers = {name: tooth for tooth in case.teeth for name in (_name_of(tooth), str(tooth))}
    for name, tooth in options.numbers.items():
        if name not in numbers and not any(answers_to(other, name) for other in target or ()) and tooth != LEFT_OUT:
            example = _name_of(min(case.teeth))
            raise BadInput(number_option(name, tooth), f" names no tooth of the saved case. Give one like '{example}'.")
    if corrections := {numbers[name]: tooth for name, tooth in options.numbers.items() if name in numbers}:
        case = case.renumbered(corrections)
    case = with_checked_labels(case, corrections.values())
    if target is not None:
        case = with_target(case, target, options)
    gums = {f"{arch} gum": arch for arch in case.gums}
    return Recognized(case, {_name_of(tooth): tooth for tooth in case.teeth}, gums, [])


def read_target(path: Path, options: Options) -> dict[str, Mesh]:
    """A saved case as a target stands for its teeth as they start."""
    if file := saved_case_at(path):
        case = Case.load(file)
        return {f"FDI {tooth}": scaled(mesh, 1 / case.mm_per_input_unit) for tooth, mesh in case.teeth.items()}
    return read_meshes(path, options.left_out)


def with_target(case: Case, target: Mapping[str, Mesh], options: Options) -> Case:
    """A case whose teeth are known already, with each tooth's motion to where `target` has it."""
    numbers = {f"the case's {_name_of(tooth)}": tooth for tooth in case.teeth}
    start = {name: case.teeth[tooth] for name, tooth in numbers.items()}
    motions, notes = find_motions(start, Identity(numbers, 1.0, "fdi"), case.teeth, target, options)
    return replace(case, target=motions, notes=tuple(dict.fromkeys([*case.notes, *notes])))


def _name_of(tooth: int) -> str:
    return f"tooth {tooth}"


def meshes_for_plan(initial: str | os.PathLike[str], plan: Plan) -> Case:
    """The case that a plan was made for. Its teeth are found by their content, so their names do not matter."""
    if file := saved_case_at(Path(initial)):
        saved = Case.load(file)
        teeth = _found(plan, {mesh.hash: mesh for mesh in saved.teeth.values()}, initial)
        return Case(teeth, _last_poses(plan), saved.gums, plan.mm_per_input_unit)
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

    by_hash, others = _searched(with_arches_split(meshes), plan)
    if by_hash.keys() < set(plan.meshes.values()):  # an arch stays whole beside loose teeth, unless those were left out
        for name, mesh in meshes.items():
            by_hash |= _searched(with_arches_split({name: mesh}), plan)[0]
    teeth = _found(plan, by_hash, initial, "".join(faults[:1]))
    samples = {tooth: points for tooth, mesh in teeth.items() if others and (points := sample(mesh)) is not None}
    gums = {arch: others[name] for name, arch in find_gums(others, samples).items()}
    return Case(teeth, _last_poses(plan), gums, plan.mm_per_input_unit)


def _searched(meshes: Mapping[str, Mesh], plan: Plan) -> tuple[dict[str, Mesh], dict[str, Mesh]]:
    """The plan's teeth by their hashes, mended as intake mends them, and by name the meshes that may be gums."""
    by_hash, others = {}, {}
    wanted = set(plan.meshes.values())
    for name, mesh in meshes.items():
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
    return by_hash, others


def _found(plan: Plan, by_hash: dict[str, Mesh], where: object, hint: str = "") -> dict[int, Mesh]:
    if missing := [tooth for tooth, digest in plan.meshes.items() if digest not in by_hash]:
        raise BadInput(
            f"The plan was made for other meshes: {fdi.listed(missing)} cannot be found in {where}. "
            f"Give the files that it was made from, or plan again.{hint}",
            faults=[fault("other-mesh", missing, "the plan was made for another mesh")],
        )
    return {tooth: by_hash[digest] for tooth, digest in sorted(plan.meshes.items())}


def _last_poses(plan: Plan) -> dict[int, np.ndarray]:
    return {tooth: poses[-1] for tooth, poses in plan.poses.items()}
