"""Everything that is seen in a picture of the treatment. The backend makes it; Blender and the report show it."""

from typing import Literal, NotRequired, TypedDict

import numpy as np

from .. import rigid
from ..fdi import Arch
from ..mesh import Mesh
from ..plan import Plan


class Actor(TypedDict):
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


class Cast(TypedDict):
    plan: Plan
    jaw: np.ndarray  # (4, 4), from jaw coordinates to the case's
    parting: np.ndarray  # (4, 4), which holds the lower jaw under the upper where the two do not lie in their bite
    actors: list[Actor]


def mesh_at(cast: Cast, actor: Actor, stage: int, camera: np.ndarray) -> Mesh:
    """The actor at a stage, in the axes of `camera` (4, 4)."""
    vertices = actor["shapes"][stage] if "shapes" in actor else actor["vertices"]
    pose = (cast["parting"] if actor["arch"] == "lower" else np.eye(4)) @ actor["poses"][stage]
    return Mesh(vertices * actor["scales"][stage], actor["faces"]).moved(rigid.inverse(camera) @ pose)
