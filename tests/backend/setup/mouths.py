"""Dentitions of mean crowns, finished and then spoiled in known ways."""

from functools import cache

import numpy as np

from cuspid.anatomy.jaw import LOWER_JAW_DROP_MM
from cuspid.setup import auto_setup
from cuspid.teeth import prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.movements import MOVEMENTS, moved_frame
from cuspid_shared.settings import Settings
from tests.mean_mouth import ALL, crown, place


def shift(x=0.0, y=0.0, z=0.0):
    return rigid.compose(np.eye(3), np.array([x, y, z]))


def mean_mesh(tooth, root_mm=0.0):
    """In jaw coordinates, with the jaws about closed. A root is the crown's base, drawn out to a cone."""
    mesh = crown(tooth)
    rays = mesh.vertices / mesh.vertices.std(0)
    down = (-rays[:, 2:] / np.linalg.norm(rays, axis=1, keepdims=True) - 0.6).clip(0) / 0.4
    return Mesh(mesh.vertices - down * (0, 0, root_mm), mesh.faces).moved(place(tooth, LOWER_JAW_DROP_MM))


@cache
def finished():
    meshes = {n: mean_mesh(n) for n in ALL}
    return moved(meshes, auto_setup(prepare(meshes), Settings()).target)


def moved(meshes, poses):
    return {n: mesh.moved(poses[n]) if n in poses else mesh for n, mesh in meshes.items()}


def without(meshes, *missing):
    return {n: mesh for n, mesh in meshes.items() if n not in missing}


def unmoved(teeth):
    return dict.fromkeys(teeth, np.eye(4))


def pose(tooth, **amounts):
    """Clinical movements of one of the finished teeth."""
    frame = prepare(finished())[tooth].frame
    return moved_frame(tooth, frame, np.array([amounts.get(name, 0.0) for name in MOVEMENTS])) @ rigid.inverse(frame)


def upper_shift(**amounts):
    return {n: shift(**amounts) for n in fdi.along_arch(ALL, "upper")}


@cache
def crowded(drift_mm=2.0):
    """The side teeth have drifted forward, and the lateral incisors stand behind the row."""
    poses = {n: shift(z=drift_mm) for n in ALL if fdi.position(n) >= 3}
    poses |= {n: pose(n, buccal_mm=-4.5, rotation_deg=15, extrusion_mm=-0.5) for n in (12, 22, 32, 42)}
    poses |= {11: pose(11, buccal_mm=0.5, torque_deg=9), 35: shift(z=drift_mm) @ pose(35, rotation_deg=25)}
    return moved(finished(), poses)


def farthest_mm(teeth, poses, others=None):
    others = others or unmoved(poses)
    return max(np.linalg.norm(rigid.move(poses[n] - others[n], teeth[n].solid.vertices), axis=1).max() for n in poses)
