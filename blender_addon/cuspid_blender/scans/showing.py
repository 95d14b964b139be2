"""How scans look at the start: a colour for each tooth, and one jaw at a time. The other modes show them naturally."""

import bpy
import numpy as np

from cuspid_shared import rigid
from cuspid_shared.doubts import colour_of
from cuspid_shared.fdi import Arch

from ..scene import edits, objects, treatment, viewport
from ..scene.records import CaseRecord, ToothRecord
from . import places
from .stored import StoredScan, scans_of

FROM_THE_BITE_DEG = 80.0
CLOSE_UP_MM = 55.0


def show_start(scene: bpy.types.Scene) -> None:
    """With the scan's own gum."""
    edits.settle(scene)
    treatment.drop_dependents(scene)
    if CaseRecord(scene).mode != "START":
        treatment.show_still(scene, "START")


def refresh(scene: bpy.types.Scene) -> None:
    """The colour is the object's own, so the mesh keeps its natural material."""
    case = CaseRecord(scene)
    if case.mode != "START" and case.shown_jaw:
        show_only(scene, None)
    for scan in scans_of(scene).values():
        for label, obj in scan.teeth.items():
            if ToothRecord(obj).label and obj.material_slots:
                slot, link = obj.material_slots[0], "OBJECT" if case.mode == "START" else "DATA"
                if slot.link != link:
                    slot.link = link
                if link == "OBJECT" and slot.material != (own := _material(colour_of(label, label in scan.doubts))):
                    slot.material = own


def _material(colour: tuple[float, float, float]) -> bpy.types.Material:
    name = f"Cuspid Scan {bytes(round(255 * it) for it in colour).hex()}"
    if not (material := bpy.data.materials.get(name)):
        material = bpy.data.materials.new(name)
        material.diffuse_color, material.roughness = (*colour, 1), 0.4
    return material


def show_only(scene: bpy.types.Scene, arch: Arch | None) -> None:
    """One jaw, or with None both."""
    layer = bpy.context.view_layer
    layer.update()
    for other in ("upper", "lower"):
        for obj in objects.of_jaw(scene, other):
            if obj.name in layer.objects:
                obj.hide_set(arch not in (None, other))
    CaseRecord(scene).shown_jaw = arch


def look_at(context: bpy.types.Context, scan: StoredScan, label: int | None = None, at_bite: bool = True) -> None:
    """At the jaw, or closely at one tooth."""
    jaw = places.jaw_to_world(context.scene, scan) @ np.reshape(
        CaseRecord(context.scene).scans[scan.arch]["axes"], (4, 4)
    )
    if at_bite:
        tilt = np.radians(FROM_THE_BITE_DEG) * (1 if scan.arch == "upper" else -1)
        jaw = jaw @ rigid.from_vector(np.array([0, 0, 0, tilt, 0, 0]))
        jaw[:3, 3] = np.mean([places.centre_of(scan, it) for it in ([label] if label else scan.teeth)], axis=0)
    viewport.look_at_front(context, jaw, CLOSE_UP_MM if label else viewport.VIEW_DISTANCE_MM)


def register() -> None:
    treatment.on_mode_shown.append(refresh)


def unregister() -> None:
    treatment.on_mode_shown.remove(refresh)
