"""The options that make up `Settings`, for every command that plans."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cuspid_shared.movements import MOVEMENTS
from cuspid_shared.settings import METHODS, PATTERNS, AttachmentThresholds, Limits, Settings, SetupOptions

from .teeth import amounts_by_tooth, amounts_in, reading, stages_in, teeth_in


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options of `_settings` in the place of the command's parameter `settings`."""
    options = inspect.signature(_settings).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(settings=_settings(**{name: given.pop(name) for name in options}), **given)

    own = inspect.signature(command).parameters.values()
    merged = [part for it in own for part in (options.values() if it.name == "settings" else [it])]
    vars(run)["__signature__"] = inspect.Signature([it.replace(kind=it.KEYWORD_ONLY) for it in merged])
    run.__annotations__ = {it.name: it.annotation for it in merged}
    return run


def _number(help: str) -> Any:
    return Option(help=help, metavar="N")


def repeatable(metavar: str, help: str) -> Any:
    return Option(help=f"{help} Repeatable.", metavar=metavar)


def _settings(
    method: Annotated[str, Option(metavar="|".join(METHODS), help="What proposes the motion.")] = Settings.method,
    pattern: Annotated[str, Option(metavar="|".join(PATTERNS), help="Which teeth move when.")] = Settings.pattern,
    stages: Annotated[int | None, _number("Stages. Default: as few as the limits and the pattern allow.")] = None,
    seed: Annotated[int, _number("The same seed gives the same plan.")] = Settings.seed,
    model: Annotated[Path | None, Option(help="A model from `cuspid motion train`.")] = None,
    lock: Annotated[list[str] | None, repeatable("16,26", "Teeth, by FDI number, that stay where they are.")] = None,
    extract: Annotated[list[str] | None, repeatable("14,24:3", "FDI teeth that go at stage 1, or later.")] = None,
    delay: Annotated[list[str] | None, repeatable("13:5", "Teeth that hold still through a stage.")] = None,
    move: Annotated[list[str] | None, repeatable("11:buccal=0.5,tip=2", "Shift a tooth's target.")] = None,
    horizontal: Annotated[float, _number("Millimetres a stage, across the long axis.")] = Limits.horizontal_mm,
    vertical: Annotated[float, _number("Millimetres a stage, along the long axis.")] = Limits.vertical_mm,
    rotation: Annotated[float, _number("Degrees a stage, about the long axis.")] = Limits.rotation_deg,
    tip: Annotated[float, _number("Degrees a stage, toward or away from the midline.")] = Limits.tip_deg,
    torque: Annotated[float, _number("Degrees a stage, toward the cheek or tongue.")] = Limits.torque_deg,
    surface: Annotated[float | None, _number("Millimetres a stage, for any point of a tooth.")] = None,
    tooth_limit: Annotated[list[str] | None, repeatable("13,23:rotation=1", "Limits for single teeth.")] = None,
    ipr_front: Annotated[float, _number("Most enamel reduction between front teeth, mm.")] = Settings.ipr_front_mm,
    ipr_back: Annotated[float, _number("Most enamel reduction further back, mm.")] = Settings.ipr_back_mm,
    canine_expansion: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.canine_expansion_mm,
    molar_expansion: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.molar_expansion_mm,
    incisor_advance: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.incisor_advance_mm,
    molar_distalization: Annotated[float, _number("Setup's cap, mm.")] = SetupOptions.molar_distalization_mm,
    close_gap: Annotated[list[str] | None, repeatable("35", "Missing teeth whose gap setup closes.")] = None,
    attach_from: Annotated[list[str] | None, repeatable("rotation=5", "Movements that suggest attachments.")] = None,
    days: Annotated[int, _number("Days that each aligner is worn.")] = Settings.days_per_stage,
) -> Settings:
    limits = Limits(horizontal, vertical, rotation, tip, torque, surface)
    own_limits = amounts_by_tooth("--tooth-limit", tooth_limit, asdict(limits), "13,23:rotation=1,vertical=0.1")
    with reading("--attach-from", text := ",".join(attach_from or ()), "rotation=5,extrusion=0.5,tip=10"):
        thresholds = amounts_in(text, asdict(AttachmentThresholds())) if attach_from else {}
    return Settings(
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
