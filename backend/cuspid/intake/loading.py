"""From a path to a case: a folder or a file of meshes, or a saved case."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cuspid.files.size_checks import require_mesh_count
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, fault
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from .case import Case
from .case_file import saved_case_at
from .checking import with_checked_labels
from .folders import mesh_files, read_file, read_meshes, require_files_within_limits
from .meshes.bodies import without_specks
from .meshes.jaws import holds_loose_teeth
from .meshes.names import answers_to, number_option, says_hardware
from .meshes.samples import sample, spreads
from .meshes.sorting import find_gums, with_arches_split
from .meshes.units import scaled
from .numbering.identify import Identity
from .options import LEFT_OUT, Options
from .recognition import Recognized, recognize_with
from .segmenting.surfaces import may_be_scans, scans_of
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
    workspace: Workspace = DEFAULT_WORKSPACE,
) -> Case:
    """Read a case from a folder, a file or a saved case, and its target from another, in place of a saved one.

    Raw scans are segmented. Teeth that the target lacks get no motion.

    The options are needed only where a message asks for them:
    notation: 'fdi', 'universal' or 'palmer'; or 'none', to ignore the names and go by the geometry.
    units: 'mm', 'cm', 'm', 'in' or 'um', or the unit's length in millimetres.
    numbers: FDI numbers by a file's or an object's name; 0 leaves that mesh out.
    jaw: 'upper' or 'lower', where the files hold only one.
    """
    options = Options.checked(notation, units, numbers, jaw)
    ends = None if target is None else read_target(Path(target), options, workspace)
    return recognize_at(Path(initial), ends, options, workspace).case


def recognize_at(
    initial: Path, target: Mapping[str, Mesh] | None, options: Options, workspace: Workspace = DEFAULT_WORKSPACE
) -> Recognized:
    if file := saved_case_at(initial):
        return _corrected(Case.load(file), target, options)
    meshes = read_meshes(initial, options.left_out)
    if found := recognize_scans(meshes, target, options, workspace):
        return found
    found = recognize_with(meshes, target, options)
    if not found.case.gums:
        return found
    from .segmenting.draft import Eye
    from .segmenting.overlooked import with_overlooked_teeth

    case = with_overlooked_teeth(found.case, Eye(workspace))
    new = {f"{_name_of(tooth)} in the gum": tooth for tooth in case.teeth.keys() - found.case.teeth.keys()}
    return replace(found, case=case, numbers=found.numbers | new)


def recognize_scans(
    meshes: Mapping[str, Mesh],
    target: Mapping[str, Mesh] | None,
    options: Options,
    workspace: Workspace,
    model: Path | None = None,
) -> Recognized | None:
    """None unless the meshes are raw scans. Each jaw's `gums` entry has its scan's name."""
    if not may_be_scans(meshes) or holds_loose_teeth(meshes):
        return None
    from .segmenting.draft import Eye
    from .segmenting.raw import segmented

    if not (raw := segmented(meshes, options, Eye(workspace, model))):
        return None
    return replace(_corrected(raw.case, target, options), gums=raw.jaws, left_out=raw.left_out)


def segment_at(path: Path, options: Options, model: Path | None = None) -> Case:
    """The case of raw scans; or a saved case or labelled scans, segmented again but for what a person has settled."""
    from .segmenting.corrections import Corrector
    from .segmenting.draft import Eye

    if not saved_case_at(path):
        found = recognize_scans(read_meshes(path, options.left_out), None, options, DEFAULT_WORKSPACE, model)
        if found:
            return found.case
    case = recognize_at(path, None, options).case
    if not case.scans:
        raise BadInput(f"{path} holds separate teeth, so there is nothing to segment. Plan it, or keep it with `save`.")
    for arch, scan in case.scans.items():
        case = case.with_scan(arch, Corrector(scan, Eye(model=model)).segmented_again())
    case.settings.require_teeth_among(case.teeth)
    return with_checked_labels(case)


def _corrected(case: Case, target: Mapping[str, Mesh] | None, options: Options) -> Recognized:
    """This case has its unit and its numbers, so of the options only corrections of numbers apply to it."""
    numbers = {name: tooth for tooth in case.teeth for name in (_name_of(tooth), str(tooth))}
    for name, tooth in options.numbers.items():
        if name not in numbers and not any(answers_to(other, name) for other in target or ()) and tooth != LEFT_OUT:
            example = _name_of(min(case.teeth))
            raise BadInput(number_option(name, tooth), f" names no tooth of the case. Give one like '{example}'.")
    if corrections := {numbers[name]: tooth for name, tooth in options.numbers.items() if name in numbers}:
        case = case.renumbered(corrections)
    case = with_checked_labels(case, corrections.values())
    if target is not None:
        case = with_target(case, target, options)
    gums = {f"{arch} gum": arch for arch in case.gums}
    return Recognized(case, {_name_of(tooth): tooth for tooth in case.teeth}, gums, [])


def read_target(path: Path, options: Options, workspace: Workspace = DEFAULT_WORKSPACE) -> dict[str, Mesh]:
    """A saved case or raw scans as a target stand for their teeth as they start."""
    if file := saved_case_at(path):
        case = Case.load(file)
    else:
        meshes = read_meshes(path, options.left_out)
        if not (found := recognize_scans(meshes, None, replace(options, numbers={}), workspace)):
            return meshes
        case = found.case
    return {f"FDI {tooth}": scaled(mesh, 1 / case.mm_per_input_unit) for tooth, mesh in case.teeth.items()}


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
        return Case(teeth, _last_poses(plan), saved.gums, plan.mm_per_input_unit, scans=saved.scans)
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

    cut = Case.from_scans(*scans_of(plan, meshes))
    by_hash, others = {mesh.hash: mesh for mesh in cut.teeth.values()}, dict[str, Mesh]()
    if not by_hash.keys() >= set(plan.meshes.values()) or len(cut.gums) < len(cut.scans):
        loose, others = _searched(with_arches_split(meshes), plan)
        by_hash |= loose
    if set(plan.meshes.values()) - by_hash.keys():  # an arch stays whole beside loose teeth, unless those were left out
        for name, mesh in meshes.items():
            by_hash |= _searched(with_arches_split({name: mesh}), plan)[0]
    teeth = _found(plan, by_hash, initial, "".join(faults[:1]))
    samples = {tooth: points for tooth, mesh in teeth.items() if others and (points := sample(mesh)) is not None}
    gums = {arch: others[name] for name, arch in find_gums(others, samples).items()}
    return Case(teeth, _last_poses(plan), gums | cut.gums, plan.mm_per_input_unit, scans=cut.scans)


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
