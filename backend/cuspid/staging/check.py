"""The last word on a plan: every rule, measured on the exact meshes, whatever made the plan."""

from dataclasses import replace

import numpy as np

from cuspid.analysis.jaw_relation import JawRelation, jaw_relation
from cuspid.geometry.compiled import on_all_cores
from cuspid.teeth import Tooth
from cuspid.teeth.contact_walls import with_lone_walls
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import Fault, fault
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Check, Ipr
from cuspid_shared.settings import MAX_STAGES

from .bite import MOST_OPENING_MM
from .claims import ipr_faults, stored_faults
from .clearance import TOLERANCE_MM, Clearance
from .controls import is_held, key_frames
from .limits import NAMES, limit_use, steps_of, surface_steps
from .problem import StagingProblem
from .target import deepened_mm, ipr_schedule, target_faults

SAME_PLACE_MM = 0.005
LIMIT_SLACK = 1.001
HEAVY_BITE_MM = 0.2  # deeper than a firm contact


def check_plan(plan: Plan, teeth: dict[int, Tooth], relation: JawRelation | None = None) -> Check:
    """Checks a stored plan again, taking its last stage as the target. It is valid if it has no violations.

    Plans of release 0.1.0 rest on walls that were completed tooth by tooth, and stay valid if they hold on those.
    """
    check = _checked_again(plan, teeth, relation)
    if check["violations"] and any(tooth.walls for tooth in teeth.values()):
        earlier = _checked_again(plan, with_lone_walls(teeth), relation)
        return check if earlier["violations"] else earlier
    return check


def _checked_again(plan: Plan, teeth: dict[int, Tooth], relation: JawRelation | None) -> Check:
    own = {tooth: replace(teeth[tooth], frame=plan.frames[tooth]) for tooth in sorted(plan.poses)}
    end = np.array([plan.poses[tooth][-1] @ plan.frames[tooth] for tooth in own])
    gone = {entry["tooth"]: min(max(entry["stage"], 1), MAX_STAGES - 1) for entry in plan.extractions}
    settings = replace(plan.settings, extract=gone)
    problem = StagingProblem(tuple(own.values()), end, settings, relation or relation_in(plan, own))
    check = checked(plan, Clearance(problem))
    faults = [*stored_faults(plan, teeth), *check["violations"]]
    return check | Check(violations=faults, faults=[each["text"] for each in faults])


def relation_in(plan: Plan, teeth: dict[int, Tooth]) -> JawRelation:
    return jaw_relation(teeth).given(teeth, plan.superimposed, plan.settings.jaw_movement)


def checked(plan: Plan, clearance: Clearance, needed_ipr: list[Ipr] | None = None) -> Check:
    """`needed_ipr` is the `ipr_schedule` of the plan's own poses, where that is at hand."""
    problem = clearance.problem
    frames = np.array([plan.poses[tooth] for tooth in problem.numbers]) @ problem.start[:, None]
    shown = clearance.opened(frames, plan.bite)
    pairs = clearance.pairs(shown)
    added, across = clearance.added_mm(shown, pairs), clearance.across(pairs)

    surface_mm = np.array(on_all_cores(lambda it: _steps_mm(it, plan.poses[it.fdi]), problem.teeth))
    caps_mm = np.array([problem.settings.limits_of(tooth).surface_mm or np.inf for tooth in problem.numbers])
    steps = steps_of(frames)
    use = np.dstack([limit_use(steps, problem.limits), surface_mm / caps_mm[:, None]])
    widest = int(np.linalg.norm(plan.bite - np.eye(4), axis=(1, 2)).argmax())
    opening_mm = max(
        (_apart_mm(tooth, np.eye(4), plan.bite[widest]) for tooth in problem.teeth if fdi.is_lower(tooth.fdi)),
        default=0,
    )

    faults = [*target_faults(clearance), *clearance.overlaps(pairs, added, TOLERANCE_MM)]
    faults += _limit_faults(problem, use) + _pose_faults(problem, plan)
    faults += ipr_faults(clearance, ipr_schedule(clearance, frames) if needed_ipr is None else needed_ipr, plan.ipr)
    biting = deepened_mm(clearance, across=True)
    if opening_mm > MOST_OPENING_MM:
        text = f"the bite opens by {opening_mm:.1f} mm, and the most is {MOST_OPENING_MM:g} mm"
        faults.append(fault("bite-opening", (), text, widest))
    if not np.allclose(plan.bite[[0, -1]], np.eye(4), rtol=0, atol=1e-6):
        faults.append(fault("bite-opening", (), "the bite is not closed at the first and last stages"))
    return Check(
        arch_overlap_mm=_figure(added[~across]),
        bite_overlap_mm=_figure(np.append(added[across], list(biting.values()))),
        biting_pairs=sorted(list(pair) for pair, mm in biting.items() if mm > HEAVY_BITE_MM),
        limit_use=_figure(use),
        surface_step_mm=_figure(surface_mm),
        path_mm=_figure(np.linalg.norm(steps[..., :3], axis=-1).sum()),
        bite_opening_mm=_figure(opening_mm),
        bite_checked=problem.relation.in_bite and len(problem.arches) == 2,
        violations=faults,
        faults=[each["text"] for each in faults],
    )


def _figure(values: np.ndarray | float) -> float:
    return round(float(np.max(values, initial=0)), 3)


def _steps_mm(tooth: Tooth, poses: np.ndarray) -> np.ndarray:
    return surface_steps(tooth.capped.vertices, poses)[0]


def _apart_mm(tooth: Tooth, pose: np.ndarray, other: np.ndarray) -> float:
    return _steps_mm(tooth, np.array([pose, other]))[0]


def _limit_faults(problem: StagingProblem, use: np.ndarray) -> list[Fault]:
    faults = []
    for tooth, own in zip(problem.numbers, use, strict=True):
        if own.max(initial=0) > LIMIT_SLACK:
            step, limit = np.unravel_index(own.argmax(), own.shape)
            text = f"tooth {tooth} uses {own.max():.0%} of the {NAMES[limit]} limit at stage {step + 1}"
            faults.append(fault("limit", [tooth], text, int(step) + 1))
    return faults


def _pose_faults(problem: StagingProblem, plan: Plan) -> list[Fault]:
    """Where a tooth is not at its start, its target or a pose that a control demands."""
    faults = []
    for index, tooth in enumerate(problem.teeth):
        still = plan.stages if is_held(problem, tooth.fdi) else problem.settings.delay.get(tooth.fdi, 0)
        demanded = (
            dict.fromkeys(range(still), tooth.frame) | key_frames(problem, index) | {plan.stages: problem.end[index]}
        )
        for stage, frame in demanded.items():
            pose, due = plan.poses[tooth.fdi][min(stage, plan.stages)], frame @ rigid.inverse(tooth.frame)
            if np.abs(pose - due).max() > 1e-9 and (off_mm := _apart_mm(tooth, pose, due)) > SAME_PLACE_MM:
                text = f"tooth {tooth.fdi} is {off_mm:.3f} mm from where it must be at stage {stage}"
                faults.append(fault("pose", [tooth.fdi], text, stage))
                break
    return faults
