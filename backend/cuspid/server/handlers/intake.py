"""From a client's files or objects to numbered teeth in millimetres."""

from dataclasses import replace
from typing import Any

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.geometry.surface import weld
from cuspid.intake import recognize
from cuspid.intake.case import Case
from cuspid.intake.case_file import saved_case_at
from cuspid.intake.folders import mesh_files, require_nothing_unreadable
from cuspid.intake.loading import read_target, recognize_at, recognize_scans, with_target
from cuspid.intake.meshes.names import says_one_tooth
from cuspid.intake.options import Options
from cuspid.intake.scan import GUM
from cuspid.intake.segmenting.draft import Eye
from cuspid.intake.segmenting.overlooked import with_overlooked_teeth
from cuspid.planning.planner import problem_of
from cuspid.teeth import prepare
from cuspid.teeth.facing import faced
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.settings import Settings

from ..request import Request
from ..uploads import unpacked

__all__ = ["frames", "identify", "load", "names_one_tooth", "segment", "target", "wanted_files"]

SAME_MM = 0.004
Folder = dict[str, Any]  # `path` as the user knows it, `files` {name: bytes}, and `only`, the file meant, or ""


def names_one_tooth(request: Request, name: str) -> bool:
    return says_one_tooth(name)


def wanted_files(request: Request, path: str, names: list[str], only: str) -> list[str]:
    """Which of a folder's files must be sent: the meshes and the labels that go with them, or a saved case."""
    with unpacked(dict.fromkeys(names, b""), only, path) as copy:
        if saved := saved_case_at(copy):
            return [saved.name]
        meshes = set(mesh_files(copy))
        require_nothing_unreadable(copy)
    stems = {name.rpartition(".")[0] for name in meshes}
    return [name for name in names if name in meshes or (name.lower().endswith(".json") and name[:-5] in stems)]


def load(request: Request, initial: Folder, target: Folder | None, options: dict[str, Any]) -> dict[str, Any]:
    """A case from files, with its meshes, and its settings if it was saved. `automatic` tells of the target."""
    request.progress(0.1, "Reading the files")
    checked = Options.checked(**options)
    ends = _read_target(request, target, checked) if target else None
    request.progress(0.3, "Recognizing the teeth")
    with unpacked(initial["files"], initial["only"], initial["path"]) as copy:
        case = recognize_at(copy, ends, checked, request.workspace).case
        settings = case.settings if saved_case_at(copy) else None
    if settings:
        settings.require_known()
    automatic = bool(settings and settings.moves) and case.target is None
    if settings and settings.moves:  # in a scene, a move by number is part of the target
        problem, _ = problem_of(case, settings, request.workspace)
        motions = problem.end @ rigid.inverse(problem.start)
        case = replace(case, target=dict(zip(problem.numbers, motions, strict=True)))
    return _with_meshes(request, case, is_saved=settings is not None) | {"settings": settings, "automatic": automatic}


def segment(request: Request, meshes: dict[str, Mesh], options: dict[str, Any]) -> dict[str, Any] | None:
    """Like `load`, for a scene's objects, with the `jaws` by name. None if they are no raw scans."""
    request.progress(0.1, "Finding the teeth")
    found = recognize_scans(meshes, None, Options.checked(**options), request.workspace)
    return _with_meshes(request, found.case) | {"jaws": found.gums} if found else None


def identify(request: Request, meshes: dict[str, Mesh], options: dict[str, Any]) -> dict[str, Any]:
    """Which of a scene's objects are which teeth and gums, and the unit that they are in."""
    request.progress(0.1, "Recognizing the teeth")
    found = recognize(meshes, **options)
    if overlooked := with_overlooked_teeth(found.case, Eye(request.workspace)).teeth.keys() - found.case.teeth.keys():
        raise BadInput(
            f"The gum holds {fdi.listed(overlooked)}, which would be missing from the models. Separate that in Edit "
            "Mode, or import the case from its files, and Cuspid will cut it out."
        )
    return _described(found.case) | frames(request, found.case.teeth) | {"numbers": found.numbers, "gums": found.gums}


def target(request: Request, teeth: dict[int, Mesh], folder: Folder, options: dict[str, Any]) -> dict[str, Any]:
    """Each tooth's motion to where the folder has it."""
    request.progress(0.1, "Matching the target's teeth")
    checked = Options.checked(**options)
    return _described(with_target(Case(teeth), _read_target(request, folder, checked), checked))


def frames(request: Request, teeth: dict[int, Mesh], facing: dict[int, str] | None = None) -> dict[str, Any]:
    """The teeth's frames, and the jaw's."""
    prepared = prepare(teeth, request.workspace)
    if facing:  # as locked teeth, the others raise no question
        prepared = faced(prepared, Settings(facing=facing, lock=tuple(teeth)), None, request.workspace)
    found = {number: tooth.frame for number, tooth in prepared.items()}
    return {"frames": found, "jaw": jaw_frame(found)}


def _read_target(request: Request, folder: Folder, options: Options) -> dict[str, Mesh]:
    with unpacked(folder["files"], folder["only"], folder["path"]) as copy:
        return read_target(copy, options, request.workspace)


def _with_meshes(request: Request, case: Case, is_saved: bool = False) -> dict[str, Any]:
    """`to_scan` has each tooth and gum that belongs to a scan. See `_to_scan`."""
    request.progress(0.6, "Finding the teeth's axes")
    teeth = {tooth: for_blender(mesh) for tooth, mesh in case.teeth.items()}
    gums = {arch: for_blender(mesh) for arch, mesh in case.gums.items()}
    surfaces, to_scan = {arch: for_blender(scan.mesh) for arch, scan in case.scans.items()}, {}
    for arch, scan in case.scans.items():
        for label in (GUM, *scan.teeth):
            if mesh := case.teeth.get(label) if label else case.gums.get(arch):
                is_fresh = scan.smooth and not is_saved
                to_scan[label or arch] = np.eye(4) if is_fresh else _to_scan(mesh, scan.part(label))
    found = {"teeth": teeth, "gums": gums, "surfaces": surfaces, "scans": case.scan_records, "to_scan": to_scan}
    return _described(case) | frames(request, teeth) | found


def _to_scan(mesh: Mesh, cut: Mesh | None) -> np.ndarray | None:
    """The motion back to where the scan has a mesh that may have been moved. None if it is not what the labels give."""
    if not cut or len(cut.faces) != len(mesh.faces):
        return None
    if cut.hash == mesh.hash:
        return np.eye(4)
    now, there = (it.vertices[it.faces.ravel()].astype(float) for it in (mesh, cut))
    motion = rigid.fit(now, there)
    return motion if np.abs(rigid.move(motion, now) - there).max() < SAME_MM else None


def _described(case: Case) -> dict[str, Any]:
    return {"target": case.target, "mm_per_input_unit": case.mm_per_input_unit, "notes": case.notes}


def for_blender(mesh: Mesh) -> Mesh:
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
