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
from .pieces import BENCH_IN_JAW, BONDING_STAGE, Jaw

APART_MM = 13.0


def cast_of(plan: Plan, jaws: list[Jaw], gums: list[Gum]) -> Cast:
    actors = [actor for jaw, gum in zip(jaws, gums, strict=True) for actor in actors_of(plan, jaw, gum)]
    if len(jaws) == 1 or plan.check["bite_checked"]:
        return Cast(plan=plan, jaw=jaw_frame(plan.frames), actors=actors)
    # Jaws that do not lie in their bite are shown one above the other, clearly apart.
    upper, lower = (jaw.upright @ rigid.inverse(BENCH_IN_JAW[jaw.arch]) for jaw in jaws)
    placed = upper @ rigid.compose(np.eye(3), np.array([0, -APART_MM, 0])) @ rigid.inverse(lower)
    for actor in actors:
        if actor["arch"] == "lower":
            actor["poses"] = placed @ actor["poses"]
    return Cast(plan=plan, jaw=upper, actors=actors)


def actors_of(plan: Plan, jaw: Jaw, gum: Gum) -> list[Actor]:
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
        role = "pontic" if piece.is_pontic else "tooth"
        # Roots would stick out of the gum's base, so they are pressed flat inside it.
        crown = Mesh(piece.mesh.vertices.clip(min=(-np.inf, -np.inf, deepest_crown_mm(piece.tooth))), piece.mesh.faces)
        actors.append(actor(role, piece.tooth, crown, enamel_colours(piece), piece.matrices, piece.present))
        # They come off with the last aligner.
        bonded = piece.present & (stages >= BONDING_STAGE) & (stages < plan.stages)
        actors += [
            actor("attachment", piece.tooth, block, ATTACHMENT, piece.matrices, bonded) for block in piece.attachments
        ]
    return actors
