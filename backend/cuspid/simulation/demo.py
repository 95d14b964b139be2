"""The whole job on simulated scans: crowded teeth with one missing, found, planned, given a crown, and filmed."""

import os
from pathlib import Path

from cuspid.crowns import dentition
from cuspid.crowns.fitting.pontic import add_pontic
from cuspid.intake import load_case, write_stl
from cuspid.outputs.video import render
from cuspid.planning import plan
from cuspid.teeth import prepare
from cuspid_shared import fdi
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import CROWN, PLAN, RENDERING, SIMULATED
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import pontics_of
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.settings import SetupOptions

from .cases import simulate
from .scans.whole import scanned_jaw

MISSING = 24
ROOMY = SetupOptions(canine_expansion_mm=7, molar_expansion_mm=8, incisor_advance_mm=5, molar_distalization_mm=2)
NOTE = "about-this-demo.txt"
DENTITION, MALOCCLUSION = 1_000_003, 11  # seeds that no model was trained on


def demo_scans() -> dict[Arch, Mesh]:
    """Generated crowns in their gums, crowded, and without tooth `MISSING`."""
    simulated, crowns = simulate(DENTITION, MALOCCLUSION, ("crowding",)), dentition(DENTITION)
    scans = {}
    for arch in fdi.ARCHES:
        frames = {tooth: simulated.start[tooth] for tooth in fdi.along_arch(simulated.start, arch)}
        scans[arch] = scanned_jaw({tooth: crowns[tooth] for tooth in frames if tooth != MISSING}, frames).mesh
    return scans


def demo(folder: str | os.PathLike[str], options: VideoOptions | None = None, progress: Progress = silent) -> Plan:
    out = Path(folder)
    # The demo's files have the names that a real case would, and must never replace one.
    if not (out / NOTE).exists() and any((out / name).exists() for name in ("scans", "initial", "target", "plan.json")):
        raise BadInput(f"{out} already holds a case that is not the demo. Choose another folder.")
    crown_file, renderings = f"crown_{MISSING}.stl", (out / "demo.blend", out / "demo.mp4")
    for file, kind in [(out / "plan.json", PLAN), (out / crown_file, CROWN), *((it, RENDERING) for it in renderings)]:
        require_replaceable(file, kind)
    with staged(out) as scratch:
        (scratch / NOTE).write_text("Cuspid's demo. These teeth are generated, and are no patient's.\n", "utf-8")
    progress(0.0, "Simulating the scans")
    with staged(out / "scans", SIMULATED) as scratch:
        for arch, mesh in demo_scans().items():
            write_stl(mesh, scratch / f"{arch}.stl")
    progress(0.02, "Finding the teeth")
    case = load_case(out / "scans")
    planned = plan(case, setup=ROOMY, progress=part_of(progress, 0.03, 0.06))
    with staged(out / "initial", SIMULATED) as initial, staged(out / "target", SIMULATED) as target:
        for tooth, mesh in case.teeth.items():
            write_stl(mesh, initial / f"{tooth}.stl")
            write_stl(mesh.moved(planned.poses[tooth][-1]), target / f"{tooth}.stl")
    add_pontic(planned, prepare(case.teeth), MISSING, progress=part_of(progress, 0.06, 0.1))
    planned.save(out)
    with staged(out, CROWN) as scratch:
        (crown,) = pontics_of(planned)
        write_stl(crown.mesh.moved(crown.matrices[-1]), scratch / crown_file)
    render(case, planned, *renderings, options=options, progress=part_of(progress, 0.1, 1.0))
    return planned
