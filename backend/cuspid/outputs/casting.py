"""From jaws and gums to the coloured, moving meshes that pictures are made of."""

from typing import Any

import numpy as np

from cuspid.teeth.jaw import jaw_frame
from cuspid_shared import rigid
from cuspid_shared.delivery.cast import Actor, Cast
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from .colours import ATTACHMENT, enamel_colours, gum_colours
from .gum import Gum
from .gum.necks import deepest_crown_mm
from .pieces import BENCH_IN_JAW, BONDING_STAGE, Jaw, Piece

APART_MM = 13.0


def cast_of(plan: Plan, jaws: list[Jaw], gums: list[Gum]) -> Cast:
    actors = [actor for jaw, gum in zip(jaws, gums, strict=True) for actor in _actors(plan, jaw, gum)]
    if len(jaws) == 1 or plan.check["bite_checked"]:
        return Cast(plan=plan, jaw=jaw_frame(plan.frames), parting=np.eye(4), actors=actors)
    upper, lower = (jaw.upright @ rigid.inverse(BENCH_IN_JAW[jaw.arch]) for jaw in jaws)
    parting = upper @ rigid.compose(np.eye(3), np.array([0, -APART_MM, 0])) @ rigid.inverse(lower)
    return Cast(plan=plan, jaw=upper, parting=parting, actors=actors)


def _actors(plan: Plan, jaw: Jaw, gum: Gum) -> list[Actor]:
    stages = np.arange(plan.stages + 1)
    bite = plan.bite if jaw.arch == "lower" else np.tile(np.eye(4), (len(stages), 1, 1))

    def actor(
        role: Any, tooth: int | None, mesh: Mesh, colours: np.ndarray, matrices: np.ndarray, visible: np.ndarray
    ) -> Actor:
        matrices = bite @ matrices
        scales = np.linalg.norm(matrices[:, :3, :3], axis=1)
        return Actor(
            name=f"{role} {tooth or jaw.arch}".capitalize(),
            role=role,
            arch=jaw.arch,
            tooth=tooth,
            vertices=mesh.vertices.astype(np.float32),
            faces=mesh.faces.astype(np.int32),
            colours=np.broadcast_to(colours, mesh.vertices.shape).astype(np.float32),
            poses=rigid.compose(matrices[:, :3, :3] / scales[:, None], matrices[:, :3, 3]),
            scales=scales,
            visible=visible,
        )

    actors = [actor("gum", None, Mesh(gum.vertices[0], gum.faces), gum_colours(gum), gum.bench, stages >= 0)]
    actors[0]["shapes"] = gum.vertices.astype(np.float32)
    for piece in jaw.pieces:
        role, frame = ("pontic", np.eye(4)) if piece.is_pontic else ("tooth", plan.frames[piece.tooth])
        mesh, matrices = _without_root(piece).moved(frame), piece.matrices @ rigid.inverse(frame)
        actors.append(actor(role, piece.tooth, mesh, enamel_colours(piece), matrices, piece.present))
        # They come off with the last aligner.
        bonded = piece.present & (stages >= BONDING_STAGE) & (stages < plan.stages)
        actors += [
            actor("attachment", piece.tooth, block, ATTACHMENT, piece.matrices, bonded) for block in piece.attachments
        ]
    return actors


def _without_root(piece: Piece) -> Mesh:
    """A root would stick out of the gum's base, so it is drawn into a stump."""
    vertices, limit = piece.seen.vertices.copy(), deepest_crown_mm(piece.tooth)
    root = vertices[:, 2] < limit
    past = limit - vertices[root, 2:]
    vertices[root] = np.hstack([vertices[root, :2] / (1 + past), limit - np.tanh(past)])
    return Mesh(vertices, piece.seen.faces)
