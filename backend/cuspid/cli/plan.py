"""`cuspid plan`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cuspid.intake.case import Case
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, NoValidPlan, first_few
from cuspid_shared.movements import MOVEMENTS, amounts_of, moved_frame
from cuspid_shared.notation import in_words
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Pin, Settings

from .console import progress_bar
from .options import reading as given
from .options.settings import repeatable, with_settings
from .options.teeth import amounts_in, reading, teeth_in

app = typer.Typer()


@app.command()
@with_settings
def plan(
    initial: Annotated[Path, typer.Argument(help="The teeth as they stand: a folder of meshes, or one file.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for plan.json and movements.csv.")],
    target: Annotated[
        Path | None, Option(help="The same teeth where they should end. Default: automatic setup.")
    ] = None,
    *,
    settings: Settings,
    pin: Annotated[list[str] | None, repeatable("12:6:buccal=1", "A tooth's movement so far at a stage.")] = None,
    pontic: Annotated[list[str] | None, repeatable("36", "Missing teeth that get a generated crown.")] = None,
    notation: given.Notation = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """Stage a treatment that is free of collisions and within the limits."""
    pontics = teeth_in("--pontic", pontic)
    if target and settings.setup.close_gaps:
        raise BadInput("--close-gap steers automatic setup, which --target replaces. Leave out one of the two.")

    from cuspid import planning
    from cuspid.intake import load_case

    with progress_bar() as progress:
        case = load_case(initial, target, **given.input_options(notation, units, numbers, jaw))
        made = planning.plan(case, settings, pins=tuple(_pin(case, entry) for entry in pin or ()), progress=progress)
        for tooth in pontics:
            from cuspid.crowns.fitting.pontic import add_pontic
            from cuspid.teeth import prepare

            add_pontic(made, prepare(case.teeth), tooth, progress=progress)
    made.save(out)
    print(summary(made), f"Wrote {out / 'plan.json'} and movements.csv.", sep="\n")
    if not made.valid:
        raise NoValidPlan(
            f"The plan is not valid: {first_few(made.check['faults'])}. Use --method optimize or diffusion."
        )


def summary(made: Plan) -> str:
    check = made.check
    lines = [
        f"{len(made.poses)} teeth in {made.stages} stages, {'valid' if made.valid else 'NOT valid'}. "
        f"Added overlap {max(check['arch_overlap_mm'], check['bite_overlap_mm']):.3f} mm, "
        f"largest surface step {check['surface_step_mm']:.2f} mm, bite opening {check['bite_opening_mm']:.1f} mm."
    ]
    for gone in made.extractions:  # in words, since 12 and 21 are premolars to someone who counts in Universal
        lines.append(f"Tooth {gone['tooth']}, the {in_words(gone['tooth'])}, is extracted by stage {gone['stage']}.")
    for ipr in made.ipr:
        estimated = " (estimated: measure it in the mouth first)" if ipr["estimated"] else ""
        lines.append(
            f"IPR of {ipr['mm']:.2f} mm between {fdi.listed(ipr['teeth'])} by stage {ipr['stage']}{estimated}."
        )
    return "\n".join(lines + made.notes)


def _pin(case: Case, entry: str) -> Pin:
    from cuspid.teeth import prepare

    with reading("--pin", entry, "12:6:buccal=1,rotation=5"):
        number, stage, named = entry.split(":")
        tooth, at, amounts = int(number), int(stage), amounts_of(amounts_in(named, MOVEMENTS))
    if tooth not in case.teeth:
        raise BadInput(f"--pin names tooth {tooth}, which the case lacks. Check the number.")
    frame = prepare(case.teeth)[tooth].frame
    return Pin(tooth, at, (moved_frame(tooth, frame, amounts) @ rigid.inverse(frame)).tolist())
