"""Telling the teeth from the gums, and from whatever else lies beside them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from cuspid.files.labels import GUM, LabelledPart
from cuspid.files.size_checks import require_mesh_count, require_sound
from cuspid.geometry.parts import part
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh

from . import names
from .jaws import with_arches_split
from .plausibility import is_sheet
from .samples import cloud_of, is_measurable, sample, spreads
from .shells import outer_triangles

SMALLEST, LARGEST, LONGEST = 0.35, 3.0, 6.0  # a tooth's spreads, relative to the case's typical girth
LARGEST_SPECK = 0.1  # of the area of the larger teeth. A milk incisor has twice that
GUM_REACH_MM, LARGEST_GUM_MM = 12.0, 150.0
ON_THE_SURFACE_MM, MOST_COVERED = 0.6, 0.75
Key = TypeVar("Key")


@dataclass(frozen=True)
class Sorted:
    meshes: dict[str, Mesh]
    teeth: dict[str, np.ndarray]  # the samples of the meshes that may be teeth
    girths: dict[str, float]  # of those
    large: list[str]  # gums, whole scans and bones
    small: list[str]
    specks: list[str]  # those of the small that are patches of a surface, and so no teeth in another unit
    hollow: list[str]  # teeth whose samples are of their outside

    def without(self, unwanted: Collection[str]) -> "Sorted":
        if not (teeth := [name for name in self.teeth if name not in unwanted]):
            raise BadInput("Every tooth is left out. Keep at least one.")
        return replace(
            self,
            meshes={name: mesh for name, mesh in self.meshes.items() if name not in unwanted},
            teeth={name: self.teeth[name] for name in teeth},
            girths={name: self.girths[name] for name in teeth},
            large=[name for name in self.large if name not in unwanted],
            small=[name for name in self.small if name not in unwanted],
        )


def sort_meshes(meshes: Mapping[str, Mesh], known_teeth: Collection[str] = ()) -> Sorted:
    """By name where the name is plain, and otherwise by size among the others, so that units do not matter."""
    require_mesh_count(len(meshes))
    meshes = with_arches_split(meshes, known_teeth)
    gums = [name for name in meshes if name not in known_teeth and names.says_gum(name)]
    wanted = {
        name: mesh
        for name, mesh in meshes.items()
        if name in known_teeth or not (name in gums or names.says_hardware(name))
    }
    for name, mesh in wanted.items():
        require_sound(mesh, name)
        if not is_measurable(mesh) or not (cloud_of(mesh) or isinstance(mesh, LabelledPart)):
            raise BadInput(f"{name} has no area, or absurd coordinates. Export it again, or remove it.")
    specks = specks_among({name: mesh for name, mesh in wanted.items() if isinstance(mesh, LabelledPart)})
    samples = {
        name: points for name, mesh in wanted.items() if name not in specks and (points := sample(mesh)) is not None
    }
    if not samples:
        raise BadInput("There are no teeth among the meshes. Give a mesh for each tooth, or a labelled scan.")
    sizes = {name: spreads(points) for name, points in samples.items()}
    numbered = [name for name in samples if name in known_teeth or names.has_number(name) or names.is_body(name)]
    likely = numbered if 4 * len(numbered) >= len(samples) else list(samples)
    typical = sorted(sizes[name][1] for name in likely)[(len(likely) - 1) // 2]
    large = [name for name, size in sizes.items() if size[1] > LARGEST * typical or size[2] > LONGEST * typical]
    others = {name: meshes[name] for name in samples if name not in large}
    specks += [name for name in specks_among(others) if (cloud := cloud_of(others[name])) and is_sheet(cloud)]
    small = [*specks, *(name for name in others if sizes[name][1] <= SMALLEST * typical and name not in specks)]
    teeth = {name: samples[name] for name in others if name not in small}
    if not teeth:
        raise BadInput(f"{next(iter(samples))} is not shaped like a tooth. Give a mesh for each tooth.")
    outsides = {name: points for name in teeth if (points := _outside(meshes[name])) is not None}
    teeth |= outsides
    girths = {name: float(spreads(points)[1]) for name, points in teeth.items()}
    return Sorted(dict(meshes), teeth, girths, gums + large, small, specks, list(outsides))


def specks_among(parts: Mapping[Key, Mesh]) -> list[Key]:
    """The parts that have far too little area to be teeth, however many such there are and wherever they lie."""
    areas = {key: float(cloud.areas.sum()) if (cloud := cloud_of(mesh)) else 0.0 for key, mesh in parts.items()}
    usual = np.quantile(list(areas.values()) or [0], 0.75, method="lower")
    return [key for key, area in areas.items() if area <= LARGEST_SPECK * usual]


def _outside(mesh: Mesh) -> np.ndarray | None:
    outer = outer_triangles(mesh)
    return None if outer is None else sample(part(mesh.vertices, mesh.faces[outer]))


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
            # The gum of the only scan belongs to its teeth, whatever the file is called.
            is_only_scan = name.endswith(names.OBJECT_MARK + GUM) and len(large) == 1 and len(teeth) == len(samples)
            if teeth and (is_only_scan or names.arch_in_name(name) in (arch, None)):
                gaps = surface.query(np.array([samples[tooth][:32] for tooth in teeth]))[0]
                if np.median(gaps.min(1)) < GUM_REACH_MM and np.mean(gaps < ON_THE_SURFACE_MM) < MOST_COVERED:
                    offers.append((not names.says_gum(name), float(np.median(gaps)), name, arch))
    gums: dict[str, Arch] = {}
    for *_, name, arch in sorted(offers):
        if name not in gums and arch not in gums.values():
            gums[name] = arch
    return gums
