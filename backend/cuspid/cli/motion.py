"""`cuspid motion`: training, judging and simulating."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cuspid_shared.errors import BadInput
from cuspid_shared.progress import part_of
from cuspid_shared.settings import PATTERNS, Settings

from . import input_options as given
from .console import progress_bar

app = typer.Typer(name="motion", help="Train and judge the model that proposes tooth motion.", no_args_is_help=True)

COMPONENTS = ("frames", "shape", "interaction", "diffusion", "timing", "contacts")
STEPS_A_CASE, FEWEST_STEPS = 60, 1500
Cases = Annotated[
    Path,
    Argument(metavar="DIR", help="One folder a case: initial/ and plan.json, or one folder of meshes a stage."),
]
Pattern = Annotated[
    str | None,
    Option(metavar="|".join(PATTERNS), help="The cases' pattern. Default: each plan's own, or simultaneous."),
]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, metavar="N")]


def _left_out(name: str, cause: str) -> None:
    print(f"Left out {name}: {cause}", file=sys.stderr)


@app.command()
def train(
    folder: Cases,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model file. MODEL.run/ gets the curves.")],
    minutes: Annotated[float, Option(metavar="N", help="The most time to take, over all sittings.")] = 10,
    steps: Annotated[int | None, Option(metavar="N", help="The most steps. Default: by the number of cases.")] = None,
    start: Annotated[Path | None, Option("--from", metavar="MODEL", help="Default: the shipped model.")] = None,
    scratch: Annotated[bool, Option("--from-scratch", help="Start from random weights.")] = False,
    without: Annotated[
        list[str] | None, Option(metavar="|".join(COMPONENTS), help="From scratch, leave this out. Repeatable.")
    ] = None,
    width: Annotated[int | None, Option(metavar="N", help="From scratch, the GRU's width. Default: 256.")] = None,
    loss: Annotated[
        list[str] | None,
        Option(metavar="NAME=WEIGHT", help="reconstruction, frame, chamfer, collision or step. Repeatable."),
    ] = None,
    signed: Annotated[bool, Option("--signed/--unsigned", help="The collision loss's distance.")] = True,
    mirror: Annotated[bool, Option("--mirror", help="Also learn from each case's mirror image.")] = False,
    learning_rate: Annotated[float, Option(min=1e-9, max=1, metavar="N")] = 1e-3,
    pattern: Pattern = None,
    seed: Seed = 0,
    notation: given.Notation = None,
    units: given.Units = None,
    jaw: given.Jaw = None,
) -> None:
    """Train a motion model on your own plans. After a kill, the same command resumes."""
    started = time.monotonic()
    Settings(pattern=pattern or Settings.pattern)
    if (without or width) and not scratch or (start and scratch):
        raise BadInput("--without and --width make a new network: give them with --from-scratch, and without --from.")
    if unknown := set(without or ()) - set(COMPONENTS):
        raise BadInput(f"There is no component '{min(unknown)}'. Choose from {', '.join(COMPONENTS)}.")

    import torch

    from ..learning import processes
    from ..learning.loop import Schedule
    from ..motion.datasets import read_cases
    from ..motion.denoiser import Design
    from ..motion.losses import LossWeights
    from ..motion.model import SHIPPED, MotionModel, require_replaceable
    from ..motion.training import Lesson, train_model

    schedule = Schedule(FEWEST_STEPS if steps is None else steps, minutes, learning_rate, seed=seed)
    weights, run = LossWeights.parsed(loss or (), signed), out.with_name(out.name + ".run")
    require_replaceable(out)
    processes.join()
    torch.manual_seed(seed)
    off: dict[str, Any] = dict.fromkeys(without or (), False)
    model = (
        MotionModel.untrained(Design(width or Design.width, **off)) if scratch else MotionModel.load(start or SHIPPED)
    )
    report = _left_out if processes.is_leader() else lambda name, cause: None
    with progress_bar() as progress:
        cases = read_cases(folder, report, pattern, part_of(progress, 0, 0.1), notation=notation, units=units, jaw=jaw)
        lessons = [Lesson.of(case, model.shapes, model.steps) for case in cases]
        left = max(minutes - (time.monotonic() - started) / 60, minutes / 4)
        schedule = replace(schedule, steps=steps or max(STEPS_A_CASE * len(lessons), FEWEST_STEPS), minutes=left)
        history = train_model(model, lessons, schedule, weights, run, mirror=mirror, progress=part_of(progress, 0.1, 1))
    if processes.is_leader():
        model.save(out)
        print(
            f"Trained on {len(lessons)} cases for {history[-1]['step']:.0f} steps; the loss went from "
            f"{history[0]['loss']:.3g} to {history[-1]['loss']:.3g}. Curves: {run / 'losses.png'}\n"
            f"Plan with --model {out}" + f" --pattern {model.patterns[0]}" * (Settings.pattern not in model.patterns)
        )


@app.command()
def evaluate(
    folder: Cases,
    model: Annotated[Path | None, Option(help="Default: the shipped model.")] = None,
    post_process: Annotated[bool, Option("--post-process", help="Also judge the paper's post-processing.")] = False,
    pattern: Pattern = None,
    seed: Seed = 0,
    notation: given.Notation = None,
    units: given.Units = None,
    jaw: given.Jaw = None,
) -> None:
    """Compare a model's motions with staged cases that it was not trained on, beside interpolation."""
    Settings(pattern=pattern or Settings.pattern)

    from ..motion import evaluation
    from ..motion.datasets import read_cases
    from ..motion.model import motion_model

    with progress_bar() as progress:
        cases = read_cases(folder, _left_out, pattern, progress, notation=notation, units=units, jaw=jaw)
        scores = evaluation.evaluate(motion_model(model), cases, seed, post_process)
    print(f"{scores.table()}\n\n{scores.summary()}")


@app.command()
def simulate(
    out: Annotated[Path, Argument(help="Gets a folder for each case, with initial/, target/ and plan.json.")],
    cases: Annotated[int, Option(min=1, metavar="N")] = 10,
    pattern: Annotated[str, Option(metavar="|".join(PATTERNS))] = Settings.pattern,
    finding: Annotated[
        list[str] | None, Option(metavar="NAME", help="Such as crowding. Repeatable. Default: each by its chance.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="The first case's dentition; the others follow it.")] = 0,
) -> None:
    """Write simulated cases with their plans, each of another generated dentition."""
    from ..motion import simulator
    from ..motion.simulator.sets import write_case

    with progress_bar() as progress:
        for done, dentition in enumerate(range(seed, seed + cases)):
            progress(done / cases, f"Simulating case {done + 1} of {cases}")
            course = simulator.simulate(dentition, findings=finding).course(pattern)
            if motion := simulator.staged(course):
                write_case(course, motion, out / f"simulated-{dentition:04}")
            else:
                _left_out(f"dentition {dentition}", "It cannot be staged validly in this pattern.")
    print(f"Wrote the cases to {out}")
