"""Plan many fresh simulated cases, severe ones among them, and count how they end.

Every third case is severe, every second has open, noisy crowns, and all lie at random. With --judge, each plan is also
put to that script, as `JUDGE INITIAL TARGET PLAN.json`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import cuspid
from cuspid.intake import write_stl
from cuspid.intake.case import Case
from cuspid.simulation.cases import simulate
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.settings import METHODS, PATTERNS, Settings

SEVERE = ("crowding", "rotations", "crossbite", "deep-bite")
NOISE_MM = 0.01


def as_scanned(mesh: Mesh, frame: np.ndarray, random: np.random.Generator) -> Mesh:
    """Without the base and the contact walls, and with a scanner's noise."""
    corners = rigid.move(rigid.inverse(frame), mesh.vertices)[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    across, hidden_mm = corners[:, :, 0].mean(1), random.uniform(0.15, 0.5, 2)
    seen = normals[:, 2] > -0.6 * np.linalg.norm(normals, axis=1)
    seen &= (across > across.min() + hidden_mm[0]) & (across < across.max() - hidden_mm[1])
    return Mesh(mesh.vertices + random.normal(0, NOISE_MM, mesh.vertices.shape), mesh.faces[seen])


def fresh_case(seed: int) -> tuple[Case, Settings]:
    random = np.random.default_rng(seed)
    simulated = simulate(seed, malocclusions=SEVERE + ("extractions",) * (seed % 9 == 0) if seed % 3 == 0 else None)
    case, lying = simulated.case(), rigid.from_vector(random.normal(size=6) * np.repeat([50, 2], 3))
    teeth = {
        tooth: (as_scanned(mesh, simulated.start[tooth], random) if seed % 2 else mesh).moved(lying)
        for tooth, mesh in case.teeth.items()
    }
    target = {tooth: lying @ motion @ rigid.inverse(lying) for tooth, motion in (case.target or {}).items()}
    return Case(teeth, target), simulated.settings


def judged(judge: Path, case: Case, plan: Plan) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as scratch:
        initial, target = Path(scratch, "initial"), Path(scratch, "target")
        initial.mkdir()
        target.mkdir()
        for tooth, mesh in case.teeth.items():
            write_stl(mesh, initial / f"{tooth}.stl")
        for tooth, motion in (case.target or {}).items():
            write_stl(case.teeth[tooth].moved(motion), target / f"{tooth}.stl")
        plan.save(scratch)
        command = [sys.executable, judge, initial, target, Path(scratch, "plan.json")]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=900_000)
    parser.add_argument("--method", choices=METHODS, default=Settings.method)
    parser.add_argument("--pattern", choices=PATTERNS, default=Settings.pattern)
    parser.add_argument("--judge", type=Path)
    options = parser.parse_args()
    ends: Counter[str] = Counter()
    for seed in range(options.first_seed, options.first_seed + options.count):
        case, settings = fresh_case(seed)
        began = time.process_time()
        try:
            plan = cuspid.plan(case, replace(settings, method=options.method, pattern=options.pattern))
        except cuspid.CuspidError as error:
            end, detail = "refused", str(error)
        else:
            end, detail = "valid", f"{plan.stages} stages, bite opens {plan.check['bite_opening_mm']:.1f} mm"
        seconds = time.process_time() - began
        if end == "valid" and options.judge and (verdict := judged(options.judge, case, plan)).returncode:
            end, detail = "rejected by the judge", verdict.stdout + verdict.stderr
        ends[end] += 1
        print(f"{seed}  {seconds:5.2f} s  {end}: {detail}", flush=True)
    print(dict(ends))


if __name__ == "__main__":
    main()
