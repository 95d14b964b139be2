"""The clinical views, in jaw coordinates: +x to the patient's left, +y up and +z forward."""

from dataclasses import dataclass

import numpy as np

from .. import rigid
from ..fdi import ARCHES, Arch
from .animation import AnimatedMesh, Animation, mesh_at


@dataclass(frozen=True)
class View:
    title: str
    around_deg: float  # from the front toward the patient's left
    above_deg: float
    arches: tuple[Arch, ...] = ARCHES

    def camera(self, animation: Animation) -> np.ndarray:
        """The camera's axes in the case (4, 4): x to the right, y up, and z toward the eye."""
        around, above = rigid.rotation_of(np.radians([(0, self.around_deg, 0), (-self.above_deg, 0, 0)]))
        return animation["jaw"] @ rigid.compose(around @ above, np.zeros(3))

    def shows(self, part: AnimatedMesh, before: bool = False) -> bool:
        """A picture of the mouth `before` treatment has no pontic."""
        return part["arch"] in self.arches and not (before and part["role"] == "pontic")

    def parts(self, animation: Animation) -> list[AnimatedMesh]:
        return [part for part in animation["parts"] if self.shows(part)]

    def outline(self, animation: Animation) -> np.ndarray:
        """Points (N, 3) in the camera's axes that span all that this view shows, from the first stage to the last."""
        camera, stages = self.camera(animation), np.linspace(0, animation["plan"].stages, 5).astype(int)
        parts = (mesh_at(animation, part, stage, camera) for part in self.parts(animation) for stage in stages)
        return np.vstack([mesh.vertices[:: len(mesh.vertices) // 2000 + 1] for mesh in parts])


VIEWS = {
    "right": View("Right", -62, 0),
    "front": View("Front", 0, 0),
    "left": View("Left", 62, 0),
    "upper": View("Upper", 0, -84, ("upper",)),
    "lower": View("Lower", 0, 84, ("lower",)),
}


def views_of(animation: Animation) -> dict[str, View]:
    """The views that have something to show."""
    return {name: view for name, view in VIEWS.items() if view.parts(animation)}
