"""From a client's files or objects to numbered teeth in millimetres."""

from typing import Any

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.geometry.surface import weld
from cuspid.intake import Recognized, read_meshes, recognize
from cuspid.intake.folders import mesh_files
from cuspid.intake.meshes.names import says_one_tooth
from cuspid.intake.options import LEFT_OUT
from cuspid.teeth import prepare
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import Progress

from ..uploads import unpacked

__all__ = ["frames", "identify", "load", "names_one_tooth", "target", "wanted_files"]

Folder = dict[str, Any]  # `path` as the user knows it, `files` {name: bytes}, and `only`, the file meant, or ""


def names_one_tooth(progress: Progress, name: str) -> bool:
    return says_one_tooth(name)


def wanted_files(progress: Progress, path: str, names: list[str], only: str) -> list[str]:
    """Which of a folder's files must be sent: the meshes, and the labels that go with them."""
    with unpacked(dict.fromkeys(names, b""), only, path) as copy:
        meshes = set(mesh_files(copy))
    stems = {name.rpartition(".")[0] for name in meshes}
    return [name for name in names if name in meshes or (name.lower().endswith(".json") and name[:-5] in stems)]


def load(progress: Progress, initial: Folder, target: Folder | None, options: dict[str, Any]) -> dict[str, Any]:
    """A case from files, with its meshes."""
    progress(0.1, "Reading the files")
    meshes, ends = _read(initial, options), _read(target, options) if target else None
    progress(0.3, "Recognizing the teeth")
    found = recognize(meshes, ends, **options)
    progress(0.6, "Finding the teeth's axes")
    teeth = {tooth: _smooth(mesh) for tooth, mesh in found.case.teeth.items()}
    gums = {arch: _smooth(mesh) for arch, mesh in found.case.gums.items()}
    return _described(found) | frames(progress, teeth) | {"teeth": teeth, "gums": gums}


def identify(progress: Progress, meshes: dict[str, Mesh], options: dict[str, Any]) -> dict[str, Any]:
    """Which of a scene's objects are which teeth and gums, and the unit that they are in."""
    progress(0.1, "Recognizing the teeth")
    found = recognize(meshes, **options)
    return _described(found) | frames(progress, found.case.teeth) | {"numbers": found.numbers, "gums": found.gums}


def target(progress: Progress, teeth: dict[int, Mesh], folder: Folder, options: dict[str, Any]) -> dict[str, Any]:
    """Each tooth's motion to where the folder has it."""
    progress(0.1, "Matching the target's teeth")
    names = {tooth: f"Tooth {tooth} in the scene" for tooth in teeth}
    numbers = {name: tooth for tooth, name in names.items()} | options.get("numbers", {})
    start = {names[tooth]: mesh for tooth, mesh in teeth.items()}
    return _described(recognize(start, _read(folder, options), **options | {"numbers": numbers}))


def frames(progress: Progress, teeth: dict[int, Mesh]) -> dict[str, Any]:
    """The teeth's frames, and the jaw's."""
    found = {tooth: prepared.frame for tooth, prepared in prepare(teeth).items()}
    return {"frames": found, "jaw": jaw_frame(found)}


def _read(folder: Folder, options: dict[str, Any]) -> dict[str, Mesh]:
    left_out = [name for name, tooth in options.get("numbers", {}).items() if tooth == LEFT_OUT]
    with unpacked(folder["files"], folder["only"], folder["path"]) as copy:
        return read_meshes(copy, left_out)


def _described(found: Recognized) -> dict[str, Any]:
    case = found.case
    return {"target": case.target, "mm_per_input_unit": case.mm_per_input_unit, "notes": case.notes}


def _smooth(mesh: Mesh) -> Mesh:
    """Welded, so that Blender shades it smoothly, and with the same hash.

    Blender allows no triangle to use a vertex twice, and welding forgets the sign of a zero: such triangles stay apart.
    """
    given = Mesh(mesh.vertices.astype(np.float32), mesh.faces)
    welded = weld(given)
    vertices, faces = welded.vertices.astype(np.float32), welded.faces
    vertices[faces] = corners = given.vertices[given.faces]
    apart = (faces == np.roll(faces, 1, axis=1)).any(1) | (np.signbit(vertices[faces]) != np.signbit(corners)).any(
        (1, 2)
    )
    faces[apart] = len(vertices) + np.arange(3 * apart.sum()).reshape(-1, 3)
    return Mesh(np.vstack([vertices, corners[apart].reshape(-1, 3)]), faces)
