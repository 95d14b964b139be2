"""A saved case on disk: a zip of `case.json` and NumPy arrays. docs/formats.md describes it."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np

from cuspid.files import FORMATS, reading_errors
from cuspid.files.size_checks import require_case_triangles
from cuspid_shared.errors import BadInput
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import SAVED_CASE
from cuspid_shared.mesh import MAX_TRIANGLES_A_CASE, Mesh
from cuspid_shared.plan.entries import Matrix, ScanRecord
from cuspid_shared.records import Record, conformed, merged

from .folders import mesh_files

FORMAT = 1
SUFFIX, USUAL_NAME, INDEX = ".cuspid", "case.cuspid", "case.json"
MOST_BYTES = 100 * MAX_TRIANGLES_A_CASE  # unwelded, in doubles, with labels
MOST_INDEX_BYTES = 16 << 20


class MeshEntry(TypedDict):
    mesh: str | None  # the folder of its arrays; None for a mesh that is cut from its jaw's scan


class Index(TypedDict):
    mm_per_input_unit: float
    scans: dict[str, ScanRecord]  # each `mesh` is the folder of its arrays
    teeth: dict[str, MeshEntry]
    gums: dict[str, MeshEntry]
    target: dict[str, Matrix] | None
    settings: Record
    notes: list[str]
    unchecked: bool


@dataclass(frozen=True, eq=False)
class CaseFile:
    index: Index
    meshes: dict[str, Mesh]
    unknown: Record  # the `fields` of the index and the `members` of the zip that this Cuspid does not know

    def write(self, path: Path) -> Path:
        file = _file_for(path)
        require_replaceable(file, SAVED_CASE)
        self._require_same_patient(file)
        arrays = {f"{name}/{part}": getattr(it, part) for name, it in self.meshes.items() for part in _PARTS}
        index = merged({"format": FORMAT, "units": "mm", **self.index}, self._unknown_fields())
        with staged(file.parent) as scratch, zipfile.ZipFile(scratch / file.name, "w") as archive:
            archive.writestr(INDEX, json.dumps(index))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array)
            for name, content in self.unknown.get("members", {}).items():
                archive.writestr(name, content)
        return file

    def _require_same_patient(self, file: Path) -> None:
        """Corrected numbers, labels, targets and settings all leave some mesh as it was."""
        if file.exists() and file.stat().st_size:
            with damage_in(file):
                earlier = {mesh.hash for mesh in self.read(file).meshes.values()}
            if earlier.isdisjoint(mesh.hash for mesh in self.meshes.values()):
                raise BadInput(
                    f"{file} holds other teeth, perhaps another patient's, and would be lost. "
                    "Give another name, or delete that file first."
                )

    def _unknown_fields(self) -> Record:
        """Less those of teeth, gums and scans that have gone since."""
        fields, index = self.unknown.get("fields", {}), cast(Record, self.index)
        return fields | {
            group: {key: own for key, own in fields[group].items() if key in index[group]}
            for group in _ENTRIES.keys() & fields.keys()
        }

    @classmethod
    def read(cls, file: Path) -> "CaseFile":
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise BadInput(
                    f"{file} is larger than a case of {MAX_TRIANGLES_A_CASE:,} triangles. Decimate its meshes."
                )
            data, unread = _index_of(archive), set(archive.namelist()) - {INDEX}
            if (data["format"], data["units"]) != (FORMAT, "mm"):
                raise BadInput(f"{file} has format {data['format']!r}, and this Cuspid reads {FORMAT}. Update Cuspid.")

            def array(name: str) -> np.ndarray:
                unread.discard(f"{name}.npy")
                with archive.open(f"{name}.npy") as member:
                    return np.lib.format.read_array(member, allow_pickle=False)

            index: Index = conformed(data, Index, INDEX)
            if not index["mm_per_input_unit"] > 0:
                raise ValueError("its unit is not a length")
            names = {entry["mesh"] for group in _ENTRIES for entry in data[group].values()} - {None}
            meshes = {name: _checked(*(array(f"{name}/{part}") for part in _PARTS)) for name in names}
            unknown = {"fields": _unknown_in(data), "members": {name: archive.read(name) for name in sorted(unread)}}
        require_case_triangles(sum(len(mesh.faces) for mesh in meshes.values()))
        return cls(index, meshes, {name: found for name, found in unknown.items() if found})


_PARTS = ("vertices", "faces")
_ENTRIES: dict[str, Any] = {"scans": ScanRecord, "teeth": MeshEntry, "gums": MeshEntry}


def saved_case_at(path: Path) -> Path | None:
    """The saved case that a path means, if it means one: the file itself, or the one in that folder."""
    if not path.is_dir():
        return path if path.suffix.lower() == SUFFIX else None
    with reading_errors(path):
        saved = sorted(it for it in path.iterdir() if it.suffix.lower() == SUFFIX and not it.name.startswith("."))
    if saved and (others := [*(it.name for it in saved[1:]), *_meshes_in(path)]):
        raise BadInput(
            f"{path} holds both the saved case {saved[0].name} and {others[0]}. "
            "Give the saved case's own file, or move it to another folder."
        )
    return saved[0] if saved else None


@contextmanager
def damage_in(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror or error}. Check the path and its permissions.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise BadInput(
            f"{file} is damaged, or is not a case that Cuspid saved ({error!s:.200}). Copy it again, or save it again."
        ) from error


def _meshes_in(folder: Path) -> list[str]:
    try:
        return list(mesh_files(folder))
    except BadInput:
        return []


def _file_for(path: Path) -> Path:
    if path.suffix.lower() == SUFFIX:
        return path
    if path.is_file() or (not path.exists() and path.suffix.lower() in (*FORMATS, ".json", ".csv", ".zip", ".blend")):
        raise BadInput(f"Cannot save a case as {path.name}. Give a file name that ends in {SUFFIX}, or a folder.")
    if path.is_dir() and _meshes_in(path):
        raise BadInput(
            f"{path} holds meshes, and could then mean them or the saved case. "
            f"Give a file name that ends in {SUFFIX}, or another folder."
        )
    return path / USUAL_NAME


def _index_of(archive: zipfile.ZipFile) -> Record:
    with archive.open(INDEX) as member:
        return json.loads(member.read(MOST_INDEX_BYTES))


def _checked(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    if (vertices.shape[1:], faces.shape[1:], vertices.dtype.kind) != ((3,), (3,), "f") or faces.dtype.kind not in "iu":
        raise ValueError("a mesh is not two arrays of three columns")
    if flaw := (mesh := Mesh(vertices, faces)).flaw:
        raise ValueError(f"a mesh {flaw}")
    return mesh


def _unknown_in(data: Record) -> Record:
    rest = {name: value for name, value in data.items() if name not in ("format", "units", *Index.__annotations__)}
    for group, kind in _ENTRIES.items():
        for key, entry in data[group].items():
            if fields := {name: value for name, value in entry.items() if name not in kind.__annotations__}:
                rest.setdefault(group, {})[key] = fields
    return rest
