"""`cuspid plan`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, NoValidPlan, first_few
from cuspid_shared.movements import MOVEMENTS, amounts_of, moved_frame
from cuspid_shared.plan import Plan
from cuspid_shared.settings import METHODS, PATTERNS, AttachmentThresholds, Limits, Pin, Settings, SetupOptions

from ..case import Case
from . import input_options as given
from .console import progress_bar
from .tooth_options import amounts_by_tooth, amounts_in, reading, stages_in, teeth_in

app = typer.Typer()


def _number(help: str) -> Any:
    return Option(help=help, metavar="N")


def _repeatable(metavar: str, help: str) -> Any:
    return Option(help=f"{help} Repeatable.", metavar=metavar)


@app.command()
def plan(
    initial: Annotated[Path, typer.Argument(help="The teeth as they stand: a folder of meshes, or one file.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for plan.json and movements.csv.")],
    target: Annotated[
        Path | None, Option(help="The same teeth where they should end. Default: automatic setup.")
    ] = None,
    method: Annotated[str, Option(metavar="|".join(METHODS), help="What proposes the motion.")] = Settings.method,
    pattern: Annotated[str, Option(metavar="|".join(PATTERNS), help="Which teeth move when.")] = Settings.pattern,
    stages: Annotated[int | None, _number("Stages. Default: as few as the limits and the pattern allow.")] = None,
    seed: Annotated[int, _number("The same seed gives the same plan.")] = Settings.seed,
    model: Annotated[Path | None, Option(help="A model from `cuspid motion train`.")] = None,
    lock: Annotated[str, Option(metavar="16,26", help="Teeth that stay where they are.")] = "",
    extract: Annotated[str, Option(metavar="14,24:3", help="Teeth that are gone from stage 1, or a later one.")] = "",
    delay: Annotated[str, Option(metavar="13:5", help="Teeth that hold still through a stage.")] = "",
    move: Annotated[list[str] | None, _repeatable("11:buccal=0.5,tip=2", "Shift a tooth's target.")] = None,
    pin: Annotated[list[str] | None, _repeatable("12:6:buccal=1", "A tooth's movement so far at a stage.")] = None,
    horizontal: Annotated[float, _number("Millimetres a stage, across the long axis.")] = Limits.horizontal_mm,
    vertical: Annotated[float, _number("Millimetres a stage, along the long axis.")] = Limits.vertical_mm,
    rotation: Annotated[float, _number("Degrees a stage, about the long axis.")] = Limits.rotation_deg,
    tip: Annotated[float, _number("Degrees a stage, toward or away from the midline.")] = Limits.tip_deg,
    torque: Annotated[float, _number("Degrees a stage, toward the cheek or tongue.")] = Limits.torque_deg,
    surface: Annotated[float | None, _number("Millimetres a stage, for any point of a tooth.")] = None,
    tooth_limit: Annotated[list[str] | None, _repeatable("13,23:rotation=1", "Limits for single teeth.")] = None,
    ipr_front: Annotated[float, _number("Most enamel reduction between front teeth, mm.")] = Settings.ipr_front_mm,
    ipr_back: Annotated[float, _number("Most enamel reduction further back, mm.")] = Settings.ipr_back_mm,
    canine_expansion: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.canine_expansion_mm,
    molar_expansion: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.molar_expansion_mm,
    incisor_advance: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.incisor_advance_mm,
    molar_distalization: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.molar_distalization_mm,
    close_gap: Annotated[str, Option(metavar="35", help="Missing teeth whose gap setup closes.")] = "",
    pontic: Annotated[str, Option(metavar="36", help="Missing teeth that get a generated crown.")] = "",
    attach_from: Annotated[str, Option(metavar="rotation=5", help="Movements that suggest an attachment.")] = "",
    days: Annotated[int, _number("Days that each aligner is worn.")] = Settings.days_per_stage,
    notation: given.Notation = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """Stage a treatment that is free of collisions and within the limits."""
    limits = Limits(horizontal, vertical, rotation, tip, torque, surface)
    own_limits = amounts_by_tooth("--tooth-limit", tooth_limit, asdict(limits), "13,23:rotation=1,vertical=0.1")
    with reading("--attach-from", attach_from, "rotation=5,extrusion=0.5,tip=10"):
        thresholds = amounts_in(attach_from, asdict(AttachmentThresholds())) if attach_from else {}
    settings = Settings(
        method=method,
        pattern=pattern,
        stages=stages,
        seed=seed,
        model=None if model is None else str(model),
        limits=limits,
        tooth_limits={tooth: replace(limits, **own) for tooth, own in own_limits.items()},
        ipr_front_mm=ipr_front,
        ipr_back_mm=ipr_back,
        lock=teeth_in("--lock", lock),
        delay=stages_in("--delay", delay),
        extract=stages_in("--extract", extract, default=1),
        moves=amounts_by_tooth("--move", move, MOVEMENTS, "11:mesial=0.2,buccal=0.5,rotation=-3"),
        setup=SetupOptions(
            canine_expansion, molar_expansion, incisor_advance, molar_distalization, teeth_in("--close-gap", close_gap)
        ),
        attachments=AttachmentThresholds(**thresholds),
        days_per_stage=days,
    )
    pontics = teeth_in("--pontic", pontic)

    from .. import planning
    from ..intake import load_case

    with progress_bar() as progress:
        case = load_case(initial, target, **given.input_options(notation, units, numbers, jaw))
        made = planning.plan(case, settings, pins=tuple(_pin(case, entry) for entry in pin or ()), progress=progress)
        for tooth in pontics:
            from ..crowns.pontic import add_pontic
            from ..teeth import prepare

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
    for ipr in made.ipr:
        estimated = " (estimated: measure it in the mouth first)" if ipr["estimated"] else ""
        lines.append(
            f"IPR of {ipr['mm']:.2f} mm between {fdi.listed(ipr['teeth'])} by stage {ipr['stage']}{estimated}."
        )
    return "\n".join(lines + made.notes)


def _pin(case: Case, entry: str) -> Pin:
    from ..teeth import prepare

    with reading("--pin", entry, "12:6:buccal=1,rotation=5"):
        number, stage, named = entry.split(":")
        tooth, at, amounts = int(number), int(stage), amounts_of(amounts_in(named, MOVEMENTS))
    if tooth not in case.teeth:
        raise BadInput(f"--pin names tooth {tooth}, which the case lacks. Check the number.")
    frame = prepare(case.teeth)[tooth].frame
    return Pin(tooth, at, (moved_frame(tooth, frame, amounts) @ rigid.inverse(frame)).tolist())
