"""Telling the teeth from the gums, and from whatever else lies beside them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from cuspid.files.size_checks import require_mesh_count, require_sound
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh

from . import names
from .bodies import teeth_of_arch
from .samples import sample, spreads

SMALLEST, LARGEST, LONGEST = 0.35, 3.0, 6.0  # a tooth's spreads, relative to the case's typical girth
MOST_ARCH_FILES = 4
LARGEST_COORDINATE = 1e9
GUM_REACH_MM, LARGEST_GUM_MM = 12.0, 150.0
ON_THE_SURFACE_MM, MOST_COVERED = 0.6, 0.75


@dataclass(frozen=True)
class Sorted:
    meshes: dict[str, Mesh]
    teeth: dict[str, np.ndarray]  # the samples of the meshes that may be teeth
    girths: dict[str, float]  # of those
    large: list[str]  # gums, whole scans and bones
    small: list[str]

    def without(self, unwanted: Collection[str]) -> "Sorted":
        if not (teeth := [name for name in self.teeth if name not in unwanted]):
            raise BadInput("Every tooth is left out. Keep at least one.")
        return Sorted(
            {name: mesh for name, mesh in self.meshes.items() if name not in unwanted},
            {name: self.teeth[name] for name in teeth},
            {name: self.girths[name] for name in teeth},
            [name for name in self.large if name not in unwanted],
            [name for name in self.small if name not in unwanted],
        )


def sort_meshes(meshes: Mapping[str, Mesh], known_teeth: Collection[str] = ()) -> Sorted:
    """By name where the name is plain, and otherwise by size among the others, so that units do not matter."""
    require_mesh_count(len(meshes))
    meshes = with_arches_split(meshes, known_teeth)
    gums = [name for name in meshes if name not in known_teeth and names.says_gum(name)]
    samples = {}
    for name, mesh in meshes.items():
        if name in known_teeth or not (name in gums or names.says_hardware(name)):
            require_sound(mesh, name)
            points = sample(mesh) if max(-mesh.vertices.min(), mesh.vertices.max()) < LARGEST_COORDINATE else None
            if points is None:
                raise BadInput(f"{name} has no area, or absurd coordinates. Export it again, or remove it.")
            samples[name] = points
    if not samples:
        raise BadInput("There are no teeth among the meshes. Give a mesh for each tooth, or a labelled scan.")
    sizes = {name: spreads(points) for name, points in samples.items()}
    numbered = [name for name in samples if name in known_teeth or names.has_number(name)]
    girths = sorted(sizes[name][1] for name in (numbered if 4 * len(numbered) >= len(samples) else samples))
    typical = girths[(len(girths) - 1) // 2]
    large = [name for name, size in sizes.items() if size[1] > LARGEST * typical or size[2] > LONGEST * typical]
    small = [name for name, size in sizes.items() if size[1] <= SMALLEST * typical and name not in large]
    teeth = {name: points for name, points in samples.items() if name not in large + small}
    if not teeth:
        raise BadInput(f"{next(iter(samples))} is not shaped like a tooth. Give a mesh for each tooth.")
    return Sorted(dict(meshes), teeth, {name: float(sizes[name][1]) for name in teeth}, gums + large, small)


def with_arches_split(meshes: Mapping[str, Mesh], known_teeth: Collection[str] = ()) -> dict[str, Mesh]:
    """A mesh that holds a whole arch as separate bodies gives way to them: 'upper.stl: body 1', and so on."""
    if len(meshes) > MOST_ARCH_FILES:
        return dict(meshes)
    split: dict[str, Mesh] = {}
    for name, mesh in meshes.items():
        is_single = name in known_teeth or names.says_one_tooth(name) or names.says_gum(name) or mesh.flaw
        bodies = enumerate([] if is_single else teeth_of_arch(mesh), start=1)
        split |= {f"{name}{names.OBJECT_MARK}{names.BODY} {index}": body for index, body in bodies} or {name: mesh}
    return split


def find_gums(large: Mapping[str, Mesh], samples: Mapping[int, np.ndarray]) -> dict[str, Arch]:
    """Each jaw's gum among large meshes, in millimetres: one that lies along its teeth and does not include them."""
    if not large:
        return {}
    from scipy.spatial import KDTree

    offers = []
    for name, mesh in large.items():
        require_sound(mesh, name)
        if np.ptp(mesh.vertices, axis=0).max() > LARGEST_GUM_MM:
            continue
        surface = KDTree(mesh.vertices[:: -(-len(mesh.vertices) // 60_000)], balanced_tree=False)
        for arch in fdi.ARCHES:
            teeth = fdi.along_arch(samples, arch)
            if teeth and names.arch_in_name(name) in (arch, None):
                gaps = surface.query(np.array([samples[tooth][:32] for tooth in teeth]))[0]
                if np.median(gaps.min(1)) < GUM_REACH_MM and np.mean(gaps < ON_THE_SURFACE_MM) < MOST_COVERED:
                    offers.append((not names.says_gum(name), float(np.median(gaps)), name, arch))
    gums: dict[str, Arch] = {}
    for *_, name, arch in sorted(offers):
        if name not in gums and arch not in gums.values():
            gums[name] = arch
    return gums
