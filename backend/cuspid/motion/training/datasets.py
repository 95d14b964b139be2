"""Staged cases from a folder: a `plan.json` beside `initial/`, or one folder of meshes for each stage."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cuspid.geometry.registration import by_correspondence
from cuspid.intake import meshes_for_plan, read_meshes, recognize
from cuspid.staging.clearance import Clearance
from cuspid.staging.limits import NAMES, limit_use, steps_of
from cuspid.staging.problem import Motion, StagingProblem
from cuspid.teeth import prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.files.scratch import is_scratch
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.progress import LeftOut, Progress, silent
from cuspid_shared.settings import MAX_STAGES, Settings

STILL = 0.02  # of a limit: smaller steps are the rounding of mesh files
# Clinics' limits and habits vary, so only what no treatment would do makes a case unusable.
LARGEST_STEP = 6.0  # limits
MOST_TRAVEL = 1.8  # over that of straight lines
DEEPEST_OVERLAP_MM = 2.0
FIRST_WORDS, LAST_WORDS = ("initial", "start", "before", "pre"), ("target", "final", "end", "after", "post")


@dataclass(frozen=True, eq=False)
class StagedCase:
    problem: StagingProblem  # its settings name the pattern
    motion: Motion


def read_cases(
    folder: Path,
    left_out: LeftOut,
    pattern: str | None = None,
    progress: Progress = silent,
    **input_options: Any,
) -> Iterator[StagedCase]:
    """The usable cases, one a subfolder. Each of the others goes to `left_out` with its name and the cause."""
    if not folder.is_dir() or not (entries := _subfolders(folder)):
        raise BadInput(f"{folder} holds no cases. Give a folder that has one folder for each case.")
    usable = 0
    for done, entry in enumerate(entries):
        progress(done / len(entries), f"Reading case {done + 1} of {len(entries)}")
        try:
            case = read_case(entry, pattern, **input_options)
        except BadInput as error:
            left_out(entry.name, error)
        else:
            usable += 1
            yield case
    if not usable:
        raise BadInput(
            f"None of the {len(entries)} folders in {folder} is a usable case. Each needs initial/ and a plan.json, or "
            "one folder of tooth meshes for each stage."
        )


def read_case(folder: Path, pattern: str | None = None, **input_options: Any) -> StagedCase:
    """`pattern` overrides the one in a plan's settings, and the default for stage folders."""
    if (folder / "plan.json").exists():
        plan = Plan.load(folder)
        initial = folder / "initial" if (folder / "initial").exists() else folder  # which then holds a saved case
        if not plan.valid:
            raise BadInput("Its plan is marked invalid. Plan it again.")
        meshes, poses = meshes_for_plan(initial, plan).teeth, plan.poses
        settings = replace(plan.settings, extract={entry["tooth"]: entry["stage"] for entry in plan.extractions})
    else:
        meshes, poses, settings = _from_stage_folders(folder, input_options)
    teeth = prepare(meshes)
    frames = np.array([poses[number] @ tooth.frame for number, tooth in teeth.items()])
    if not np.allclose(frames[:, 0], [tooth.frame for tooth in teeth.values()], atol=0.01):
        raise BadInput("Its stage 0 is not where the initial meshes stand. Plan it again.")
    chosen = Settings(pattern=pattern or settings.pattern, extract=settings.extract)
    chosen = replace(chosen, limits=settings.limits, tooth_limits=settings.tooth_limits)
    return _checked(StagingProblem(tuple(teeth.values()), frames[:, -1], chosen), frames)


def worst_overlap_mm(clearance: Clearance, motion: Motion) -> float:
    """The most that two teeth of one arch overlap at any stage, beyond what they do at the start or in the target."""
    pairs = clearance.pairs(motion.frames)
    return float(clearance.added_mm(motion.frames, pairs.only(~clearance.across(pairs))).max(initial=0))


def _checked(problem: StagingProblem, frames: np.ndarray) -> StagedCase:
    use = limit_use(steps_of(frames), problem.limits)
    moving = use.max(2, initial=0) > STILL
    if moving.any(0).sum() < 2:
        raise BadInput("Its teeth move in fewer than two stages, so it shows no staging.")
    if use.max() > LARGEST_STEP:
        tooth, step, limit = np.unravel_index(use.argmax(), use.shape)
        raise BadInput(
            f"Tooth {problem.numbers[tooth]} jumps {use.max():.0f} times its {NAMES[limit]} limit into stage "
            f"{step + 1}. Check that no stage is missing or out of order."
        )
    if use.max(2).sum() > MOST_TRAVEL * np.abs(rigid.between(problem.start, problem.end) / problem.limits).sum():
        raise BadInput("Its teeth go back and forth. Check the order of its stages.")
    last = np.where(moving, np.arange(1, frames.shape[1]), 1).max(1)
    stages = {arch: int(last[own].max()) for arch, own in problem.arches.items()}
    motion = Motion(frames[:, : max(stages.values()) + 1], stages)
    if (overlap_mm := worst_overlap_mm(Clearance(problem), motion)) > DEEPEST_OVERLAP_MM:
        raise BadInput(f"Its teeth pass {overlap_mm:.1f} mm into each other. Stage it again.")
    return StagedCase(problem, motion)


def _from_stage_folders(
    folder: Path, options: Mapping[str, Any]
) -> tuple[dict[int, Mesh], dict[int, np.ndarray], Settings]:
    """A tooth that leaves the folders is extracted; a whole jaw that leaves them has finished."""
    stages = sorted(_subfolders(folder), key=_stage_order)
    if not 3 <= len(stages) <= MAX_STAGES + 1:
        raise BadInput(f"It has no plan.json, and {len(stages)} stage folders. Give a plan, or 3 to {MAX_STAGES + 1}.")
    first = read_meshes(stages[0])
    found = recognize(first, **options)
    meshes = found.case.teeth
    extracted: dict[int, int] = {}
    poses = {tooth: [np.eye(4)] for tooth in meshes}
    # Names often hold the stage, so a tooth is known by its place among the sorted names, or else the slow way.
    for number, stage in enumerate(stages[1:], 1):
        try:
            now = read_meshes(stage)
            motions = {
                found.numbers[name]: by_correspondence(first[name], now[partner], found.case.mm_per_input_unit)
                for name, partner in zip(sorted(first), sorted(now), strict=False)
                if name in found.numbers
            }
            if len(now) != len(first) or any(motion is None for motion in motions.values()):
                motions = dict(recognize(first, now, **options).case.target or {})
        except BadInput as error:
            raise error.after(f"In {stage.name}: ") from error
        for tooth, own in poses.items():
            if tooth in extracted and tooth in motions:
                raise BadInput(
                    f"Tooth {tooth} is missing from {stages[extracted[tooth]].name}. Export that stage again."
                )
            if tooth not in motions and fdi.arch_of(tooth) in map(fdi.arch_of, motions):
                extracted.setdefault(tooth, number)
            own.append(own[-1] if (motion := motions.get(tooth)) is None else motion)
    return meshes, {tooth: np.array(own) for tooth, own in poses.items()}, Settings(extract=extracted)


def _stage_order(stage: Path) -> tuple[int, list[int]]:
    """By the numbers in the names, between any folders that are named for the start and the end."""
    if numbers := [int(digits) for digits in re.findall(r"\d+", stage.name)]:
        return 0, numbers
    words = set(re.findall("[a-z]+", stage.name.lower()))
    if not words & {*FIRST_WORDS, *LAST_WORDS}:
        raise BadInput(f"It has no plan.json, and its folder {stage.name} has no stage number. Number the stages.")
    return (-1 if words & set(FIRST_WORDS) else 1), []


def _subfolders(folder: Path) -> list[Path]:
    try:
        folders = (entry for entry in folder.iterdir() if entry.is_dir() and not is_scratch(entry))
        return sorted(entry for entry in folders if not entry.name.startswith((".", "__")))
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from error
