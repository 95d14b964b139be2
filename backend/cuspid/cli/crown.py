"""`cuspid crown`: generating, reconstructing and fitting crowns, and training on one's own."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.files import require_replaceable, sparing, staged
from cuspid_shared.files.kinds import CROWN
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import part_of

from .console import progress_bar, report_left_out
from .options import reading as given

app = typer.Typer(name="crown", help="Generate crowns, fit them to gaps, and train on your own.", no_args_is_help=True)

MOST_CROWNS = 100_000
BATCH = 100
BAND_COUNTS = (8, 16, 32, 64, 128, 256, 512)
Tooth = Annotated[int, Option(metavar="FDI", help="The tooth's FDI number, such as 36.")]
Model = Annotated[Path | None, Option(help="A model from `cuspid crown train`. Default: the shipped one.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
MeshIn = Annotated[Path, Argument(metavar="MESH", help="One crown, open or closed, lying anywhere.")]
MeshOut = Annotated[Path, Option("--out", "-o", metavar="FILE", help="An STL, OBJ or PLY file, in the input's unit.")]
Crowns = Annotated[Path, Argument(metavar="DIR", help="Crowns named by tooth, in this folder and those under it.")]
AllOneTooth = Annotated[int | None, Option(metavar="FDI", help="Every mesh is this tooth, whatever its name.")]
Notation = Annotated[str | None, Option(metavar="fdi|universal|palmer", help="How names number the teeth.")]
Steps = Annotated[int, Option(min=1, metavar="N", help="Training steps for each kind of tooth.")]


@app.command()
def generate(
    tooth: Tooth,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Gets 36_0000.stl, 36_0001.stl and so on.")],
    count: Annotated[int, Option(min=1, max=MOST_CROWNS, metavar="N", help="Each takes 1 MB.")] = 1,
    seed: Seed = 0,
    model: Model = None,
) -> None:
    """Write random closed crowns, in millimetres, with z toward the biting edge and y toward the cheek."""
    import numpy as np

    from cuspid.crowns import crown_model
    from cuspid.intake import write_stl

    crowns, random = crown_model(tooth, model), np.random.default_rng(seed)
    names = [f"{tooth}_{index:04}.stl" for index in range(count)]
    for name in names:
        require_replaceable(out / name, CROWN)
    with progress_bar() as progress, staged(out, CROWN) as scratch:
        for first in range(0, count, BATCH):
            progress(first / count, "Writing crowns")
            for index, vertices in enumerate(crowns.sample(min(BATCH, count - first), random), first):
                write_stl(Mesh(vertices, crowns.faces), scratch / names[index])
    print(f"Wrote {_counted(count)} of tooth {tooth} to {out}.")


@app.command()
def reconstruct(mesh: MeshIn, tooth: Tooth, out: MeshOut, model: Model = None, units: given.Units = None) -> None:
    """Write the model's version of a real crown, closed, lying where that crown lies."""
    from cuspid.crowns import files, reconstruct

    files.require_place(out)
    scan, mm = files.read_crown(mesh, fdi.checked(tooth), units)
    crown, distance_mm = reconstruct.reconstruct(scan, tooth, model)
    files.write_crown(crown.mesh.moved(crown.pose), out, mm)
    print(f"Wrote {out}, on average {distance_mm:.3f} mm from the mesh.", *crown.notes, sep="\n")


@app.command("filter")
def low_pass(
    mesh: MeshIn,
    out: MeshOut,
    coefficients: Annotated[int, Option("--coefficients", "-k", metavar="N", help="How many to keep.")] = 256,
    units: given.Units = None,
) -> None:
    """Smooth a crown by keeping its lowest harmonics, and print the error against their number."""
    from cuspid.crowns import files
    from cuspid.crowns.reconstruct import low_passed
    from cuspid.evaluation.crowns.measures import table

    files.require_place(out)
    scan, mm = files.read_crown(mesh, None, units)
    versions = low_passed(scan, [*(count for count in BAND_COUNTS if count < coefficients), coefficients])
    files.write_crown(versions[-1].mesh, out, mm)
    rows = [(version.bands, version.recovery_error_mm2, version.distance_mm) for version in versions]
    print(table(("k", "recovery error mm²", "surface distance mm"), rows), f"Wrote {out}.", sep="\n")


@app.command()
def fit(
    initial: given.Initial,
    tooth: Tooth,
    out: MeshOut,
    contact: Annotated[float, Option(metavar="MM", help="How far the crown reaches into its neighbours.")] = 0.02,
    clearance: Annotated[float, Option(metavar="MM", help="How far it stays from the opposing teeth.")] = 0.15,
    model: Model = None,
    notation: given.Notation = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """Write a crown for the gap of a missing tooth, lying in the case's coordinates."""
    from cuspid.crowns import files
    from cuspid.crowns.fitting.fit import fit_crown
    from cuspid.intake import load_case
    from cuspid.intake.case_file import saved_case_at
    from cuspid.intake.folders import mesh_files
    from cuspid.teeth import prepare

    with sparing(() if saved_case_at(initial) else mesh_files(initial).values()):
        files.require_place(out)
    with progress_bar() as progress:
        case = load_case(initial, **given.input_options(notation, units, numbers, jaw))
        teeth = prepare(case.teeth)
        crown = fit_crown(teeth, tooth, contact_mm=contact, clearance_mm=clearance, model=model, progress=progress)
    files.write_crown(crown.mesh.moved(crown.pose), out, case.mm_per_input_unit)
    width, depth, height = crown.shape.size_mm
    print(f"Wrote {out}: tooth {tooth}, {width:.1f} mm wide, {depth:.1f} mm deep and {height:.1f} mm high.")
    for other, depth in sorted(crown.depths_mm.items()):
        print(f"It is {abs(depth):.2f} mm {'into' if depth > 0 else 'clear of'} tooth {other}.")
    for note in (*case.notes, *crown.notes):
        print(note)


@app.command()
def train(
    folder: Crowns,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model file. MODEL.run/ gets the curves.")],
    minutes: Annotated[float, Option(metavar="N", help="The most time to take.")] = 10,
    steps: Steps = 800,
    start: Annotated[Path | None, Option("--from", metavar="MODEL", help="Default: the shipped model.")] = None,
    prior: Annotated[float, Option(metavar="N", help="That model counts as so many crowns of each kind.")] = 8,
    hold_out: Annotated[float, Option(metavar="SHARE", help="Crowns kept back to evaluate on.")] = 0.2,
    seed: Seed = 0,
    tooth: AllOneTooth = None,
    notation: Notation = None,
    units: given.Units = None,
) -> None:
    """Clean, synchronize, train and evaluate on your own crowns. After a kill, the same command resumes."""
    from cuspid.crowns.training.dataset import Folder
    from cuspid.crowns.training.folder import Recipe, train_model
    from cuspid.evaluation.crowns.measures import evaluation_table
    from cuspid.learning.device import Device
    from cuspid.learning.model_files import run_folder
    from cuspid.learning.processes import is_leader

    recipe, crowns = Recipe(minutes, steps, prior, hold_out, seed, start), Folder(folder, tooth, notation, units)
    with progress_bar() as progress:
        learned, tested = train_model(
            crowns, out, recipe, Device(), report_left_out if is_leader() else lambda *_: None, progress
        )
    if is_leader():
        print(f"Trained on {_counted(len(learned))}. Use it with --model {out}. Loss curves: {run_folder(out)}")
        if tested:
            print(f"\nOn {_counted(len(tested))} held out:\n{evaluation_table(tested, out, seed)}")
            print(f"\nThe starting model, on the same crowns:\n{evaluation_table(tested, start, seed)}")


@app.command()
def evaluate(
    folder: Crowns,
    model: Model = None,
    compare: Annotated[bool, Option("--compare", help="Also train and judge the paper's comparisons.")] = False,
    steps: Steps = 800,
    seed: Seed = 0,
    tooth: AllOneTooth = None,
    notation: Notation = None,
    units: given.Units = None,
) -> None:
    """Measure how well a model reconstructs and covers a folder of crowns."""
    from cuspid.crowns.model.library import library
    from cuspid.crowns.training.dataset import Folder, examples_in
    from cuspid.evaluation.crowns.measures import evaluation_table

    known, crowns = library(model), Folder(folder, tooth, notation, units)
    with progress_bar() as progress:
        examples = list(
            examples_in(crowns, report_left_out, model, progress=part_of(progress, 0, 0.5 if compare else 1))
        )
        if not examples:
            raise BadInput(f"{folder} holds no crown to evaluate on. Mend those that were left out, or add others.")
        reports = [
            f"On {_counted(len(own))} that the model {'was trained on' if seen else 'has not seen'}:\n"
            + evaluation_table(own, model, seed)
            for seen in (False, True)
            if (own := [example for example in examples if known.was_trained_on(example.hash) == seen])
        ]
        if compare:
            from cuspid.evaluation.crowns.comparisons import comparison_table

            compared = comparison_table(examples, steps, model, seed, part_of(progress, 0.5, 1))
            reports.append(f"Each trained for {steps} steps on four fifths, and judged on the rest:\n{compared}")
    print(*reports, sep="\n\n")


def _counted(crowns: int) -> str:
    return "1 crown" if crowns == 1 else f"{crowns} crowns"
