"""Print the contract's speed goals as ratios to yardsticks timed in the same run, beside straight-line staging.

    python -m scripts.measure.speed                 on simulated cases
    python -m scripts.measure.speed CASE...         on folders that each hold initial/ and target/

The yardstick Y is 100 passes of the motion paper's bare GRU; P is the bare projection of one ToothForge crown.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import igl
import numpy as np
import torch
import trimesh

import cuspid
from cuspid.crowns.model.encode import fit_to_mesh, surface_to_fit
from cuspid.crowns.sampler import CrownSampler
from cuspid.crowns.training.synchronize import spectrum_of
from cuspid.intake import write_stl
from cuspid.intake.case import Case
from cuspid.simulation.cases import simulate
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.settings import METHODS, Settings

NUDGE = rigid.from_vector(np.array([0.02, 0.02, 0.02, 0, 0, 0]))
# A process inherits its parent's peak, so a small one stands between the benchmark and the plan.
PEAK_MEMORY = """
import resource, subprocess, sys
plan = "import sys, cuspid; cuspid.plan(cuspid.load_case(*sys.argv[1:3]), method=sys.argv[3])"
subprocess.run([sys.executable, "-c", plan, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))
"""


def seconds(work: Callable[[], object], repeats: int = 3, calls: int = 1) -> float:
    """The median time of one call."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        for _ in range(calls):
            work()
        times.append((time.perf_counter() - began) / calls)
    return statistics.median(times)


@torch.no_grad()
def yardstick_s() -> float:
    network, motion = torch.nn.GRU(256, 256, 4), torch.randn(20, 28, 256)
    return 100 * seconds(lambda: network(motion), repeats=5, calls=20)


def projection_s() -> float:
    coefficients, basis = torch.randn(3, 256), torch.randn(256, 11_000)
    return seconds(lambda: coefficients @ basis, repeats=9, calls=100)


def write_case(case: Case, folder: Path, finer: int = 0) -> Path:
    for tooth, motion in (case.target or {}).items():
        mesh = case.teeth[tooth]
        for _ in range(finer):
            mesh = Mesh(*trimesh.remesh.subdivide(mesh.vertices, mesh.faces))
        for state, posed in (("initial", mesh), ("target", mesh.moved(motion))):
            (folder / state).mkdir(parents=True, exist_ok=True)
            write_stl(posed, folder / state / f"{tooth}.stl")
    return folder


def load(folder: Path) -> Case:
    return cuspid.load_case(folder / "initial", folder / "target")


def first_plan_s(folder: Path, method: str) -> float:
    """From the files to the checked plan, with nothing remembered."""

    def afresh() -> None:
        workspace = cuspid.Workspace()
        workspace.networks = DEFAULT_WORKSPACE.networks  # a running backend has loaded them
        cuspid.plan(load(folder), method=method, workspace=workspace)

    return seconds(afresh)


def planning_rows(folders: list[Path], method: str, yardstick: float) -> tuple[list[float], list[float]]:
    print("| case | stages | straight lines' overlap | plan's overlap | first plan | planning again |")
    print("|---|---|---|---|---|---|")
    firsts, agains = [], []
    for folder in folders:
        firsts.append(first_plan_s(folder, method) / yardstick)
        case = load(folder)
        target, tooth = case.target or {}, min(case.teeth)
        edited = replace(case, target=target | {tooth: NUDGE @ target[tooth]})
        agains.append(seconds(partial(cuspid.plan, edited, method=method)) / yardstick)
        plan, straight = cuspid.plan(case, method=method), cuspid.plan(case, method="interpolate")
        overlaps = (
            f"{max(it.check['arch_overlap_mm'], it.check['bite_overlap_mm']):.2f} mm" for it in (straight, plan)
        )
        print(f"| {folder.name} | {plan.stages} | {' | '.join(overlaps)} | {firsts[-1]:.2f} Y | {agains[-1]:.2f} Y |")
    return firsts, agains


def crown_rows(y: float, p: float) -> list[tuple[str, str, str]]:
    crowns, coarse = cuspid.crown_model(36), cuspid.crown_model(36, coarse=True)
    remeshed = Mesh(*igl.qslim(crowns.sample(1, 5)[0].astype(float), crowns.faces.astype(np.int32), 6000)[:2])
    remeshed = remeshed.moved(rigid.from_vector(np.arange(6.0)))
    synchronizing = seconds(lambda: spectrum_of(surface_to_fit(remeshed), fit_to_mesh(remeshed, coarse), coarse))
    batch, in_torch = (seconds(partial(own.sample, 1000), 5) / 1000 for own in (crowns, CrownSampler(36, device="cpu")))
    return [
        ("one crown", "0.3 P", f"{seconds(lambda: crowns.sample(1, 0), 9, 100) / p:.2f} P"),
        ("each of a batch of 1,000", "0.07 P", f"{batch / p:.2f} P"),
        ("the same as a torch tensor", "0.07 P", f"{in_torch / p:.2f} P"),
        ("synchronizing a 3,000-vertex crown", "0.5 Y", f"{synchronizing / y:.2f} Y"),
    ]


def command_rows(case: Path, fine: Path, scratch: Path, y: float) -> list[tuple[str, str, str]]:
    """Whole commands, from starting Python to the written files."""

    def timed(*arguments: object, **environment: str) -> str:
        command = [sys.executable, "-m", "cuspid", *map(str, arguments), "-o", str(scratch / "out")]
        run = partial(subprocess.run, command, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
        return f"{seconds(run, repeats=1) / y:.1f} Y"

    plan = ("plan", case / "initial", "--target", case / "target")
    return [
        ("`cuspid plan`, the whole command", "", timed(*plan)),
        ("with 16 times the triangles", "", timed("plan", fine / "initial", "--target", fine / "target")),
        ("with 200 stages", "", timed(*plan, "--stages", 200)),
        ("with automatic setup", "", timed("plan", case / "initial")),
        ("the first after installing, which compiles", "", timed(*plan, NUMBA_CACHE_DIR=str(scratch / "kernels"))),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--method", choices=METHODS, default=Settings.method)
    parser.add_argument("--quick", action="store_true", help="leave out the whole commands")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = options.cases or [
            write_case(
                simulate(800_000 + it, malocclusions=("crowding", "rotations")).case(), Path(scratch, f"simulated-{it}")
            )
            for it in range(9)
        ]
        cuspid.plan(load(folders[0]), method=options.method)  # as in a running backend
        y, p = yardstick_s(), projection_s()
        print(f"Y = {y:.2f} s, P = {1e3 * p:.2f} ms, on {torch.get_num_threads()} threads\n")
        firsts, agains = planning_rows(folders, options.method, y)
        middle = int(np.argsort(firsts)[len(firsts) // 2])
        fine = write_case(load(folders[middle]), Path(scratch, "fine"), finer=2)
        finer = first_plan_s(fine, options.method) / first_plan_s(folders[middle], options.method)
        memory = [sys.executable, "-c", PEAK_MEMORY, str(fine / "initial"), str(fine / "target"), options.method]
        rows = [
            ("first plan, median", "0.5 Y", f"{statistics.median(firsts):.2f} Y"),
            ("first plan, worst", "1.5 Y", f"{max(firsts):.2f} Y"),
            ("planning again after an edit, median", "0.1 Y", f"{statistics.median(agains):.2f} Y"),
            ("16 times the triangles", "4 times as long", f"{finer:.1f} times"),
        ]
        if sys.platform != "win32":
            rows.append(("its peak memory", "1.5 GB", f"{float(subprocess.check_output(memory)):.2f} GB"))
        rows += crown_rows(y, p)
        rows += [] if options.quick else command_rows(folders[middle], fine, Path(scratch), y)
    print("\n| work | goal | measured |\n|---|---|---|")
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
