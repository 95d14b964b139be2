"""What the user sets, on the scene and on each tooth, and the `Settings` that it amounts to."""

from collections.abc import Collection, Iterator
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
from .records import CaseRecord, ToothRecord

DEFAULT = Settings()
Options = TypeVar("Options", Limits, SetupOptions, AttachmentThresholds)
_Entry = tuple[bpy.types.PropertyGroup, str, Any]
_AS_THEY_ARE = ("method", "pattern", "days_per_stage", "jaw_movement")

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
_JAW_MOVEMENTS = (
    ("auto", "Recognize", "A whole jaw that lies elsewhere in the target is in other coordinates. In doubt, Plan asks"),
    ("skeletal", "Skeletal", "Surgery or a bite jump moves the jaw, and the aligners do not"),
    ("dental", "Dental", "The teeth go all that way"),
)
_FACINGS = (
    ("auto", "Recognize", "From the tooth's shape. In doubt, Plan asks"),
    ("buccal", "Buccal", "Its cheek or lip side points to the cheek or lip"),
    ("mesial", "Mesial", "Its cheek or lip side points along the arch, to the midline"),
    ("lingual", "Lingual", "Its cheek or lip side points to the tongue"),
    ("distal", "Distal", "Its cheek or lip side points along the arch, away from the midline"),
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
    arch_ipr_mm: amount("IPR, Whole Arch (mm)", "The most", DEFAULT.setup.arch_ipr_mm)
    molar_ipr_mm: amount("IPR Between Molars (mm)", "The most at a contact", DEFAULT.setup.molar_ipr_mm)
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
    jaw_movement: choice("Jaw Movement", _JAW_MOVEMENTS, DEFAULT.jaw_movement)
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
    lock: switch("Lock", "Keep this tooth where it is, as an obstacle")
    delay: whole("Delay", "The last stage at which this tooth is still at its start", 0, 0)
    extract: switch("Extract", "Take this tooth out")
    extract_stage: whole("At Stage", "The first stage without this tooth", 1, 1)
    keep_gap: switch("Keep Gap", "Automatic setup leaves the extracted tooth's gap open, for a crown or an implant")
    facing: choice("Facing", _FACINGS, "auto")
    has_limits: switch("Own Limits", "Limits for this tooth, in place of the case's")
    limits: PointerProperty(type=CuspidLimits)


def settings_of(scene: bpy.types.Scene, held: Collection[int] = ()) -> Settings:
    """`held` are teeth that stay where they are this once, as if they were locked."""
    chosen, teeth = scene.cuspid, objects.teeth(scene)
    moving = {tooth: obj for tooth, obj in teeth.items() if moves(obj) and tooth not in held}
    return Settings(
        **{name: getattr(chosen, name) for name in _AS_THEY_ARE},
        stages=chosen.stages or None,
        seed=chosen.seed,
        model=Path(chosen.model).name or None,
        limits=_limits(chosen.limits),
        tooth_limits={tooth: _limits(obj.cuspid.limits) for tooth, obj in moving.items() if obj.cuspid.has_limits},
        ipr_front_mm=typed(chosen.ipr_front_mm),
        ipr_back_mm=typed(chosen.ipr_back_mm),
        lock=tuple(tooth for tooth, obj in teeth.items() if obj.cuspid.lock or tooth in held),
        delay={tooth: obj.cuspid.delay for tooth, obj in moving.items() if obj.cuspid.delay},
        extract={tooth: obj.cuspid.extract_stage for tooth, obj in teeth.items() if obj.cuspid.extract},
        keep_gaps=tuple(tooth for tooth, obj in teeth.items() if obj.cuspid.extract and obj.cuspid.keep_gap),
        pins=tuple(
            Pin(tooth, int(stage), np.reshape(pose, (4, 4)).tolist())
            for tooth, obj in moving.items()
            for stage, pose in ToothRecord(obj).pins.items()
        ),
        moves={tooth: amounts for tooth, amounts in by_number_of(scene).items() if tooth in moving},
        facing=facing_of(scene),
        setup=_options(SetupOptions, chosen.setup, close_gaps=_teeth_in(chosen.setup.close_gaps)),
        attachments=_options(AttachmentThresholds, chosen.attachments),
    )


def by_number_of(scene: bpy.types.Scene) -> dict[int, dict[str, float]]:
    return {int(tooth): amounts for tooth, amounts in CaseRecord(scene).moves.items()}


def facing_of(scene: bpy.types.Scene) -> dict[int, str]:
    return {tooth: obj.cuspid.facing for tooth, obj in objects.teeth(scene).items() if obj.cuspid.facing != "auto"}


def fitting_of(scene: bpy.types.Scene) -> tuple[float, float, str]:
    """What crowns are fitted with: the contact, the clearance and the model's name."""
    chosen = scene.cuspid
    return typed(chosen.contact_mm), typed(chosen.clearance_mm), Path(chosen.crown_model).name


def take_settings(scene: bpy.types.Scene, settings: Settings) -> None:
    """The inverse of `settings_of`, for a saved case's. Its moves by number go with the target."""
    for group, name, value in fields_for(scene, settings):
        setattr(group, name, value)
    take_pins(scene, settings)


def take_pins(scene: bpy.types.Scene, settings: Settings) -> None:
    for tooth, obj in objects.teeth(scene).items():
        pins = {str(pin.stage): np.ravel(pin.pose).tolist() for pin in settings.pins if pin.tooth == tooth}
        ToothRecord(obj).pins = pins or None


def fields_for(scene: bpy.types.Scene, settings: Settings) -> Iterator[_Entry]:
    """Each field of the panels, with the value that stands for these settings."""
    chosen = scene.cuspid
    for name in (*_AS_THEY_ARE, "ipr_front_mm", "ipr_back_mm"):
        yield chosen, name, getattr(settings, name)
    yield chosen, "stages", settings.stages or 0
    yield chosen, "seed", settings.seed % 2**31
    yield chosen, "model", settings.model or ""
    for name in ("limits", "attachments", "setup"):
        yield from _option_fields(getattr(chosen, name), getattr(settings, name))
    for tooth, obj in objects.teeth(scene).items():
        own = obj.cuspid
        yield own, "lock", tooth in settings.lock
        yield own, "delay", settings.delay.get(tooth, 0)
        yield own, "extract", tooth in settings.extract
        yield own, "extract_stage", settings.extract.get(tooth, 1)
        yield own, "keep_gap", tooth in settings.keep_gaps
        yield own, "facing", settings.facing.get(tooth, "auto")
        yield own, "has_limits", tooth in settings.tooth_limits
        yield from _option_fields(own.limits, settings.limits_of(tooth))


def _option_fields(group: bpy.types.PropertyGroup, options: Options) -> Iterator[_Entry]:
    for name, value in vars(options).items():
        yield group, name, ", ".join(map(str, value)) if isinstance(value, tuple) else value or 0


def moves(obj: bpy.types.Object) -> bool:
    return not obj.cuspid.lock and not obj.cuspid.extract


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
