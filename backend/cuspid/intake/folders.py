"""Files and folders as meshes with names, in the files' own coordinates and units."""

import os
from collections.abc import Collection
from pathlib import Path

from cuspid.files import FORMATS, count_triangles, read_objects, reading_errors, size_checks
from cuspid.geometry.parts import joined
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.files.kinds import is_stage_model
from cuspid_shared.mesh import Mesh, require_within_limits

from .meshes import names

MOST_PIECES_OF_A_TOOTH = 4
OTHER_FORMATS = (".3ds", ".3mf", ".dae", ".dcm", ".drc", ".fbx", ".gltf", ".off", ".step", ".stp", ".vtk", ".wrl")


def read_meshes(path: str | os.PathLike[str], leave_out: Collection[str] = ()) -> dict[str, Mesh]:
    """The meshes of a folder or a file. An object or a labelled part is named like 'upper.vtp: label 14'."""
    files = {
        name: file
        for name, file in mesh_files(Path(path)).items()
        if not any(names.answers_to(name, given) for given in leave_out)
    }
    require_nothing_unreadable(Path(path), leave_out)
    require_files_within_limits(files)
    return {key: mesh for name, file in files.items() for key, mesh in read_file(name, file).items()}


def mesh_files(path: Path) -> dict[str, Path]:
    """The mesh files of a folder and of its subfolders that are named after a jaw, without hidden ones."""
    with reading_errors(path):
        if not path.is_dir():
            path.stat()
            return {path.name: path}
        entries = [entry for entry in sorted(path.iterdir()) if not is_stage_model(entry)]
        folders = [entry for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
        entries += [entry for jaw in folders if names.arch_in_name(jaw.name) for entry in sorted(jaw.iterdir())]
        files = [
            file for file in entries if file.suffix.lower() in FORMATS and file.name[0] != "." and not file.is_dir()
        ]
    if not files:
        instead = f"one of its folders, such as {folders[0].name}" if folders else "a folder with a file for each tooth"
        raise BadInput(f"{path} holds no STL, OBJ, PLY, GLB or VTP file. Give {instead}.")
    return {file.relative_to(path).as_posix(): file for file in files}


def require_nothing_unreadable(path: Path, leave_out: Collection[str] = ()) -> None:
    """A tooth or a jaw that is there only in a format that Cuspid does not read would pass for a missing one."""

    def what(name: str) -> object:
        stem = name.rpartition(".")[0]
        return stem if names.says_one_tooth(stem) else names.arch_in_name(stem)

    others = [it.name for it in sorted(path.glob("[!.]*")) if it.suffix.lower() in OTHER_FORMATS]
    readable = {what(name) for name in mesh_files(path)} if others else set()
    has_teeth = bool(readable - {None, *fdi.ARCHES})  # a whole jaw beside them is not needed
    for name in others:
        is_needed = what(name) not in (None, *readable, *fdi.ARCHES * has_teeth)
        if is_needed and not any(names.answers_to(name, given) for given in leave_out):
            raise BadInput(
                f"Cuspid cannot read {name}. Save it as STL, OBJ, PLY, GLB or VTP, or move it out of the folder."
            )


def read_file(name: str, file: Path) -> dict[str, Mesh]:
    objects = read_objects(file)
    inner_teeth = {names.tooth_in_name(inner) for inner in objects} - {None}
    has_number = names.has_number(file.name)
    if len(objects) == 1:
        is_whole = has_number or not inner_teeth
    else:  # materials, or a crown and its root, are pieces of the tooth that the file is named after
        labelled = any(inner.startswith("label ") for inner in objects)
        is_whole = has_number and len(objects) <= MOST_PIECES_OF_A_TOOTH and len(inner_teeth) < 2 and not labelled
    if is_whole:
        return {name: joined(objects.values())}
    return {f"{name}{names.OBJECT_MARK}{inner or 'unnamed'}": mesh for inner, mesh in objects.items()}


def require_files_within_limits(files: dict[str, Path]) -> None:
    """From the headers, before anything is read in full."""
    size_checks.require_mesh_count(len(files))
    total = 0
    for name, file in files.items():
        count = count_triangles(file)
        if names.says_one_tooth(name):  # a scan or a gum may be larger
            require_within_limits({name: count})
        size_checks.require_case_triangles(total := total + count)
