"""A planned case as the things that stand in each jaw: teeth and pontics, with their attachments."""

from dataclasses import dataclass

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.intake.case import Case
from cuspid.teeth import Tooth
from cuspid.teeth.margin import Margin, margin_of
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import pontics_of

from .attachments import accepted_blocks
from .filled_walls import biting_surface, smoothed, with_filled_walls

# On the bench a jaw stands with its teeth toward +z and its front toward -y.
BENCH_IN_JAW = {
    "upper": rigid.compose(np.array([[-1, 0, 0], [0, 0, -1], [0, -1, 0]]), np.zeros(3)),
    "lower": rigid.compose(np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]), np.zeros(3)),
}
BONDING_STAGE = 1  # stage 0 is the mouth as it was scanned


@dataclass(frozen=True, eq=False)
class PlacedCrown:
    """A tooth or a pontic. Its meshes are closed, and lie in its own frame."""

    tooth: int
    mesh: Mesh
    margin: Margin
    matrices: np.ndarray  # (stages + 1, 4, 4), into the case with the bite closed; a pontic's may narrow it
    present: np.ndarray  # (stages + 1,)
    attachments: tuple[Mesh, ...] = ()
    frame: np.ndarray | None = None  # (4, 4) on the user's mesh; a pontic has none
    smooth: Mesh | None = None  # for pictures of an open crown, whose ragged rim would look like decay
    low_top: Mesh | None = None  # the biting surface of a crown so shallow that the gum might cover it

    @property
    def is_pontic(self) -> bool:
        return self.frame is None

    @property
    def seen(self) -> Mesh:
        return self.smooth or self.mesh


@dataclass(frozen=True, eq=False)
class Jaw:
    arch: fdi.Arch
    crowns: list[PlacedCrown]
    upright: np.ndarray  # (4, 4), from the bench's axes to the case's coordinates
    scanned_gum: Mesh | None


def jaws_of(case: Case, plan: Plan, teeth: dict[int, Tooth], in_bite: bool) -> list[Jaw]:
    """The jaws that have teeth, upper first. Those that lie in their bite get parallel bases."""
    blocks = accepted_blocks(plan)
    crowns = [PlacedCrown(p.tooth, p.mesh, margin_of(p.tooth, p.mesh), p.matrices, p.visible) for p in pontics_of(plan)]
    for number in plan.poses:
        frame, margin = teeth[number].frame, teeth[number].margin
        to_frame = rigid.inverse(frame)
        mesh = with_filled_walls(teeth[number]).moved(to_frame)
        attachments = tuple(block.moved(to_frame) for tooth, block in blocks if tooth == number)
        completed, path = teeth[number].completed, plan.poses[number] @ frame
        smooth = smoothed(completed).moved(to_frame) if completed else None
        top = biting_surface(teeth[number]) if teeth[number].is_shallow else None
        crowns.append(PlacedCrown(number, mesh, margin, path, plan.present(number), attachments, frame, smooth, top))
    return [
        Jaw(
            arch,
            sorted((crown for crown in crowns if fdi.arch_of(crown.tooth) == arch), key=lambda crown: crown.tooth),
            jaw_frame({tooth: plan.frames[tooth] for tooth in (plan.frames if in_bite else own)}) @ BENCH_IN_JAW[arch],
            case.gums.get(arch),
        )
        for arch in fdi.ARCHES
        if (own := fdi.along_arch(plan.frames, arch))
    ]
