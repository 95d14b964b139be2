"""The last word on a plan: every rule, measured on the exact meshes, whatever made the plan."""

from dataclasses import replace

import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.plan import Plan, Record

from .bite import MOST_OPENING_MM
from .clearance import TOLERANCE_MM, Clearance
from .controls import is_held, key_frames
from .limits import NAMES, limit_use, steps_of, surface_steps
from .problem import StagingProblem
from .target import ipr_schedule, jaw_relation, target_faults

SAME_PLACE_MM = 0.005
LIMIT_SLACK = 1.001


def check_plan(plan: Plan, teeth: dict[int, Tooth]) -> Record:
    """Checks a stored plan again, taking its last stage as the target. It is valid if `faults` is empty."""
    own = {tooth: replace(teeth[tooth], frame=plan.frames[tooth]) for tooth in sorted(plan.poses)}
    end = np.array([plan.poses[tooth][-1] @ plan.frames[tooth] for tooth in own])
    settings = replace(plan.settings, extract={entry["tooth"]: entry["stage"] for entry in plan.extractions})
    clearance = Clearance(StagingProblem(tuple(own.values()), end, settings))
    if jaw_relation(own).overlapping:
        clearance.ignore_bite()
    return checked(plan, clearance)


def checked(plan: Plan, clearance: Clearance) -> Record:
    problem = clearance.problem
    frames = np.array([plan.poses[tooth] for tooth in problem.numbers]) @ problem.start[:, None]
    shown = clearance.opened(frames, plan.bite)
    pairs = clearance.pairs(shown)
    added, across = clearance.added_mm(shown, pairs), clearance.across(pairs)

    surface_mm = np.array(on_all_cores(lambda it: _steps_mm(it, plan.poses[it.fdi]), problem.teeth))
    caps_mm = np.array([problem.settings.limits_of(tooth).surface_mm or np.inf for tooth in problem.numbers])
    steps = steps_of(frames)
    use = np.dstack([limit_use(steps, problem.limits), surface_mm / caps_mm[:, None]])
    widest = plan.bite[np.linalg.norm(plan.bite - np.eye(4), axis=(1, 2)).argmax()]
    opening_mm = max(
        (_apart_mm(tooth, np.eye(4), widest) for tooth in problem.teeth if fdi.is_lower(tooth.fdi)), default=0
    )

    faults = [*target_faults(clearance), *map(str, clearance.overlaps(pairs, added, TOLERANCE_MM))]
    faults += _limit_faults(problem, use) + _pose_faults(problem, plan) + _ipr_faults(clearance, frames, plan.ipr)
    if opening_mm > MOST_OPENING_MM:
        faults.append(f"the bite opens by {opening_mm:.1f} mm, and the most is {MOST_OPENING_MM:g} mm")
    if not np.allclose(plan.bite[[0, -1]], np.eye(4), rtol=0, atol=1e-6):
        faults.append("the bite is not closed at the first and last stages")
    figures = {
        "arch_overlap_mm": added[~across].max(initial=0),
        "bite_overlap_mm": added[across].max(initial=0),
        "limit_use": use.max(initial=0),
        "surface_step_mm": surface_mm.max(initial=0),
        "path_mm": np.linalg.norm(steps[..., :3], axis=-1).sum(),
        "bite_opening_mm": opening_mm,
    }
    return {name: round(float(value), 3) for name, value in figures.items()} | {"faults": faults}


def _steps_mm(tooth: Tooth, poses: np.ndarray) -> np.ndarray:
    return surface_steps(tooth.capped.vertices, poses)[0]


def _apart_mm(tooth: Tooth, pose: np.ndarray, other: np.ndarray) -> float:
    return _steps_mm(tooth, np.array([pose, other]))[0]


def _limit_faults(problem: StagingProblem, use: np.ndarray) -> list[str]:
    faults = []
    for tooth, own in zip(problem.numbers, use, strict=True):
        if own.max(initial=0) > LIMIT_SLACK:
            step, limit = np.unravel_index(own.argmax(), own.shape)
            faults.append(f"tooth {tooth} uses {own.max():.0%} of the {NAMES[limit]} limit at stage {step + 1}")
    return faults


def _pose_faults(problem: StagingProblem, plan: Plan) -> list[str]:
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
                faults.append(f"tooth {tooth.fdi} is {off_mm:.3f} mm from where it must be at stage {stage}")
                break
    return faults


def _ipr_faults(clearance: Clearance, frames: np.ndarray, listed: list[Record]) -> list[str]:
    def covers(entry: Record, needed: Record) -> bool:
        enough = entry["stage"] <= needed["stage"] and entry["mm"] >= needed["mm"] - TOLERANCE_MM
        return enough and sorted(entry["teeth"]) == needed["teeth"]

    return [
        f"{fdi.listed(needed['teeth'])} need {needed['mm']} mm of enamel reduction by stage {needed['stage']}"
        for needed in ipr_schedule(clearance, frames)
        if not any(covers(entry, needed) for entry in listed)
    ]
