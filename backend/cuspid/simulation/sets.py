"""Sets of simulated cases, and the files that hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cuspid.geometry.solid import Solid
from cuspid.intake import write_stl
from cuspid.intake.case import Case
from cuspid.learning.model_files import ModelFile
from cuspid.motion.training.datasets import StagedCase
from cuspid.planning.planner import plan_of
from cuspid.staging.clearance import Clearance
from cuspid.staging.problem import Motion, StagingProblem
from cuspid_shared import rigid
from cuspid_shared.errors import NoValidPlan
from cuspid_shared.files import require_replaceable
from cuspid_shared.files import staged as staged_files
from cuspid_shared.files.kinds import PLAN, SIMULATED
from cuspid_shared.mesh import Mesh
from cuspid_shared.settings import PATTERNS

from .cases import Simulated, simulate, staged

KIND = "set of simulated cases"


def staged_cases(dentition_seed: int, patterns: Sequence[str] = PATTERNS) -> Iterator[StagedCase]:
    """One case of the dentition for each entry of `patterns`, less those that cannot be staged validly."""
    for seed, pattern in enumerate(patterns):
        problem = simulate(dentition_seed, seed).problem(pattern)
        if motion := staged(problem):
            yield StagedCase(problem, motion)


def freeze(cases: Sequence[StagedCase], path: Path) -> None:
    """Store cases of one dentition with their crowns, so that no change to Cuspid can change them."""
    arrays = {f"frames/{index}": case.motion.frames for index, case in enumerate(cases)}
    for tooth in (tooth for case in cases for tooth in case.problem.teeth):
        arrays |= {f"vertices/{tooth.fdi}": tooth.capped.field.vertices, f"faces/{tooth.fdi}": tooth.capped.faces}
    records = [
        [case.problem.numbers, list(case.problem.settings.extract), case.problem.settings.pattern, case.motion.stages]
        for case in cases
    ]
    ModelFile(KIND, arrays, {"cases": records}).save(path)


def frozen(path: Path) -> Iterator[StagedCase]:
    file = ModelFile.load(path, KIND)
    solids = {
        int(tooth): Solid(Mesh(vertices, file.arrays[f"faces/{tooth}"]), np.eye(4), is_closed=True)
        for tooth, vertices in file.under("vertices/").items()
    }
    for index, (teeth, extracted, pattern, stages) in enumerate(file.settings["cases"]):
        frames = file.arrays[f"frames/{index}"]
        target = {tooth: end for tooth, end in zip(teeth, frames[:, -1], strict=True) if tooth not in extracted}
        problem = Simulated(solids, dict(zip(teeth, frames[:, 0], strict=True)), target, ()).problem(pattern)
        yield StagedCase(problem, Motion(frames, stages))


def write_simulated(out: Path, pattern: str, malocclusions: Sequence[str] | None, dentition_seed: int) -> None:
    problem = simulate(dentition_seed, malocclusions=malocclusions).problem(pattern)
    if not (motion := staged(problem)):
        raise NoValidPlan(f"It cannot be staged validly in the pattern {pattern}.")
    write_case(problem, motion, out / f"simulated-{dentition_seed:04}")


def write_case(problem: StagingProblem, motion: Motion, folder: Path) -> None:
    """Write `initial/`, `target/` and `plan.json`, with the bite opened as far as the motion needs."""
    require_replaceable(folder / "plan.json", PLAN)
    problem = replace(problem, settings=replace(problem.settings, method="optimize"))
    with (
        staged_files(folder / "initial", SIMULATED, outdated=".*") as initial,
        staged_files(folder / "target", SIMULATED, outdated=".*") as target,
    ):
        for tooth, end in zip(problem.teeth, problem.end, strict=True):
            write_stl(tooth.mesh, initial / f"{tooth.fdi}.stl")
            if tooth.fdi not in problem.settings.extract:
                write_stl(tooth.mesh.moved(end @ rigid.inverse(tooth.frame)), target / f"{tooth.fdi}.stl")
    ends = zip(problem.teeth, problem.end @ rigid.inverse(problem.start), strict=True)
    case = Case({tooth.fdi: tooth.mesh for tooth in problem.teeth}, {tooth.fdi: motion for tooth, motion in ends})
    plan_of(case, Clearance(problem), motion, ["This case is simulated."]).save(folder)
