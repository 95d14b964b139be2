"""Arches that came as one mesh, in which the teeth are separate bodies. Units do not matter."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from cuspid.files.labels import LabelledPart
from cuspid_shared.mesh import Mesh

from . import names
from .bodies import shared_bodies, teeth_of_arch
from .samples import is_measurable, sample, spreads

ALIKE = 1.6  # girths within this factor
CROWD, FLATTEST_TOOTH = 8, 0.22  # so many meshes alike are not worth welding, unless they are as flat as an arch
FEWEST_IN_A_ROW, MOST_IN_A_JAW = 4, 16
TOOTH_SPACING, SAME_PLACE = 6.5, 2.0  # in girths. Teeth stand closer together than the one, and brackets do not


def with_arches_split(meshes: Mapping[str, Mesh], known_teeth: Collection[str] = ()) -> dict[str, Mesh]:
    """A mesh that holds a whole arch as separate bodies gives way to them: 'upper.stl: body 1', and so on.

    It stays whole where its teeth are there already as meshes of their own.
    """
    split: dict[str, Mesh] = {}
    everything = None
    for name, mesh in meshes.items():
        bodies = []
        is_single = names.says_one_tooth(name) or names.says_gum(name) or names.says_hardware(name)
        if not (is_single or name in known_teeth or isinstance(mesh, LabelledPart)):
            everything = everything or _Things.of(meshes.values())
            bodies = _teeth_of(mesh, everything)
        numbered = enumerate(bodies, start=1)
        split |= {f"{name}{names.OBJECT_MARK}{names.BODY} {index}": body for index, body in numbered} or {name: mesh}
    return split


def holds_loose_teeth(meshes: Mapping[str, Mesh]) -> bool:
    """Whether an object of a file is an arch of separate teeth. A textured scan's patches join up with the others."""
    objects = {name: mesh for name, mesh in meshes.items() if names.OBJECT_MARK in name and is_measurable(mesh)}
    if len(split := with_arches_split(objects)) == len(objects):
        return False
    surfaces = dict(zip(split, shared_bodies(list(split.values())), strict=True))
    bodies = [min(own) for name, own in surfaces.items() if names.is_body(name)]
    return 2 * len(set(bodies)) > len(bodies)


class _Things(NamedTuple):
    girths: np.ndarray  # (N,)
    centres: np.ndarray  # (N, 3)

    @classmethod
    def of(cls, meshes: Iterable[Mesh]) -> "_Things":
        samples = [points for mesh in meshes if is_measurable(mesh) and (points := sample(mesh)) is not None]
        centres = np.reshape([points.mean(0) for points in samples], (-1, 3))
        return cls(np.array([spreads(points)[1] for points in samples]), centres)

    def like(self, girth: float) -> "_Things":
        alike = (self.girths < ALIKE * girth) & (girth < ALIKE * self.girths)
        return _Things(self.girths[alike], self.centres[alike])

    def gaps_to(self, others: "_Things") -> np.ndarray:
        """Distances (N, M), in girths, the nearest first."""
        return np.sort(np.linalg.norm(self.centres[:, None] - others.centres, axis=-1)) / np.median(self.girths)

    def stand_like_teeth(self) -> bool:
        return len(self.girths) >= FEWEST_IN_A_ROW and bool(np.median(self.gaps_to(self)[:, 1]) < TOOTH_SPACING)


def _teeth_of(mesh: Mesh, everything: _Things) -> list[Mesh]:
    if not is_measurable(mesh) or (points := sample(mesh)) is None:
        return []
    depth, girth, length = spreads(points)
    if len(everything.like(girth).girths) >= CROWD and depth > FLATTEST_TOOTH * length:
        return []
    if not (bodies := teeth_of_arch(mesh)) or len(everything.girths) == 1:
        return bodies
    if not (own := _Things.of(bodies)).stand_like_teeth():
        return []
    loose = everything.like(np.median(own.girths))
    if len(loose.girths):
        is_copy = len(loose.girths) > MOST_IN_A_JAW or np.median(own.gaps_to(loose)[:, 0]) < SAME_PLACE
        return [] if is_copy else bodies
    # Beside loose teeth of another size, they are bones or pulps.
    smaller = everything.girths[everything.girths < girth / ALIKE]
    rows = (everything.like(each) for each in smaller)
    return [] if any(len(row.girths) >= CROWD and row.stand_like_teeth() for row in rows) else bodies
