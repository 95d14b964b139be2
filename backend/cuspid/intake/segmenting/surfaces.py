"""The whole surfaces among a case's meshes. Nothing here needs the network, or waits for PyTorch."""

from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from cuspid.files.labels import LabelledPart
from cuspid.geometry.parts import joined
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from ..meshes import names
from ..meshes.bodies import halves_of
from ..meshes.units import scaled
from ..scan import Scan, as_segmented

MOST_FILES = 8
JAW_MM = (32.0, 200.0)


def may_be_scans(meshes: Mapping[str, Mesh]) -> bool:
    if len(meshes) > 2 * MOST_FILES or any(isinstance(mesh, LabelledPart) for mesh in meshes.values()):
        return False
    files = {name.partition(names.OBJECT_MARK)[0] for name in meshes}
    if len(files) > MOST_FILES:
        return False
    return len(meshes) <= 2 or not any(map(names.says_one_tooth, meshes)) or all(map(is_jaw_sized, meshes.values()))


def is_jaw_sized(mesh: Mesh) -> bool:
    """If its unit is the millimetre."""
    return not mesh.flaw and JAW_MM[0] < np.ptp(mesh.vertices, axis=0).max() < JAW_MM[1]


def by_file(meshes: Mapping[str, Mesh]) -> dict[str, Mesh]:
    """The objects of a file as one surface, as a textured scan's materials are; unless their names tell jaws apart."""
    files: dict[str, dict[str, Mesh]] = {}
    for name, mesh in meshes.items():
        files.setdefault(name.partition(names.OBJECT_MARK)[0], {})[name] = mesh
    whole: dict[str, Mesh] = {}
    for file, own in files.items():
        whole |= own if len({names.arch_in_name(name) for name in own}) > 1 else {file: joined(own.values())}
    return whole


def scans_of(plan: Plan, meshes: Mapping[str, Mesh]) -> Iterator[Scan]:
    """The plan's scans, of those that are among the meshes, with the labels that it holds."""
    wanted = {record["mesh"]: record for record in plan.scans.values()}
    surfaces = {part.surface for part in meshes.values() if isinstance(part, LabelledPart)}
    files = by_file(meshes).values() if may_be_scans(meshes) else ()
    for mesh in chain(surfaces, files, meshes.values(), (half for file in files for half in halves_of(file))):
        if not wanted:
            return
        mesh = scaled(mesh, plan.mm_per_input_unit)
        is_raw = any(record["smooth"] for record in wanted.values())
        if record := wanted.pop(mesh.hash, None) or (is_raw and wanted.pop(as_segmented(mesh).hash, None)):
            yield Scan.from_record(mesh, record)
