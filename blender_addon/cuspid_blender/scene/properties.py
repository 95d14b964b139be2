"""What the user sets, on the scene and on each tooth, and the `Settings` that it amounts to."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.settings import MAX_STAGES, AttachmentThresholds, Limits, Pin, Settings, SetupOptions

from . import objects
from .records import ToothRecord

DEFAULT = Settings()
Options = TypeVar("Options", Limits, SetupOptions, AttachmentThresholds)

# Blender stores an item's place in the list, so new items go at the end.
_METHODS = (
    ("diffusion", "Diffusion", "The motion model proposes the movement, and refinement makes it valid"),
    ("optimize", "Optimize", "Straight lines, bent only as far as collisions demand"),
    ("interpolate", "Interpolate", "Straight lines, collisions and all: a baseline, not for treatment"),
)
_PATTERNS = (
    ("simultaneous", "Simultaneous", "All teeth move at once"),
    ("space-first", "Space First", "Open space, then align and rotate"),
    ("sequential", "Sequential", "Molars go back one after another"),
    ("anterior-first", "Anterior First", "Front teeth move first"),
)
NOTATIONS = (("fdi", "FDI", "11 to 48"), ("universal", "Universal", "1 to 32"), ("palmer", "Palmer", "UR1 to LL8"))
_GHOSTS = (("NONE", "None", ""), ("START", "Start", ""), ("TARGET", "Target", ""))


def amount(name: str, description: str, default: float, least: float = 0.0) -> Any:
    """Plain numbers, so that they mean millimetres and degrees whatever the scene's units."""
    return FloatProperty(name=name, description=description, default=default, min=least, step=1, options=set())


def whole(name: str, description: str, default: int, least: int, most: int = MAX_STAGES - 1) -> Any:
    return IntProperty(name=name, description=description, default=default, min=least, max=most, options=set())


def switch(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set())


def choice(name: str, items: tuple[tuple[str, str, str], ...], default: str) -> Any:
    return EnumProperty(name=name, items=items, default=default, options=set())


class CuspidLimits(bpy.types.PropertyGroup):
    horizontal_mm: amount("Horizontal (mm)", "The most in one stage", DEFAULT.limits.horizontal_mm, 0.01)
    vertical_mm: amount("Vertical (mm)", "The most in one stage, along the tooth", DEFAULT.limits.vertical_mm, 0.01)
    rotation_deg: amount("Rotation (°)", "The most in one stage, about the long axis", DEFAULT.limits.rotation_deg, 0.1)
    tip_deg: amount("Tip (°)", "The most in one stage, along the arch", DEFAULT.limits.tip_deg, 0.1)
    torque_deg: amount("Torque (°)", "The most in one stage, across the arch", DEFAULT.limits.torque_deg, 0.1)
    surface_mm: amount("Surface (mm)", "The most that any point of a tooth moves in one stage; 0 for no cap", 0.0)


class CuspidSetup(bpy.types.PropertyGroup):
    canine_expansion_mm: amount("Canine Expansion (mm)", "The most", DEFAULT.setup.canine_expansion_mm)
    molar_expansion_mm: amount("Molar Expansion (mm)", "The most", DEFAULT.setup.molar_expansion_mm)
    incisor_advance_mm: amount("Incisor Advance (mm)", "The most", DEFAULT.setup.incisor_advance_mm)
    molar_distalization_mm: amount("Distalization (mm)", "The most", DEFAULT.setup.molar_distalization_mm)
    close_gaps: StringProperty(
        name="Close Gaps", description="Missing teeth whose gaps are closed, such as 14, 24. Other gaps are kept"
    )


class CuspidAttachments(bpy.types.PropertyGroup):
    rotation_deg: amount("From Rotation (°)", "Of a canine or premolar", DEFAULT.attachments.rotation_deg)
    extrusion_mm: amount("From Extrusion (mm)", "Over the whole treatment", DEFAULT.attachments.extrusion_mm)
    tip_deg: amount("From Tip (°)", "Over the whole treatment", DEFAULT.attachments.tip_deg)


class CuspidScene(bpy.types.PropertyGroup):
    method: choice("Method", _METHODS, DEFAULT.method)
    pattern: choice("Pattern", _PATTERNS, DEFAULT.pattern)
    stages: whole("Stages", "0 for as few as the limits and the pattern allow", 0, 0, MAX_STAGES)
    seed: whole("Seed", "The same seed gives the same plan", DEFAULT.seed, 0, 2**31 - 1)
    model: StringProperty(name="Model", description="From `cuspid motion train`; empty for ours", subtype="FILE_PATH")
    days_per_stage: whole("Days a Stage", "How long each aligner is worn", DEFAULT.days_per_stage, 1, 365)
    alternatives: whole("Count", "How many plans Alternatives samples", 4, 2, 16)
    limits: PointerProperty(type=CuspidLimits)
    ipr_front_mm: amount("IPR, Front (mm)", "The most enamel taken at a contact", DEFAULT.ipr_front_mm)
    ipr_back_mm: amount("IPR, Back (mm)", "The most enamel taken at a contact", DEFAULT.ipr_back_mm)
    setup: PointerProperty(type=CuspidSetup)
    attachments: PointerProperty(type=CuspidAttachments)

    contact_mm: amount("Contact (mm)", "How far a crown presses into its neighbours", 0.02)
    clearance_mm: amount("Clearance (mm)", "Between a crown and the opposing teeth", 0.15)
    crown_model: StringProperty(
        name="Model", description="From `cuspid crown train`; empty for ours", subtype="FILE_PATH"
    )

    notation: choice("Notation", NOTATIONS, "fdi")
    show_numbers: switch("Tooth Numbers", "Show each tooth's number in the viewport")
    show_contacts: switch("Contacts", "Colour the contacts by their depth, where the teeth now stand")
    ghost: choice("Ghost", _GHOSTS, "NONE")


class CuspidTooth(bpy.types.PropertyGroup):
    lock: switch("Lock", "Keep this tooth where it is, even when it is selected")
    delay: whole("Delay", "The last stage at which this tooth is still at its start", 0, 0)
    extract: switch("Extract", "Take this tooth out")
    extract_stage: whole("At Stage", "The first stage without this tooth", 1, 1)
    has_limits: switch("Own Limits", "Limits for this tooth, in place of the case's")
    limits: PointerProperty(type=CuspidLimits)


def settings_of(scene: bpy.types.Scene) -> Settings:
    """Teeth that are not selected are locked. An extracted one is hidden at times, so its selection says nothing."""
    chosen, teeth = scene.cuspid, objects.teeth(scene)
    extract = {tooth: obj.cuspid.extract_stage for tooth, obj in teeth.items() if obj.cuspid.extract}
    moving = {tooth: obj for tooth, obj in teeth.items() if moves(obj)}
    return Settings(
        method=chosen.method,
        pattern=chosen.pattern,
        stages=chosen.stages or None,
        seed=chosen.seed,
        model=Path(chosen.model).name or None,
        limits=_limits(chosen.limits),
        tooth_limits={tooth: _limits(obj.cuspid.limits) for tooth, obj in moving.items() if obj.cuspid.has_limits},
        ipr_front_mm=typed(chosen.ipr_front_mm),
        ipr_back_mm=typed(chosen.ipr_back_mm),
        lock=tuple(sorted(set(teeth) - set(moving) - set(extract))),
        delay={tooth: obj.cuspid.delay for tooth, obj in moving.items() if obj.cuspid.delay},
        extract=extract,
        pins=tuple(
            Pin(tooth, int(stage), np.reshape(pose, (4, 4)).tolist())
            for tooth, obj in moving.items()
            for stage, pose in ToothRecord(obj).pins.items()
        ),
        setup=_options(SetupOptions, chosen.setup, close_gaps=_teeth_in(chosen.setup.close_gaps)),
        attachments=_options(AttachmentThresholds, chosen.attachments),
        days_per_stage=chosen.days_per_stage,
    )


def take_settings(scene: bpy.types.Scene, settings: Settings) -> None:
    """The inverse of `settings_of`, for a saved case's. Its moves by number are in the target already."""
    chosen = scene.cuspid
    for name in ("method", "pattern", "days_per_stage", "ipr_front_mm", "ipr_back_mm"):
        setattr(chosen, name, getattr(settings, name))
    chosen.stages, chosen.seed, chosen.model = settings.stages or 0, settings.seed % 2**31, settings.model or ""
    _take_options(chosen.limits, settings.limits)
    _take_options(chosen.attachments, settings.attachments)
    _take_options(chosen.setup, settings.setup)
    for tooth, obj in objects.teeth(scene).items():
        own = obj.cuspid
        own.lock, own.delay = tooth in settings.lock, settings.delay.get(tooth, 0)
        own.extract, own.extract_stage = tooth in settings.extract, settings.extract.get(tooth, 1)
        own.has_limits = tooth in settings.tooth_limits
        _take_options(own.limits, settings.limits_of(tooth))
        pins = {str(pin.stage): np.ravel(pin.pose).tolist() for pin in settings.pins if pin.tooth == tooth}
        ToothRecord(obj).pins = pins or None


def _take_options(group: bpy.types.PropertyGroup, options: Limits | SetupOptions | AttachmentThresholds) -> None:
    for name, value in vars(options).items():
        setattr(group, name, ", ".join(map(str, value)) if isinstance(value, tuple) else value or 0)


def moves(obj: bpy.types.Object) -> bool:
    return obj.select_get() and not obj.cuspid.lock and not obj.cuspid.extract


def typed(value: float) -> float:
    """The number as it was typed: Blender keeps 0.15 as 0.15000000596."""
    return float(f"{value:.6g}")


def _options(kind: type[Options], group: bpy.types.PropertyGroup, **special: Any) -> Options:
    plain: dict[str, Any] = {
        field.name: typed(getattr(group, field.name)) for field in fields(kind) if field.name not in special
    }
    return kind(**plain, **special)


def _limits(group: CuspidLimits) -> Limits:
    return _options(Limits, group, surface_mm=typed(group.surface_mm) or None)


def _teeth_in(text: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() for word in words):
        raise BadInput(f"Close Gaps is '{text}'. Give FDI numbers, such as 14, 24.")
    return tuple(fdi.checked(int(word)) for word in words)


CLASSES = (CuspidLimits, CuspidSetup, CuspidAttachments, CuspidScene, CuspidTooth)


def register() -> None:
    bpy.types.Scene.cuspid = PointerProperty(type=CuspidScene)
    bpy.types.Object.cuspid = PointerProperty(type=CuspidTooth)


def unregister() -> None:
    del bpy.types.Scene.cuspid, bpy.types.Object.cuspid
