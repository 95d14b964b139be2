"""A tooth, and all that is known of it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cuspid.geometry.parts import joined, part
from cuspid.geometry.sampling import Cloud
from cuspid.geometry.solid import Solid
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .landmarks import landmarks_of
from .margin import Margin, is_shallow, margin_of
from .root import Root, crown_floor_mm, root_of
from .walls import Walls


@dataclass(frozen=True, eq=False)
class Tooth:
    """The mesh, the cloud and the solids lie where the user's mesh does. The rest is in the tooth's frame."""

    fdi: int
    mesh: Mesh
    frame: np.ndarray  # (4, 4), found from the crown alone
    cloud: Cloud = field(repr=False)
    capped: Solid  # the user's mesh, with each hole capped by a fan
    completed: Solid | None = None  # the crown with the walls that the scan lacks
    is_doubtful: bool = False  # its shape leaves open which side is the cheek's; see `facing`
    walls: Walls | None = field(default=None, repr=False)  # what `completed` was before it met its neighbours
    # What later layers work out from this tooth alone, so that it goes when the tooth does.
    derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def solid(self) -> Solid:
        """The best knowledge of the space that the tooth takes."""
        return self.completed or self.capped

    @property
    def surface(self) -> np.ndarray:
        """The vertices (V, 3) of `solid`."""
        return self._in_frame(self.solid).vertices

    @cached_property
    def root(self) -> Root | None:
        return root_of(self.fdi, self._in_frame(self.capped).vertices)

    @property
    def crown_floor_mm(self) -> float:
        """The z over which the tooth is crown."""
        return crown_floor_mm(self.fdi, self.root)

    @property
    def crown(self) -> Mesh:
        """The tooth without its root, and so open at the neck if it has one."""
        whole = self._in_frame(self.solid)
        return part(whole.vertices, whole.faces[whole.vertices[whole.faces, 2].min(1) > self.crown_floor_mm])

    @cached_property
    def margin(self) -> Margin:
        bodies = joined(self._in_frame(solid) for solid in (self.capped, self.completed) if solid)
        return margin_of(self.fdi, bodies, self.root)

    @cached_property
    def is_shallow(self) -> bool:
        return is_shallow(self.fdi, self._in_frame(self.capped), self.margin)

    @cached_property
    def landmarks(self) -> np.ndarray:
        """Points (4, 3), by the rows that `cuspid.teeth.landmarks` names."""
        return landmarks_of(self.fdi, self.surface)

    def _in_frame(self, solid: Solid) -> Mesh:
        return Mesh(solid.vertices, solid.faces).moved(rigid.inverse(self.frame))


def key_of(teeth: dict[int, Tooth]) -> Hashable:
    """Stands for these teeth in a cache, without keeping them."""
    return tuple((number, tooth.mesh.hash, tooth.frame.tobytes()) for number, tooth in sorted(teeth.items()))
