"""A crown that follows its gap through a treatment."""

from dataclasses import replace
from functools import cache

import numpy as np

from cuspid.analysis.jaw_relation import jaw_relation
from cuspid.anatomy.fitting import Fit
from cuspid.geometry.solid import Solid
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import slot
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import PonticRecord
from cuspid_shared.plan.pontic import Pontic, pontics_of
from cuspid_shared.progress import Progress, part_of, silent

from ..model.library import ModelPath
from ..shaping import Shape, mesh_of
from .fit import CLEARANCE_MM, CONTACT_MM, SLACK_MM, NoRoom, fit_crown, near, obstacles_of, site_of
from .gap import NARROWEST, Gap, gap_of
from .prior import CrownPrior
from .seating import Body, Obstacle, seat

# How freely a pontic gives way between stages: shift, turn, and the logarithms of its width, depth and height.
GIVE = np.array([0.3, 0.1, 0.2, 0.02, 0.02, 0.02, 0.08, 0.01, 0.02])
FURTHEST_MM = 2.0  # from the middle of its gap
ENOUGH_ROOM = 0.8  # of the usual width: with this much at the end, the crown is made for the end


def add_pontic(
    plan: Plan,
    teeth: dict[int, Tooth],
    tooth: int,
    *,
    shape: Shape | None = None,
    contact_mm: float = CONTACT_MM,
    clearance_mm: float = CLEARANCE_MM,
    model: ModelPath = None,
    progress: Progress = silent,
) -> PonticRecord:
    """Put a pontic for a missing or extracted tooth into `plan.pontics`, in place of an earlier one, and return it.

    The crown is fitted at the last stage, or where the gap is widest if it closes. At other stages it rides between
    its neighbours, narrows to the room that they leave, and is hidden where that is too little.
    """
    if tooth in plan.poses and plan.present(tooth)[-1]:
        raise BadInput(f"There is no gap for tooth {tooth}: the plan keeps that tooth. Choose a missing one.")
    around = _Surroundings(plan, teeth, tooth)
    stage = _fitting_stage(around, model)
    crown = fit_crown(
        around.teeth(stage),
        tooth,
        around.poses(stage),
        shape=shape,
        crowns=around.crowns(stage),
        contact_mm=contact_mm,
        clearance_mm=clearance_mm,
        model=model,
        progress=part_of(progress, 0, 0.5),
    )
    shape = replace(shape, generator=crown.shape.generator) if shape else crown.shape
    mesh, seated_scale = mesh_of(shape, model), crown.shape.size_mm / shape.size_mm
    gap = site_of(around.teeth(stage), tooth, around.poses(stage), model=model).gap
    riding, widths = _riding(around, gap, stage, crown.pose, shape.size_mm[0])
    poses, scales, visible = riding.copy(), np.tile(seated_scale, (len(riding), 1)), np.zeros(len(riding), bool)
    scales[:, 0] *= widths.clip(NARROWEST, 1)
    for now in np.flatnonzero(around.vacant & (widths >= NARROWEST)):
        progress(0.5 + now / len(riding) / 2, f"Following the gap of tooth {tooth}")
        usual = CrownPrior(Fit(riding[now], scales[now].copy(), np.empty(0)), GIVE)
        obstacles = near(around.obstacles(now), riding[now, None, :3, 3])
        seated = seat([Body.solid(tooth, mesh, usual, largest_scale=1.0)], obstacles, contact_mm, clearance_mm)
        fit = seated.bodies[0].fit
        strayed_mm = np.linalg.norm((fit.pose - riding[now])[:3, 3])
        if (
            seated.excess_mm < SLACK_MM
            and fit.scale.min() >= NARROWEST * seated_scale.min()
            and strayed_mm < FURTHEST_MM
        ):
            poses[now], scales[now], visible[now] = fit.pose, fit.scale, True
    if fdi.is_lower(tooth):
        poses = rigid.inverse(plan.bite) @ poses
    record = Pontic(tooth, mesh, poses, scales, visible, shape.to_record()).to_record()
    plan.pontics = [*(other for other in plan.pontics if other["tooth"] != tooth), record]
    return record


class _Surroundings:
    """What surrounds a gap at each stage, as it is shown: with the bite's opening, and with the other pontics."""

    def __init__(self, plan: Plan, teeth: dict[int, Tooth], tooth: int) -> None:
        self.tooth, self.plan = tooth, plan
        self.all_teeth = {other: teeth[other] for other in plan.poses if other != tooth}
        self.shown = {other: plan.shown(other) for other in self.all_teeth}
        self.vacant = ~plan.present(tooth) if tooth in plan.poses else np.ones(plan.stages + 1, bool)
        self.pontics = pontics_of(replace(plan, pontics=[other for other in plan.pontics if other["tooth"] != tooth]))
        self._solid = cache(_stretched_solid)  # a pontic keeps its size through most stages
        self.in_bite = jaw_relation(self.all_teeth).in_bite

    def teeth(self, stage: int) -> dict[int, Tooth]:
        return {number: tooth for number, tooth in self.all_teeth.items() if self.plan.present(number)[stage]}

    def poses(self, stage: int) -> dict[int, np.ndarray]:
        return {number: poses[stage] for number, poses in self.shown.items()}

    def crowns(self, stage: int) -> list[Obstacle]:
        return [
            Obstacle(other.tooth, self._solid(other.mesh, tuple(other.scales[stage])), other.shown(self.plan)[stage])
            for other in self.pontics
            if other.visible[stage]
        ]

    def obstacles(self, stage: int) -> list[Obstacle]:
        everything = obstacles_of(self.teeth(stage), self.poses(stage)) + self.crowns(stage)
        return [other for other in everything if self.in_bite or fdi.arch_of(other.tooth) == fdi.arch_of(self.tooth)]

    def span_mm(self, gap: Gap) -> np.ndarray:
        """Between the centres of the gap's ends, by stage; zero at the end of the arch."""
        centres = [(self.shown[end] @ self.all_teeth[end].frame)[:, :3, 3] for end in gap.ends if end]
        return np.linalg.norm(centres[0] - centres[-1], axis=1)


def _stretched_solid(mesh: Mesh, scale: tuple[float, ...]) -> Solid:
    return Solid(Mesh(mesh.vertices * scale, mesh.faces), np.eye(4), is_closed=True)


def _fitting_stage(around: _Surroundings, model: ModelPath) -> int:
    last = around.plan.stages
    try:
        if site_of(around.teeth(last), around.tooth, around.poses(last), model=model).share >= ENOUGH_ROOM:
            return last
    except NoRoom:
        pass
    gap = gap_of(around.tooth, fdi.along_arch(around.teeth(last), fdi.arch_of(around.tooth)))
    span_mm = np.where(around.vacant, around.span_mm(gap), 0)
    return int(np.flatnonzero(span_mm >= span_mm.max() - SLACK_MM)[-1])


def _riding(
    around: _Surroundings, gap: Gap, stage: int, pose: np.ndarray, width_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """By stage, the pose that the gap's ends carry the crown to, and the share of its width that they leave it."""
    ends = [end for end in gap.ends if end]
    carried = [around.shown[end] @ rigid.inverse(around.shown[end][stage]) @ pose for end in ends]
    share = np.array((sum(slot(other) < slot(around.tooth) for other in gap.missing) + 0.5) / len(gap.missing))
    span_mm = around.span_mm(gap)
    widths = 1 + (span_mm - span_mm[stage]) / (width_mm * len(gap.missing))
    return rigid.interpolate(carried[0], carried[-1], share), widths
