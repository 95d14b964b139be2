"""Everything that is seen in a picture of the treatment. The backend makes it; Blender and the report show it."""

from typing import Literal, NotRequired, TypedDict

import numpy as np

from .. import rigid
from ..fdi import Arch
from ..mesh import Mesh
from ..plan import Plan


class AnimatedMesh(TypedDict):
    """One mesh through the stages, as plain data that can cross the wire."""

    name: str
    role: Literal["tooth", "pontic", "attachment", "gum"]
    arch: Arch
    tooth: int | None
    vertices: np.ndarray  # (V, 3); a tooth's lie where its initial mesh does
    faces: np.ndarray
    colours: np.ndarray  # (V, 3), linear RGB
    poses: np.ndarray  # (stages + 1, 4, 4) rigid, into the case's coordinates, with the bite's opening
    scales: np.ndarray  # (stages + 1, 3), before the pose
    visible: np.ndarray  # (stages + 1,)
    shapes: NotRequired[np.ndarray]  # (stages + 1, V, 3), for a mesh that deforms


class Animation(TypedDict):
    plan: Plan
    jaw: np.ndarray  # (4, 4), from jaw coordinates to the case's
    parting: np.ndarray  # (4, 4), which holds the lower jaw under the upper where the two do not lie in their bite
    parts: list[AnimatedMesh]


def mesh_at(animation: Animation, part: AnimatedMesh, stage: int, camera: np.ndarray) -> Mesh:
    """The part at a stage, in the axes of `camera` (4, 4)."""
    vertices = part["shapes"][stage] if "shapes" in part else part["vertices"]
    pose = (animation["parting"] if part["arch"] == "lower" else np.eye(4)) @ part["poses"][stage]
    return Mesh(vertices * part["scales"][stage], part["faces"]).moved(rigid.inverse(camera) @ pose)
