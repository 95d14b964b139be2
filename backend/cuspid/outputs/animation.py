"""From jaws and gums to the coloured, moving meshes that pictures are made of."""

from typing import Any

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.teeth.root import deepest_crown_mm
from cuspid_shared import rigid
from cuspid_shared.delivery.animation import AnimatedMesh, Animation
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from .colours import ATTACHMENT, enamel_colours, gum_colours
from .gum import Gum
from .jaws import BENCH_IN_JAW, BONDING_STAGE, Jaw, PlacedCrown

APART_MM = 13.0


def animation_of(plan: Plan, jaws: list[Jaw], gums: list[Gum]) -> Animation:
    parts = [part for jaw, gum in zip(jaws, gums, strict=True) for part in _parts(plan, jaw, gum)]
    if len(jaws) == 1 or plan.check["bite_checked"]:
        return Animation(plan=plan, jaw=jaw_frame(plan.frames), parting=np.eye(4), parts=parts)
    upper, lower = (jaw.upright @ rigid.inverse(BENCH_IN_JAW[jaw.arch]) for jaw in jaws)
    parting = upper @ rigid.compose(np.eye(3), np.array([0, -APART_MM, 0])) @ rigid.inverse(lower)
    return Animation(plan=plan, jaw=upper, parting=parting, parts=parts)


def _parts(plan: Plan, jaw: Jaw, gum: Gum) -> list[AnimatedMesh]:
    stages = np.arange(plan.stages + 1)
    bite = plan.bite if jaw.arch == "lower" else np.tile(np.eye(4), (len(stages), 1, 1))

    def part(
        role: Any, tooth: int | None, mesh: Mesh, colours: np.ndarray, matrices: np.ndarray, visible: np.ndarray
    ) -> AnimatedMesh:
        matrices = bite @ matrices
        scales = np.linalg.norm(matrices[:, :3, :3], axis=1)
        return AnimatedMesh(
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

    parts = [part("gum", None, Mesh(gum.vertices[0], gum.faces), gum_colours(gum), gum.bench, stages >= 0)]
    parts[0]["shapes"] = gum.vertices.astype(np.float32)
    for crown in jaw.crowns:
        role, frame = ("pontic", np.eye(4)) if crown.frame is None else ("tooth", crown.frame)
        mesh, matrices = _without_root(crown).moved(frame), crown.matrices @ rigid.inverse(frame)
        parts.append(part(role, crown.tooth, mesh, enamel_colours(crown), matrices, crown.present))
        # They come off with the last aligner.
        bonded = crown.present & (stages >= BONDING_STAGE) & (stages < plan.stages)
        parts += [
            part("attachment", crown.tooth, block, ATTACHMENT, crown.matrices, bonded) for block in crown.attachments
        ]
    return parts


def _without_root(crown: PlacedCrown) -> Mesh:
    """A root would stick out of the gum's base, so it is drawn into a stump."""
    vertices, limit = crown.seen.vertices.copy(), deepest_crown_mm(crown.tooth)
    root = vertices[:, 2] < limit
    past = limit - vertices[root, 2:]
    vertices[root] = np.hstack([vertices[root, :2] / (1 + past), limit - np.tanh(past)])
    return Mesh(vertices, crown.seen.faces)
