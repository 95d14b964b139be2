"""The whole job on a simulated patient: crowded teeth with one missing, planned, given a crown, and filmed."""

import os
from pathlib import Path

from cuspid.crowns import dentition
from cuspid.crowns.fitting.pontic import add_pontic
from cuspid.intake import load_case, write_stl
from cuspid.intake.case import Case
from cuspid.outputs.video import render
from cuspid.planning import plan
from cuspid.setup import auto_setup
from cuspid.teeth import prepare
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.errors import BadInput
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import CROWN, PLAN, RENDERING, SIMULATED
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import pontics_of
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.settings import Settings, SetupOptions

from .cases import simulate

MISSING = 24
ROOMY = SetupOptions(canine_expansion_mm=5, molar_expansion_mm=6, incisor_advance_mm=4)
NOTE = "about-this-demo.txt"
DENTITION, MALOCCLUSION = 1_000_003, 11  # seeds that no model was trained on


def demo_case() -> Case:
    """Generated crowns, crowded at the start and set up automatically, without tooth `MISSING`."""
    simulated, crowns = simulate(DENTITION, MALOCCLUSION, ("crowding",)), dentition(DENTITION)
    teeth = {tooth: crowns[tooth].moved(frame) for tooth, frame in simulated.start.items() if tooth != MISSING}
    return Case(teeth, auto_setup(prepare(teeth), Settings(setup=ROOMY)).target)


def demo(folder: str | os.PathLike[str], options: VideoOptions | None = None, progress: Progress = silent) -> Plan:
    out = Path(folder)
    # The demo's files have the names that a real case would, and must never replace one.
    if not (out / NOTE).exists() and any((out / name).exists() for name in ("initial", "target", "plan.json")):
        raise BadInput(f"{out} already holds a case that is not the demo. Choose another folder.")
    crown_file, renderings = f"crown_{MISSING}.stl", (out / "demo.blend", out / "demo.mp4")
    for file, kind in [(out / "plan.json", PLAN), (out / crown_file, CROWN), *((it, RENDERING) for it in renderings)]:
        require_replaceable(file, kind)
    with staged(out) as scratch:
        (scratch / NOTE).write_text("Cuspid's demo. These teeth are generated, and are no patient's.\n", "utf-8")
    progress(0.0, "Generating the teeth")
    made = demo_case()
    with staged(out / "initial", SIMULATED) as initial, staged(out / "target", SIMULATED) as target:
        for tooth, motion in (made.target or {}).items():
            write_stl(made.teeth[tooth], initial / f"{tooth}.stl")
            write_stl(made.teeth[tooth].moved(motion), target / f"{tooth}.stl")
    case = load_case(out / "initial", out / "target")
    planned = plan(case, progress=part_of(progress, 0.02, 0.06))
    add_pontic(planned, prepare(case.teeth), MISSING, progress=part_of(progress, 0.06, 0.1))
    planned.save(out)
    with staged(out, CROWN) as scratch:
        (crown,) = pontics_of(planned)
        write_stl(crown.mesh.moved(crown.matrices[-1]), scratch / crown_file)
    render(case, planned, *renderings, options=options, progress=part_of(progress, 0.1, 1.0))
    return planned
