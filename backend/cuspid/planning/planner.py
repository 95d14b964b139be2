"""The whole way from a case to a plan."""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from cuspid.analysis import analyse, suggest_attachments
from cuspid.geometry.compiled import small_matrices
from cuspid.intake.case import Case
from cuspid.learning import device
from cuspid.staging.check import SAME_PLACE_MM, checked
from cuspid.staging.clearance import Clearance
from cuspid.staging.controls import least_stages, obeying
from cuspid.staging.problem import Motion, StagingProblem
from cuspid.staging.solve import clear_bite, closed_bite, refine
from cuspid.staging.target import ipr_schedule, jaw_relation, moved_jaws, target_faults
from cuspid.teeth import Tooth, prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, NoValidPlan, first_few
from cuspid_shared.movements import amounts_of, moved_frame
from cuspid_shared.plan import Plan
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.settings import MAX_STAGES, Settings

from .proposers import proposer


def plan(case: Case, settings: Settings | None = None, *, progress: Progress = silent, **changes: Any) -> Plan:
    """A valid plan, or `NoValidPlan`. Keywords change single settings: `plan(case, seed=1, lock=(16, 26))`.

    Only the method `interpolate`, which is the baseline, can return a plan whose `valid` is false.
    """
    return alternatives(case, replace(settings or Settings(), **changes), 1, progress=progress)[0]


@small_matrices()
def alternatives(case: Case, settings: Settings, count: int, *, progress: Progress = silent) -> list[Plan]:
    """Up to `count` plans, from proposals sampled in one batch. Those that cannot be made valid are left out."""
    progress(0.0, "Preparing the teeth")
    clearance, notes = _prepared(case, settings, part_of(progress, 0.1, 0.2))
    problem = clearance.problem
    least = least_stages(problem)
    progress(0.2, "Proposing the motion")
    proposals = proposer(settings.method)(problem, count)
    proposals = list({id(proposal): proposal for proposal in proposals}.values())
    plans = []
    for done, proposal in enumerate(proposals):
        enough = {arch: min(max(stages, least[arch]), MAX_STAGES) for arch, stages in proposal.stages.items()}
        report = part_of(progress, 0.3 + 0.7 * done / len(proposals), 0.3 + 0.7 * (done + 1) / len(proposals))
        plans.append(plan_of(case, clearance, problem.resampled(proposal, enough), notes, report))
    usable = [plan for plan in plans if plan.valid or settings.method == "interpolate"]
    if not usable:
        raise NoValidPlan(
            f"No valid plan was found: {first_few(plans[0].check['faults'])}. Make room for those teeth in the target, "
            "let their neighbours move, or pin a way around."
        )
    if fitting := [plan for plan in usable if settings.stages in (None, plan.stages)]:
        return fitting
    raise BadInput(f"This case cannot be staged in {settings.stages} stages. Use {usable[0].stages} stages or more.")


def _prepared(case: Case, settings: Settings, progress: Progress) -> tuple[Clearance, list[str]]:
    if unknown := settings.named_teeth - set(case.teeth):
        raise BadInput(f"The settings name {fdi.listed(unknown)}, which the case lacks. Check the numbers.")
    teeth = prepare(case.teeth)
    relation = jaw_relation(teeth)
    notes = [*case.notes, *filter(None, [relation.note])]
    target = case.target
    if target is None:
        from cuspid.setup import auto_setup

        setup = auto_setup(teeth, settings, in_bite=relation.in_bite, progress=progress)
        target, notes = setup.target, [*notes, *setup.notes]
    end, held_back = _end_frames(teeth, target, settings)
    problem = StagingProblem(tuple(teeth.values()), end, settings, relation.in_bite)
    doubts = moved_jaws(problem)
    if held_back:
        doubts.append(f"The target moves {fdi.listed(held_back)}, but locked teeth stay where they are.")
    clearance = Clearance(problem)
    if relation.overlapping:
        clearance.ignore_bite()
    if faults := target_faults(clearance):
        refusal = f"The target is refused: {first_few(faults)}. Move those teeth apart, or raise the IPR cap."
        raise NoValidPlan(" ".join([refusal, *doubts]))
    return clearance, notes + doubts


def _end_frames(
    teeth: dict[int, Tooth], target: dict[int, np.ndarray], settings: Settings
) -> tuple[np.ndarray, list[int]]:
    """Where each tooth's frame ends, and the locked teeth that the target would have moved."""
    held = {*settings.lock, *settings.extract}
    if missing := set(teeth) - set(target) - held:
        raise BadInput(
            f"The target lacks {fdi.listed(missing)}. Add what is missing, or mark it with --extract or --lock."
        )
    ends = {}
    for tooth in teeth:
        motion = np.asarray(target.get(tooth, np.eye(4)), float)
        if not rigid.is_rigid(motion, tolerance=1e-4):
            raise BadInput(f"The target of tooth {tooth} is scaled or mirrored. Only move and turn the tooth.")
        end = moved_frame(tooth, motion @ teeth[tooth].frame, amounts_of(settings.moves.get(tooth, {})))
        ends[tooth] = rigid.from_vector(rigid.to_vector(end))  # sheds the rounding of float32 matrices
    held_back = [it for it in settings.lock if np.abs(ends[it] - teeth[it].frame).max() > SAME_PLACE_MM]
    return np.array([teeth[it].frame if it in held else ends[it] for it in teeth]), held_back


def plan_of(case: Case, clearance: Clearance, proposal: Motion, notes: list[str], progress: Progress) -> Plan:
    """The checked plan that a proposal becomes, valid or not."""
    problem, settings = clearance.problem, clearance.problem.settings
    if settings.method == "interpolate":
        motion, bite = obeying(problem, proposal), closed_bite(proposal)
    else:
        motion, valid = refine(clearance, proposal, part_of(progress, 0.0, 0.7))
        motion, bite = (
            clear_bite(clearance, motion, part_of(progress, 0.7, 0.9)) if valid else (motion, closed_bite(motion))
        )
    progress(0.9, "Checking the plan")
    poses = motion.frames @ rigid.inverse(problem.start)[:, None]
    poses[(np.abs(poses - np.eye(4)) < 1e-10).all((2, 3))] = np.eye(4)
    made = Plan(
        meshes={tooth.fdi: tooth.mesh.hash for tooth in problem.teeth},
        frames=dict(zip(problem.numbers, problem.start, strict=True)),
        poses=dict(zip(problem.numbers, poses, strict=True)),
        bite=bite,
        valid=False,
        settings=replace(settings, model=settings.model and PureWindowsPath(settings.model).name),  # paths name people
        mm_per_input_unit=case.mm_per_input_unit,
        ipr=ipr_schedule(clearance, motion.frames),
        extractions=[{"tooth": tooth, "stage": stage} for tooth, stage in sorted(settings.extract.items())],
        notes=notes + device.notes,
    )
    made.check = checked(made, clearance) | {"bite_checked": problem.in_bite and len(problem.arches) == 2}
    made.valid = not made.check["faults"]
    teeth = dict(zip(problem.numbers, problem.teeth, strict=True))
    last = {tooth: made.poses[tooth][-1] for tooth in teeth if tooth not in settings.extract}
    arrangements = {"before": dict.fromkeys(teeth, np.eye(4)), "after": last}
    made.analysis = {when: analyse(teeth, placed, problem.in_bite) for when, placed in arrangements.items()}
    made.attachments = suggest_attachments(teeth, last, settings.attachments)
    return made
