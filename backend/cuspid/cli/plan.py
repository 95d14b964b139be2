"""`cuspid plan` and `cuspid save`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, NoValidPlan, first_few
from cuspid_shared.movements import MOVEMENTS, amounts_of, moved_frame
from cuspid_shared.notation import in_words
from cuspid_shared.plan import Plan
from cuspid_shared.progress import Progress
from cuspid_shared.records import Record
from cuspid_shared.settings import Pin, Settings

from .console import progress_bar
from .options import reading as given
from .options.settings import repeatable, with_settings
from .options.teeth import amounts_in, reading, teeth_in

if TYPE_CHECKING:
    from cuspid.intake.case import Case

app = typer.Typer()

Pins = Annotated[list[str] | None, repeatable("12:6:buccal=1", "A tooth's movement so far at a stage.")]


@app.command()
@with_settings
def plan(
    initial: given.Initial,
    out: Annotated[Path, Option("--out", "-o", help="The folder for plan.json and movements.csv.")],
    target: given.Target = None,
    *,
    changes: Record,
    pin: Pins = None,
    pontic: Annotated[list[str] | None, repeatable("36", "Missing teeth that get a generated crown.")] = None,
    confirm: given.Confirm = None,
    notation: given.Notation = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """Stage a treatment that is free of collisions and within the limits."""
    pontics = teeth_in("--pontic", pontic)

    from cuspid import planning

    with progress_bar() as progress:
        case = _case(initial, target, changes, pin, given.input_options(notation, units, numbers, jaw))
        case, settings = case.confirmed(teeth_in("--confirm", confirm)), case.settings
        kept = {tooth for tooth in pontics if tooth in settings.extract and tooth not in settings.setup.close_gaps}
        made = planning.plan(case, keep_gaps=sorted({*settings.keep_gaps, *kept}), progress=progress)
        if pontics:
            _add_pontics(made, case, pontics, progress)
    made.save(out)
    print(summary(made), f"Wrote {out / 'plan.json'} and movements.csv.", sep="\n")
    if not made.valid:
        raise NoValidPlan(
            f"The plan is not valid: {first_few(made.check['faults'])}. Use --method optimize or diffusion.",
            faults=made.check["violations"],
        )


@app.command()
@with_settings
def save(
    initial: given.Initial,
    out: Annotated[Path, Option("--out", "-o", metavar="CASE", help="A .cuspid file, or a folder for case.cuspid.")],
    target: given.Target = None,
    *,
    changes: Record,
    pin: Pins = None,
    confirm: given.Confirm = None,
    notation: given.Notation = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """Keep a case with its numbers, scans, target and settings in one file, which every command takes as INITIAL."""
    case = _case(initial, target, changes, pin, given.input_options(notation, units, numbers, jaw))
    case = case.confirmed(teeth_in("--confirm", confirm))
    case.settings.require_teeth_among(case.teeth)
    case.settings.require_consistent()
    print(*case.notes, f"Wrote {case.save(out)}: {len(case.teeth)} teeth.", sep="\n")
    if model := case.settings.without_folders().model:
        print(f"It holds only the name of the model. Keep {model} beside it, or give --model when you plan.")


def _add_pontics(made: Plan, case: "Case", pontics: tuple[int, ...], progress: Progress) -> None:
    from cuspid.analysis.findings import lost_pontics
    from cuspid.crowns.fitting.pontic import add_pontic
    from cuspid.teeth import prepare
    from cuspid.teeth.facing import faced_like
    from cuspid.workspace import DEFAULT_WORKSPACE

    teeth = faced_like(prepare(case.teeth), made.frames, DEFAULT_WORKSPACE)
    for tooth in pontics:
        if not any(add_pontic(made, teeth, tooth, progress=progress)["visible"]):
            raise BadInput(f"No stage has room for a pontic for {tooth}. Keep its gap open, or leave out --pontic.")
    made.findings[:0] = lost_pontics(made)


def _case(initial: Path, target: Path | None, changes: Record, pins: list[str] | None, options: Record) -> "Case":
    from cuspid.intake import load_case

    case = load_case(initial, target, **options)
    if case.target is not None and changes["setup"].get("close_gaps"):
        raise BadInput("--close-gap steers automatic setup, which a target replaces. Leave out one of the two.")
    settings = case.settings.updated(changes)
    if pins:
        settings = replace(settings, pins=tuple(_pin(case, settings, entry) for entry in pins if entry))
    return replace(case, settings=settings)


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
    lines += [("Warning: " if each["level"] == "warning" else "") + each["text"] for each in made.findings]
    return "\n".join([*lines, *made.other_notes])


def _pin(case: "Case", settings: Settings, entry: str) -> Pin:
    from cuspid.planning.planner import faced_teeth
    from cuspid.workspace import DEFAULT_WORKSPACE

    with reading("--pin", entry, "12:6:buccal=1,rotation=5"):
        number, stage, named = entry.split(":")
        tooth, at, amounts = int(number), int(stage), amounts_of(amounts_in(named, MOVEMENTS))
    if tooth not in case.teeth:
        raise BadInput(f"--pin names tooth {tooth}, which the case lacks. Check the number.")
    frame = faced_teeth(case, settings, DEFAULT_WORKSPACE)[0][tooth].frame
    return Pin(tooth, at, (moved_frame(tooth, frame, amounts) @ rigid.inverse(frame)).tolist())
