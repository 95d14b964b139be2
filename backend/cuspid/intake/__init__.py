"""From users' files, or meshes with names, to a `Case`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cuspid.case import Case
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from .formats.stl import read_binary, write_stl

__all__ = ["load_case", "meshes_for_plan", "read_mesh", "read_meshes", "recognize", "tooth_in_name", "write_stl"]


@dataclass(frozen=True)
class Recognized:
    case: Case
    numbers: dict[str, int]
    gums: dict[str, fdi.Arch]


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    if Path(path).suffix.lower() == ".stl":
        return read_binary(Path(path))
    import trimesh

    mesh = trimesh.load_mesh(path, process=False)
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))


def read_meshes(path: str | os.PathLike[str]) -> dict[str, Mesh]:
    return {file.name: read_mesh(file) for file in sorted(Path(path).iterdir()) if tooth_in_name(file.name)}


def tooth_in_name(name: str) -> int | None:
    found = re.findall(r"(?<!\d)[1-4][1-8](?!\d)", name)
    return int(found[-1]) if found else None


def recognize(meshes: Mapping[str, Mesh], target: Mapping[str, Mesh] | None = None, **options: Any) -> Recognized:
    given = options.get("numbers") or {}
    numbers = {name: tooth for name in meshes if (tooth := given.get(name) or tooth_in_name(name))}
    teeth = {tooth: meshes[name] for name, tooth in numbers.items()}
    motions = None
    if target is not None:
        ends = {tooth: mesh for name, mesh in target.items() if (tooth := tooth_in_name(name))}
        motions = {t: rigid.fit(teeth[t].vertices[::7], mesh.vertices[::7]) for t, mesh in ends.items()}
    return Recognized(Case(teeth, motions), numbers, {})


def load_case(initial: str | os.PathLike[str], target: str | os.PathLike[str] | None = None, **options: Any) -> Case:
    return recognize(read_meshes(initial), None if target is None else read_meshes(target), **options).case


def meshes_for_plan(initial: str | os.PathLike[str], plan: Plan) -> Case:
    found = {mesh.hash: mesh for mesh in read_meshes(initial).values()}
    if missing := [tooth for tooth, digest in plan.meshes.items() if digest not in found]:
        raise BadInput(f"The plan was made for other meshes of {fdi.listed(missing)}. Give the files it was made from.")
    teeth = {tooth: found[digest] for tooth, digest in plan.meshes.items()}
    return Case(teeth, {tooth: poses[-1] for tooth, poses in plan.poses.items()})
