"""Having the backend change a scan's labels, and bringing the objects into line with them."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.wire.client import Steps

from .. import backend
from ..live import Live
from ..scene import edits, objects, transforms
from ..scene.meshes import SAME_MM
from ..scene.records import NUMBER, CaseRecord, ToothRecord
from . import places, showing, stored
from .arriving import mark
from .stored import GUM, StoredScan, scans_of

Edit = tuple[str | None, dict[str, Any]]  # a method of the backend's `Corrector`, and its arguments
NO_EDIT: Edit = None, {}
Answer = dict[str, Any]  # of `scans.correct`

preparing = Live()


def prepare(scene: bpy.types.Scene) -> None:
    """In the background, so that the first correction is as quick as the others."""
    asked = [(scan.surface(), scan.record) for scan in scans_of(scene).values()]

    def steps() -> Steps[None]:
        for surface, record in asked:
            yield from backend.request("scans.prepare", surface=surface, record=record)

    preparing.run(steps)


def with_typed_numbers(scene: bpy.types.Scene) -> Steps[None]:
    """Has the labels follow the numbers in the Tooth panel. Refuses a scan of which a tooth was deleted."""
    stored.require_whole(scene)
    if due := [arch for arch, scan in scans_of(scene).items() if scan.new_numbers()]:
        yield from corrected(scene, dict.fromkeys(due, NO_EDIT), recutting=False)


def corrected(scene: bpy.types.Scene, asked: Mapping[Arch, Edit], recutting: bool = True) -> Steps[list[str]]:
    """Gives warnings. `recutting` shows the start, and brings back what the user has deleted."""
    edits.settle(scene)
    scans, before, answers = scans_of(scene), _state(scene), {}
    for arch, (edit, arguments) in asked.items():
        scan = scans[arch]
        answers[arch] = yield from backend.request(
            "scans.correct",
            surface=scan.surface(),
            record=scan.record,
            edit=edit,
            arguments=arguments,
            numbers=scan.new_numbers(),
            absent=scan.deleted + [GUM] * (not scan.gum) if recutting else [],
        )
    if _state(scene) != before:
        raise BadInput("The job was overtaken: teeth came, went or were renumbered meanwhile. Run it again.")
    for arch, answer in answers.items():
        _require_nothing_lost(scene, scans[arch], answer)

    if recutting:
        showing.show_start(scene)
    warnings = [text for arch, answer in answers.items() for text in _applied(scene, scans[arch], answer)]
    showing.refresh(scene)
    return warnings


def _state(scene: bpy.types.Scene) -> tuple[object, ...]:
    return objects.teeth(scene), objects.scanned_gums(scene)


def _by_number(scan: StoredScan) -> dict[int, bpy.types.Object]:
    return {scan.number_of(label): obj for label, obj in scan.teeth.items()}


def _require_nothing_lost(scene: bpy.types.Scene, scan: StoredScan, answer: Answer) -> None:
    teeth, heirs, parts = _by_number(scan), answer["heirs"], answer["parts"]
    touched = [obj for tooth, obj in teeth.items() if tooth not in heirs or heirs[tooth] in parts]
    for obj in touched + [scan.gum] * bool(scan.gum and GUM in parts):
        if places.to_scan(obj) is None:
            raise BadInput(
                f"The mesh of {obj.name} is not as it was cut from the scan, and your changes to it would be lost. "
                "Delete that object, press Restore Deleted in the Scan panel, and try again."
            )
    for tooth, obj in objects.teeth(scene).items():
        if tooth in answer["teeth"] and obj not in teeth.values():
            raise BadInput(f"That would make a second tooth {tooth}, beside {obj.name}. Renumber or delete that first.")


def _applied(scene: bpy.types.Scene, scan: StoredScan, answer: Answer) -> list[str]:
    """A tooth that lives on keeps its object, with all that the user has set on it, and stays where it was put."""
    case, teeth, heirs, parts = CaseRecord(scene), _by_number(scan), answer["heirs"], answer["parts"]
    living = {heirs[tooth]: obj for tooth, obj in teeth.items() if tooth in heirs}
    living |= {GUM: scan.gum} if scan.gum else {}
    kin = {label: living.get(label) or teeth.get(answer["parents"].get(label)) for label in parts}
    usual = None if all(kin.values()) else places.jaw_to_world(scene, scan)
    standing = {label: places.to_world(obj) if obj else usual for label, obj in kin.items()}
    motions = {label: ToothRecord(obj).motion if obj else np.eye(4) for label, obj in kin.items()}
    had_target, to_case = edits.has_target(scene), np.linalg.inv(case.placement)
    warnings = _warnings(scene, scan, answer)

    for tooth in teeth.keys() - heirs.keys():
        objects.remove(teeth[tooth])
    _renumber({label: obj for label, obj in living.items() if label != GUM})
    for label, mesh in parts.items():
        if not mesh:  # no gum is left
            if label in living:
                objects.remove(living.pop(label))
            continue
        centred = objects.centred(mesh, 1 / transforms.scale_of(case.placement))
        if obj := living.get(label):
            objects.replace_mesh(obj, centred.data)
        elif label == GUM:
            obj = objects.add_gum(scene, scan.arch, centred)
        else:
            obj = objects.add_tooth(scene, label, centred)
            ToothRecord(obj).motion = motions[label] if had_target else None
        transforms.place(obj, standing[label] @ centred.to_case)
        mark(obj, label, np.eye(4))
        if label != GUM:
            objects.record_start(obj, to_case @ standing[label] @ centred.to_case)
            ToothRecord(obj).frame = None
    moves = {int(tooth): amounts for tooth, amounts in case.moves.items()}
    case.moves = {str(heirs.get(it, it)): moves[it] for it in moves if it in heirs or it not in teeth} or None
    stored.store(scene, scan.arch, answer["record"], answer["teeth"])
    if parts and case.shown_jaw not in (None, scan.arch):
        showing.show_only(scene, case.shown_jaw)
    return warnings


def _warnings(scene: bpy.types.Scene, scan: StoredScan, answer: Answer) -> list[str]:
    teeth, heirs, warnings = _by_number(scan), answer["heirs"], []
    if back := [heirs[tooth] for tooth in scan.deleted if heirs.get(tooth) in answer["parts"]]:
        warnings.append(f"The deleted {fdi.listed(back)} came back, since the scan has it.")
    has_own_target = edits.has_target(scene) and not CaseRecord(scene).automatic_target
    new = [it for it in answer["parts"] if it != GUM and it not in {heirs.get(tooth) for tooth in teeth}]
    if has_own_target and new:
        warnings.append(f"Your target was not made for {fdi.listed(new)}. Press Target, and look at it.")
    if gone := [tooth for tooth in teeth if tooth not in heirs]:
        back_to_scan = np.linalg.inv(places.jaw_to_world(scene, scan))
        if moved := [
            it for it in gone if np.abs(back_to_scan @ places.to_world(teeth[it]) - np.eye(4)).max() > SAME_MM
        ]:
            warnings.append(f"Your move of {fdi.listed(moved)} went with it.")
    return warnings


def _renumber(teeth: dict[int, bpy.types.Object]) -> None:
    """Names follow, unless the user chose them."""
    renamed = {}
    for tooth, obj in teeth.items():
        record = ToothRecord(obj)
        if record.label and obj.name != f"Tooth {tooth}" and obj.name.partition(".")[0] == f"Tooth {record.label}":
            renamed[tooth] = obj
            obj.name = obj.data.name = "Cuspid"  # out of the way of the next
        if record.label not in (None, tooth):
            record.label = tooth
        obj[NUMBER] = tooth
    for tooth, obj in renamed.items():
        obj.name = obj.data.name = f"Tooth {tooth}"


def unregister() -> None:
    preparing.stop()
