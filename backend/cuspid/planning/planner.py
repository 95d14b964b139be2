"""The whole way from a case to a plan."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from cuspid.analysis import analyse, suggest_attachments
from cuspid.analysis.findings import moved_jaws, with_findings
from cuspid.analysis.jaw_relation import JawRelation, jaw_relation
from cuspid.analysis.superimposition import jaw_motions, without_motions
from cuspid.geometry.compiled import small_matrices
from cuspid.intake.case import Case
from cuspid.intake.checking import with_checked_labels
from cuspid.learning.device import OUT_OF_MEMORY
from cuspid.setup import auto_setup
from cuspid.staging.check import SAME_PLACE_MM, checked
from cuspid.staging.clearance import Clearance
from cuspid.staging.controls import obeying
from cuspid.staging.problem import Motion, StagingProblem
from cuspid.staging.solve import clear_bite, closed_bite, refine
from cuspid.staging.target import ipr_schedule, target_faults
from cuspid.teeth import Tooth, prepare
from cuspid.teeth.facing import faced
from cuspid.teeth.tooth import key_of
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, NoValidPlan, Option, fault, first_few
from cuspid_shared.movements import amounts_of, moved_frame
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Extraction, Finding
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.settings import Settings

from .proposers import proposals, proposer_for


def plan(
    case: Case,
    settings: Settings | None = None,
    *,
    workspace: Workspace = DEFAULT_WORKSPACE,
    progress: Progress = silent,
    **changes: Any,
) -> Plan:
    """A valid plan, or `NoValidPlan`. Keywords change single settings: `plan(case, seed=1, lock=(16, 26))`.

    The settings are by default the case's own. Only the method `interpolate`, which is the baseline, can return a plan
    whose `valid` is false.
    """
    settings = replace(settings or case.settings, **changes)
    return alternatives(case, settings, 1, workspace=workspace, progress=progress)[0]


@small_matrices()
def alternatives(
    case: Case, settings: Settings, count: int, *, workspace: Workspace = DEFAULT_WORKSPACE, progress: Progress = silent
) -> list[Plan]:
    """Up to `count` plans, from proposals sampled in one batch. Those that cannot be made valid are left out."""
    progress(0.0, "Preparing the teeth")
    problem, notes = problem_of(case, settings, workspace, part_of(progress, 0.1, 0.2))
    clearance = Clearance(problem)
    _require_possible_target(clearance)
    progress(0.2, "Proposing the motion")
    proposed, plans = proposals(problem, proposer_for(settings, workspace), count), []
    notes += [OUT_OF_MEMORY] * workspace.device.fell_back
    for done, proposal in enumerate(proposed):
        report = part_of(progress, 0.3 + 0.7 * done / len(proposed), 0.3 + 0.7 * (done + 1) / len(proposed))
        plans.append(plan_of(case, clearance, proposal, notes, workspace, report))
    usable = [plan for plan in plans if plan.valid or settings.method == "interpolate"]
    if not usable:
        raise NoValidPlan(
            f"No valid plan was found: {first_few(plans[0].check['faults'])}. Make room for those teeth in the target, "
            "let their neighbours move, or pin a way around.",
            faults=plans[0].check["violations"],
        )
    if fitting := [plan for plan in usable if settings.stages in (None, plan.stages)]:
        return fitting
    raise BadInput(f"This case cannot be staged in {settings.stages} stages. Use {usable[0].stages} stages or more.")


def problem_of(
    case: Case, settings: Settings, workspace: Workspace, progress: Progress = silent
) -> tuple[StagingProblem, list[str]]:
    """The prepared teeth with where they are to end, by the case's target or by automatic setup; and notes on that."""
    case = with_checked_labels(case)
    teeth, relation = faced_teeth(case, settings, workspace)
    target, superimposed, remarks = case.target, {}, []
    if target is None:
        setup = auto_setup(teeth, settings, in_bite=relation.in_bite, workspace=workspace, progress=progress)
        # Moves by number change what remains, which the plan's findings tell in any case.
        target, remarks = setup.target, [*([] if settings.moves else setup.remains), *setup.causes]
    else:
        staying = {tooth: target[tooth] for tooth in teeth if tooth in target and tooth not in settings.extract}
        superimposed = jaw_motions(teeth, staying, settings.jaw_movement, relation)
        target = without_motions(target, superimposed)
        relation = relation.given(teeth, superimposed, settings.jaw_movement)
    notes = [*case.notes, *filter(None, [relation.note])]
    end, held_back = _end_frames(teeth, target, settings)
    problem = StagingProblem(tuple(teeth.values()), end, settings, relation, superimposed)
    notes += [*remarks, *(each["text"] for each in _moved_jaws(problem))]
    if held_back:
        notes.append(f"The target moves {fdi.listed(held_back)}, but locked teeth stay where they are.")
    return problem, notes


def faced_teeth(case: Case, settings: Settings, workspace: Workspace) -> tuple[dict[int, Tooth], JawRelation]:
    """What a setup and a plan both start from: the teeth, each facing the right way, and how their jaws lie."""
    settings.require_known()
    settings.require_teeth_among(case.teeth)
    settings.require_consistent()
    for tooth, motion in (case.target or {}).items():
        if tooth in case.teeth and not rigid.is_rigid(np.asarray(motion, float), tolerance=1e-4):
            raise BadInput(f"The target of tooth {tooth} is scaled or mirrored. Only move and turn the tooth.")
    teeth = faced(prepare(case.teeth, workspace), settings, case.target, workspace)
    relation = workspace.results.made(("relation", key_of(teeth)), lambda: jaw_relation(teeth))
    return teeth, relation.given(teeth, {}, settings.jaw_movement)


def _moved_jaws(problem: StagingProblem) -> Iterator[Finding]:
    ends = dict(zip(problem.numbers, zip(problem.start, problem.end, strict=True), strict=True))
    return moved_jaws({tooth: own for tooth, own in ends.items() if tooth not in problem.settings.extract})


def _require_possible_target(clearance: Clearance) -> None:
    if faults := target_faults(clearance):
        cause = f"The target is refused: {first_few([each['text'] for each in faults])}."
        locked = sorted(set(clearance.problem.settings.lock) & {tooth for each in faults for tooth in each["teeth"]})
        doubts = [each["text"] for each in _moved_jaws(clearance.problem)]
        if locked:
            doubts.append(f"Whatever the target says, locked teeth stay where they are: {fdi.listed(locked)}.")
        remedy: tuple[str | Option, ...] = (
            " Move those teeth apart, or raise the IPR cap with ",
            Option("ipr_front_mm"),
            " or ",
            Option("ipr_back_mm"),
        )
        if all(each["kind"] == "target-bite" for each in faults):  # no IPR parts the jaws
            skeletal = Option("jaw_movement", "skeletal")
            remedy = " Move those teeth apart.", " If a whole jaw lies elsewhere in the target, give ", skeletal
        raise NoValidPlan(cause, *remedy, " ".join([".", *doubts]), faults=faults)


def _end_frames(
    teeth: dict[int, Tooth], target: dict[int, np.ndarray], settings: Settings
) -> tuple[np.ndarray, list[int]]:
    """Where each tooth's frame ends, and the locked teeth that the target would have moved."""
    held = {*settings.lock, *settings.extract}
    if missing := set(teeth) - set(target) - held:
        raise BadInput(
            f"The target lacks {fdi.listed(missing)}. Add what is missing, or mark it with ",
            Option("extract"),
            " or ",
            Option("lock"),
            ".",
            faults=[fault("no-target", missing, "the target lacks it")],
        )
    ends = {}
    for tooth in teeth:
        motion = np.asarray(target.get(tooth, np.eye(4)), float)
        end = moved_frame(tooth, motion @ teeth[tooth].frame, amounts_of(settings.moves.get(tooth, {})))
        ends[tooth] = rigid.from_vector(rigid.to_vector(end))  # sheds the rounding of float32 matrices
    held_back = [it for it in settings.lock if np.abs(ends[it] - teeth[it].frame).max() > SAME_PLACE_MM]
    return np.array([teeth[it].frame if it in held else ends[it] for it in teeth]), held_back


def plan_of(
    case: Case,
    clearance: Clearance,
    proposal: Motion,
    notes: list[str],
    workspace: Workspace = DEFAULT_WORKSPACE,
    progress: Progress = silent,
) -> Plan:
    """The checked plan that a proposal becomes, valid or not."""
    problem, settings = clearance.problem, clearance.problem.settings
    motion, bite = _staged(clearance, proposal, part_of(progress, 0.0, 0.9))
    progress(0.9, "Checking the plan")
    teeth = dict(zip(problem.numbers, problem.teeth, strict=True))
    poses = motion.frames @ rigid.inverse(problem.start)[:, None]
    poses[(np.abs(poses - np.eye(4)) < 1e-10).all((2, 3))] = np.eye(4)
    last = {tooth: own[-1] for tooth, own in zip(teeth, poses, strict=True) if tooth not in settings.extract}
    made = Plan(
        meshes={tooth.fdi: tooth.mesh.hash for tooth in problem.teeth},
        frames=dict(zip(teeth, problem.start, strict=True)),
        poses=dict(zip(teeth, poses, strict=True)),
        bite=bite,
        valid=False,
        settings=settings.without_folders(),
        mm_per_input_unit=case.mm_per_input_unit,
        target="automatic" if case.target is None else "given",
        superimposed={arch: motion.tolist() for arch, motion in problem.superimposed.items()},
        scans=case.scan_records,
        ipr=ipr_schedule(clearance, motion.frames),
        extractions=[Extraction(tooth=tooth, stage=stage) for tooth, stage in sorted(settings.extract.items())],
        attachments=suggest_attachments(teeth, last, settings.attachments),
        notes=list(notes),
    )
    made.check = checked(made, clearance, made.ipr)
    made.valid = not made.check["violations"]
    unmoved, in_bite = dict.fromkeys(teeth, np.eye(4)), problem.relation.in_bite
    before = workspace.results.made(("before", key_of(teeth), in_bite), lambda: analyse(teeth, unmoved, in_bite))
    return with_findings(made, teeth, problem.relation, deepcopy(before))


def _staged(clearance: Clearance, proposal: Motion, progress: Progress) -> tuple[Motion, np.ndarray]:
    """The teeth's motion and the lower jaw's."""
    if clearance.problem.settings.method == "interpolate":
        return obeying(clearance.problem, proposal), closed_bite(proposal)
    motion, valid = refine(clearance, proposal, part_of(progress, 0.0, 0.8))
    return clear_bite(clearance, motion, part_of(progress, 0.8, 1.0)) if valid else (motion, closed_bite(motion))
