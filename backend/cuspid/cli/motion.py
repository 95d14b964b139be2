"""`cuspid motion`: training, judging and simulating."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cuspid.learning.device import Device
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared.errors import BadInput
from cuspid_shared.settings import PATTERNS, Settings

from .batch import Jobs, Scheduler
from .console import progress_bar, report_left_out
from .options import reading as given

app = typer.Typer(name="motion", help="Train and judge the model that proposes tooth motion.", no_args_is_help=True)

COMPONENTS = ("frames", "shape", "interaction", "diffusion", "timing", "contacts")
Cases = Annotated[
    Path,
    Argument(metavar="DIR", help="One folder a case: initial/ and plan.json, or one folder of meshes a stage."),
]
Pattern = Annotated[
    str | None,
    Option(metavar="|".join(PATTERNS), help="The cases' pattern. Default: each plan's own, or simultaneous."),
]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, metavar="N")]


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
        Option(metavar="NAME=WEIGHT", help="reconstruction, frame, chamfer, collision or increment. Repeatable."),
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
    Settings(pattern=pattern or Settings.pattern)
    if ((without or width) and not scratch) or (start and scratch):
        raise BadInput("--without and --width make a new network: give them with --from-scratch, and without --from.")
    if unknown := set(without or ()) - set(COMPONENTS):
        raise BadInput(f"There is no component '{min(unknown)}'. Choose from {', '.join(COMPONENTS)}.")

    from cuspid.learning.model_files import run_folder
    from cuspid.motion.model.denoiser import Design
    from cuspid.motion.training.folder import Training, train_on_folder
    from cuspid.motion.training.losses import LossWeights

    off: dict[str, Any] = dict.fromkeys(without or (), False)
    origin = Design(Design.width if width is None else width, **off) if scratch else start
    training = Training(origin, LossWeights.parsed(loss or (), signed), minutes, steps, learning_rate, mirror, seed)
    with progress_bar() as progress:
        reading = {"pattern": pattern, "notation": notation, "units": units, "jaw": jaw}
        trained = Device().run(
            lambda on: train_on_folder(folder, out, training, on, report_left_out, progress, **reading)
        )
    if trained:
        first, last = trained.history[0], trained.history[-1]
        print(
            f"Trained on {trained.cases} cases for {last['step']:.0f} steps; the loss went from {first['loss']:.3g} to "
            f"{last['loss']:.3g}. Curves: {run_folder(out) / 'losses.png'}\n"
            f"Plan with --model {out}"
            + f" --pattern {trained.patterns[0]}"
            * (Settings.pattern not in trained.patterns)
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

    from cuspid.evaluation.motion.comparison import evaluate
    from cuspid.motion.model.motion_model import motion_model
    from cuspid.motion.training.datasets import read_cases

    with progress_bar() as progress:
        reading = {"pattern": pattern, "notation": notation, "units": units, "jaw": jaw}
        cases = partial(read_cases, folder, report_left_out, progress=progress, **reading)
        scores = DEFAULT_WORKSPACE.device.run(lambda _: evaluate(motion_model(model), cases(), seed, post_process))
    print(scores)


@app.command()
def simulate(
    out: Annotated[Path, Argument(help="Gets a folder for each case, with initial/, target/ and plan.json.")],
    cases: Annotated[int, Option(min=1, metavar="N")] = 10,
    pattern: Annotated[str, Option(metavar="|".join(PATTERNS))] = Settings.pattern,
    finding: Annotated[
        list[str] | None, Option(metavar="NAME", help="Such as crowding. Repeatable. Default: each by its chance.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="The first case's dentition; the others follow it.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write simulated cases with their plans, each of another generated dentition."""
    Settings(pattern=pattern)

    from cuspid.planning.workers import each
    from cuspid.simulation.malocclusions import in_order
    from cuspid.simulation.sets import write_simulated

    work, written = partial(write_simulated, out.resolve(), pattern, in_order(finding) if finding else None), 0
    with progress_bar() as progress:
        for done, (dentition, failure) in enumerate(each(work, range(seed, seed + cases), jobs, scheduler), 1):
            progress(done / cases, f"Simulated {done} of {cases} cases")
            if failure:
                report_left_out(f"dentition {dentition}", failure)
            written += not failure
    if not written:
        raise BadInput("No case was written. The causes are above.")
    print(f"Wrote {written} cases to {out}")
