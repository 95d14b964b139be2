"""`cuspid segment`: finding the teeth of raw scans, and training and judging the model that does."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from cuspid_shared import fdi
from cuspid_shared.doubts import doubts_in_words
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import RENDERING

from .console import progress_bar, report_left_out
from .options import reading as given
from .options.teeth import teeth_in


class ScansFirst(TyperGroup):
    """`cuspid segment SCANS` is short for `cuspid segment scans SCANS`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = not args or args[0] in ("train", "evaluate", "--help")
        return super().parse_args(ctx, args if is_named else ["scans", *args])


app = typer.Typer(
    name="segment",
    cls=ScansFirst,
    help="Find and number the teeth of raw scans: cuspid segment SCANS -o CASE. Add --help to that for its options.",
    no_args_is_help=True,
)
Labelled = Annotated[Path, Argument(metavar="DIR", help="Saved cases and labelled scans, at any depth.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="A segmentation model. Default: the shipped one.")]


@app.command()
def scans(
    scans: Annotated[Path, Argument(help="A scan or a folder with one for each jaw; or a saved case, to do again.")],
    out: Annotated[Path, Option("--out", "-o", metavar="CASE", help="A .cuspid file, or a folder for case.cuspid.")],
    model: Model = None,
    confirm: given.Confirm = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """Save raw scans as a case, with their teeth found and numbered. The word `scans` is left out."""
    from cuspid.intake.loading import segment_at
    from cuspid.intake.options import Options
    from cuspid.outputs.report.scan_picture import scan_picture

    confirmed, options = teeth_in("--confirm", confirm), given.input_options(None, units, numbers, jaw)
    case = segment_at(scans, Options.checked(**options), model).confirmed(confirmed)
    file = case.save(out)
    pictures = {f"{file.stem}-{arch}.png": scan for arch, scan in case.scans.items()}
    with staged(file.parent, RENDERING) as scratch:
        for name, scan in pictures.items():
            scan_picture(scan).save(scratch / name)
    for arch, scan in case.scans.items():
        print(f"The {arch} jaw has {fdi.listed(scan.teeth)}.")
        print(
            *(f"Warning: Look at {text}.\n" for _, text in doubts_in_words(scan.unsure, scan.reasons)), sep="", end=""
        )
    print(*case.notes, f"Wrote {file}, and beside it {' and '.join(pictures)}.", sep="\n")


@app.command()
def train(
    folder: Labelled,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model file. MODEL.run/ gets the curves.")],
    minutes: Annotated[float, Option(metavar="N", help="The most time to take, over all sittings.")] = 10,
    steps: Annotated[int, Option(metavar="N", help="The most steps.")] = 5000,
    start: Annotated[Path | None, Option("--from", metavar="MODEL", help="Default: the shipped model.")] = None,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, metavar="N")] = 0,
) -> None:
    """Teach the segmenter your own labelled scans. After a kill, the same command resumes."""
    from cuspid.intake.segmenting.lessons import labelled_scans, lesson_of
    from cuspid.learning.device import Device
    from cuspid.learning.loop import Schedule
    from cuspid.learning.model_files import run_folder
    from cuspid.segmentation.network import KIND_OF_FILE
    from cuspid.segmentation.training import FINE_TUNING_RATE, fine_tune
    from cuspid.simulation.scans.quick import quick_jaw
    from cuspid_shared.progress import part_of

    schedule = Schedule(steps, minutes, FINE_TUNING_RATE, seed=seed)
    require_replaceable(out, KIND_OF_FILE)
    with progress_bar() as progress:
        own = [lesson_of(scan) for scan in labelled_scans(folder, report_left_out, part_of(progress, 0, 0.1))]
        history = Device().run(
            lambda device: fine_tune(start, out, own, quick_jaw, schedule, device, part_of(progress, 0.1, 1))
        )
    print(
        f"Trained on {len(own)} jaws for {history[-1]['step']:.0f} steps. Curves: {run_folder(out) / 'losses.png'}\n"
        f"Judge it on other jaws with `cuspid segment evaluate DIR --model {out}`."
    )


@app.command()
def evaluate(folder: Labelled, model: Model = None) -> None:
    """Compare a model's teeth with labelled scans that it was not trained on."""
    from cuspid.evaluation.segmentation import score, summary
    from cuspid.intake.segmenting.lessons import labelled_scans

    with progress_bar() as progress:
        scores = [score(scan, model) for scan in labelled_scans(folder, report_left_out, progress)]
    print(*(f"{name:<40}{value}" for name, value in summary(scores).items()), sep="\n")
