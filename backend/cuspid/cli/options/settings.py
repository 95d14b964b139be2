"""The options that make up `Settings`, for every command that plans."""

import inspect
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cuspid_shared.movements import MOVEMENTS
from cuspid_shared.records import Record
from cuspid_shared.settings import (
    FACINGS,
    JAW_MOVEMENTS,
    METHODS,
    PATTERNS,
    AttachmentThresholds,
    Limits,
    Settings,
    SetupOptions,
)

from .teeth import amounts_by_tooth, amounts_in, reading, stages_in, teeth_in, words_in


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options of `_changes` in the place of the command's parameter `changes`."""
    options = inspect.signature(_changes).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(changes=_changes(**{name: given.pop(name) for name in options}), **given)

    own = inspect.signature(command).parameters.values()
    merged = [part for it in own for part in (options.values() if it.name == "changes" else [it])]
    vars(run)["__signature__"] = inspect.Signature([it.replace(kind=it.KEYWORD_ONLY) for it in merged])
    run.__annotations__ = {it.name: it.annotation for it in merged}
    return run


def _number(help: str, default: float | None = None) -> Any:
    return Option(help=help, metavar="N", show_default=default is not None and str(default))


def repeatable(metavar: str, help: str) -> Any:
    return Option(help=f"{help} Repeatable.", metavar=metavar)


def _changes(
    method: Annotated[
        str | None, Option(metavar="|".join(METHODS), help="What proposes the motion.", show_default=Settings.method)
    ] = None,
    pattern: Annotated[
        str | None, Option(metavar="|".join(PATTERNS), help="Which teeth move when.", show_default=Settings.pattern)
    ] = None,
    stages: Annotated[int | None, _number("Stages. Default: as few as the limits and the pattern allow.")] = None,
    seed: Annotated[int | None, _number("The same seed gives the same plan.", Settings.seed)] = None,
    model: Annotated[Path | None, Option(help="A model from `cuspid motion train`.")] = None,
    lock: Annotated[list[str] | None, repeatable("16,26", "Teeth, by FDI number, that stay where they are.")] = None,
    extract: Annotated[list[str] | None, repeatable("14,24:3", "FDI teeth that go at stage 1, or later.")] = None,
    delay: Annotated[list[str] | None, repeatable("13:5", "Teeth that hold still through a stage.")] = None,
    move: Annotated[list[str] | None, repeatable("11:buccal=0.5,tip=2", "Shift a tooth's target.")] = None,
    facing: Annotated[
        list[str] | None, repeatable("15:mesial", f"Where a turned tooth's cheek side points: {', '.join(FACINGS)}.")
    ] = None,
    jaw_movement: Annotated[
        str | None,
        Option(
            metavar="|".join(JAW_MOVEMENTS),
            help="Why the target has a whole jaw elsewhere: surgery or a bite jump, or its teeth go all that way.",
            show_default=Settings.jaw_movement,
        ),
    ] = None,
    horizontal: Annotated[
        float | None, _number("Millimetres a stage, across the long axis.", Limits.horizontal_mm)
    ] = None,
    vertical: Annotated[float | None, _number("Millimetres a stage, along the long axis.", Limits.vertical_mm)] = None,
    rotation: Annotated[float | None, _number("Degrees a stage, about the long axis.", Limits.rotation_deg)] = None,
    tip: Annotated[float | None, _number("Degrees a stage, toward or away from the midline.", Limits.tip_deg)] = None,
    torque: Annotated[float | None, _number("Degrees a stage, toward the cheek or tongue.", Limits.torque_deg)] = None,
    surface: Annotated[float | None, _number("Millimetres a stage, for any point of a tooth.")] = None,
    tooth_limit: Annotated[list[str] | None, repeatable("13,23:rotation=1", "Limits for single teeth.")] = None,
    ipr_front: Annotated[
        float | None, _number("Most enamel reduction between front teeth, mm.", Settings.ipr_front_mm)
    ] = None,
    ipr_back: Annotated[float | None, _number("Most enamel reduction further back, mm.", Settings.ipr_back_mm)] = None,
    arch_ipr: Annotated[float | None, _number("Setup's cap on an arch's IPR, mm.", SetupOptions.arch_ipr_mm)] = None,
    molar_ipr: Annotated[
        float | None, _number("Setup's cap on IPR between molars, mm.", SetupOptions.molar_ipr_mm)
    ] = None,
    canine_expansion: Annotated[float | None, _number("Setup's cap, mm.", SetupOptions.canine_expansion_mm)] = None,
    molar_expansion: Annotated[float | None, _number("Setup's cap, mm.", SetupOptions.molar_expansion_mm)] = None,
    incisor_advance: Annotated[float | None, _number("Setup's cap, mm.", SetupOptions.incisor_advance_mm)] = None,
    molar_distalization: Annotated[
        float | None, _number("Setup's cap, mm.", SetupOptions.molar_distalization_mm)
    ] = None,
    close_gap: Annotated[list[str] | None, repeatable("35", "Missing teeth whose gap setup closes.")] = None,
    keep_gap: Annotated[list[str] | None, repeatable("36", "Extracted teeth whose gap setup keeps.")] = None,
    attach_from: Annotated[list[str] | None, repeatable("rotation=5", "Movements that suggest attachments.")] = None,
    days: Annotated[int | None, _number("Days that each aligner is worn.", Settings.days_per_stage)] = None,
) -> Record:
    """What was given, as `Settings.updated` takes it. The rest stays as the defaults or a saved case have it."""
    limits = dict(zip(asdict(Limits()), (horizontal, vertical, rotation, tip, torque, surface), strict=True))
    with reading("--attach-from", text := ",".join(attach_from or ()), "rotation=5,extrusion=0.5,tip=10"):
        thresholds = amounts_in(text, asdict(AttachmentThresholds())) if attach_from else {}
    setup = {
        "canine_expansion_mm": canine_expansion,
        "molar_expansion_mm": molar_expansion,
        "incisor_advance_mm": incisor_advance,
        "molar_distalization_mm": molar_distalization,
        "arch_ipr_mm": arch_ipr,
        "molar_ipr_mm": molar_ipr,
        "close_gaps": close_gap and teeth_in("--close-gap", close_gap),
    }
    changes = {
        "method": method,
        "pattern": pattern,
        "stages": stages,
        "seed": seed,
        "model": model and str(model.absolute()),
        "limits": _given(limits),
        "tooth_limits": tooth_limit
        and amounts_by_tooth("--tooth-limit", tooth_limit, limits, "13,23:rotation=1,vertical=0.1"),
        "ipr_front_mm": ipr_front,
        "ipr_back_mm": ipr_back,
        "lock": lock and teeth_in("--lock", lock),
        "delay": delay and stages_in("--delay", delay),
        "extract": extract and stages_in("--extract", extract, default=1),
        "keep_gaps": keep_gap and teeth_in("--keep-gap", keep_gap),
        "moves": move and amounts_by_tooth("--move", move, MOVEMENTS, "11:mesial=0.2,buccal=0.5,rotation=-3"),
        "setup": _given(setup),
        "attachments": thresholds,
        "days_per_stage": days,
        "jaw_movement": jaw_movement,
        "facing": facing and words_in("--facing", facing, "15:mesial,23:lingual"),
    }
    Settings.from_dict(_given(changes)).require_consistent()  # refuses a bad value before any file is read
    return _given(changes)


def _given(values: Record) -> Record:
    return {name: value for name, value in values.items() if value is not None}
