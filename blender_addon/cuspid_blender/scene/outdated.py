"""Whether the stored plan is still the scene's.

Nothing marks a plan as outdated. The scene is compared with what was planned whenever that matters, so an edit counts
however it was made, and undoing it makes the plan good again.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import bpy
import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import Pontic, pontics_of
from cuspid_shared.settings import Settings

from . import edits, keyframes, meshes, objects, transforms, treatment
from .meshes import SAME_MM
from .properties import fitting_of, moves, settings_of
from .records import ATTACHMENT, CROWN, AttachmentRecord, CaseRecord, CrownRecord, ToothRecord

MOST_LISTED = 6
KEYED_MM = 5 * SAME_MM  # keyframes are float32, and turn about an origin that may lie far off


@dataclass(frozen=True, eq=False)
class PlannedFrom:
    """What the scene asked for. The plan itself has the meshes, but its planner may have mended the rest."""

    settings: Settings
    held: tuple[int, ...]  # locked only because they were not selected
    target: edits.Moves
    fitting: tuple[float, float, str]

    def store(self, scene: bpy.types.Scene) -> None:
        target = {tooth: motion.tolist() for tooth, motion in self.target.items()}
        CaseRecord(scene).planned_from = json.dumps(
            vars(self) | {"settings": self.settings.to_dict(), "target": target}
        )


def planned_from(scene: bpy.types.Scene, plan: Plan) -> PlannedFrom:
    """Where the scene has no record of it, as in a studio scene or a file of release 0.1.0, the plan must tell."""
    if text := CaseRecord(scene).planned_from:
        return _parsed(text)
    teeth, locked = objects.teeth(scene), plan.settings.lock
    held = tuple(tooth for tooth in locked if tooth in teeth and not teeth[tooth].cuspid.lock)
    target = {tooth: poses[-1] for tooth, poses in plan.poses.items() if tooth not in locked}
    target |= {tooth: motion for tooth, motion in edits.target_of(scene).items() if tooth in locked}
    return PlannedFrom(replace(plan.settings, moves={}), held, target, fitting_of(scene))


def reason(scene: bpy.types.Scene) -> str | None:
    """Why the stored plan is outdated, with the remedy, if it is. Changes nothing, so a panel may ask."""
    if not (plan := treatment.stored_plan(scene)):
        return None
    bpy.context.evaluated_depsgraph_get()  # a script may not have let Blender catch up
    try:
        difference = next(_differences(scene, plan), None)
    except BadInput as error:
        difference = str(error)
    return difference and f"The plan is outdated. {difference}"


def require_current(scene: bpy.types.Scene) -> Plan:
    if not (plan := treatment.stored_plan(scene)):
        raise BadInput("There is no plan for the teeth as they now start. Press Plan.")
    if why := reason(scene):
        raise BadInput(why)
    return plan


def _differences(scene: bpy.types.Scene, plan: Plan) -> Iterator[str]:
    """Each step takes for granted that those before it found none."""
    teeth, asked = objects.teeth(scene), planned_from(scene, plan)
    for obj in (*teeth.values(), *objects.crowns(scene).values(), *objects.attachments(scene)):
        if obj.data.is_editmode or obj.mode == "SCULPT":  # its mesh cannot be read meanwhile
            yield f"{obj.name} is being edited. Switch to Object Mode."
    found = edits.survey(scene)
    if gone := plan.meshes.keys() - teeth.keys():
        yield f"The scene no longer has {_listed(gone)}. Undo that, or plan again."
    if new := teeth.keys() - (plan.meshes.keys() & found.teeth.keys()):
        yield f"It lacks {_listed(new)}. Plan again."
    if CaseRecord(scene).mode != "TARGET" and (moved := found.edited):
        yield f"The start of {_listed(moved)} has changed. Plan again."
    if reshaped := [tooth for tooth in teeth if _is_reshaped(tooth, found, plan)]:
        yield f"The mesh or the number of {_listed(reshaped)} has changed. Plan again."
    if moved_ends := [tooth for tooth in teeth.keys() - asked.settings.extract if _ends_elsewhere(tooth, found, asked)]:
        yield f"The target of {_listed(moved_ends)} has changed. Plan again."
    if changed := _changed_settings(settings_of(scene, [it for it in asked.held if moves(teeth[it])]), asked):
        yield f"The settings have changed: {', '.join(changed)}. Plan again."
    yield from _crown_differences(scene, plan, asked)
    for obj in _strays(scene, plan, found):
        if ATTACHMENT in obj:
            yield f"{obj.name} is not as the plan has it. Remove the gums, and add them again."
        elif CROWN in obj:
            yield f"{obj.name} is not as the plan has it. Press Treatment to put it back, and shape it under Crown."
        elif scene.frame_current >= keyframes.frame_of(plan.stages):
            yield f"{obj.name} was moved off its path. Plan again to end it there, or press Treatment to put it back."
        else:
            yield f"{obj.name} was moved off its path. Pin it there, or press Treatment to put it back."


def _listed(teeth: Collection[int]) -> str:
    return fdi.listed(teeth) if len(teeth) <= MOST_LISTED else f"{len(teeth)} teeth"


def _is_reshaped(tooth: int, found: edits.Survey, plan: Plan) -> bool:
    """A hidden tooth's modifiers cannot be run here. `read_planned_case` runs them, and compares."""
    obj = found.teeth[tooth]
    return meshes.is_evaluated(obj) and (
        meshes.hash_of(tooth, meshes.as_seen(obj), found.starts[tooth]) != plan.meshes[tooth]
    )


def _ends_elsewhere(tooth: int, found: edits.Survey, asked: PlannedFrom) -> bool:
    record = ToothRecord(found.teeth[tooth])
    if (record.motion is None) != (tooth not in asked.target):
        return True
    now = found.moves[tooth] @ edits.motion_of(record.holder)
    back = rigid.inverse(asked.target.get(tooth, np.eye(4)))
    return edits.shift_mm(back @ now, rigid.move(record.start, record.anchors)) > SAME_MM


def _changed_settings(now: Settings, asked: PlannedFrom) -> list[str]:
    def comparable(settings: Settings) -> dict[str, object]:
        pins = sorted(settings.pins, key=lambda pin: (pin.tooth, pin.stage))
        return vars(settings) | {
            "pins": pins,
            "lock": set(settings.lock),
            "keep_gaps": set(settings.keep_gaps),
            "unknown": None,
        }

    before = comparable(asked.settings)
    changed = [name for name, value in comparable(now).items() if value != before[name]]
    return [name.removesuffix("_mm").replace("_", " ").replace("ipr", "IPR") for name in changed]


def _crown_differences(scene: bpy.types.Scene, plan: Plan, asked: PlannedFrom) -> Iterator[str]:
    crowns = objects.crowns(scene)
    if strangers := crowns.keys() - {record["tooth"] for record in plan.pontics}:
        yield f"It has no crown for {_listed(strangers)}. Plan again."
    if unseated := [tooth for tooth, obj in crowns.items() if CrownRecord(obj).unseated]:
        yield f"The crown for {_listed(unseated)} was reshaped. Select it and press Seat Again."
    if crowns and fitting_of(scene) != asked.fitting:
        yield "The settings for crowns have changed. Select a crown and press Seat Again."


def _strays(scene: bpy.types.Scene, plan: Plan, found: edits.Survey) -> Iterator[bpy.types.Object]:
    """What plays otherwise than the plan: moved by hand, given other keyframes, or reshaped."""
    case, to_case = CaseRecord(scene), np.linalg.inv(found.placement)
    # Crowns and attachments keep their keyframes in every mode, and so stay behind when the whole case is moved.
    left_behind = (
        case.mode != "PLAN" and case.keyed_at is not None and not np.array_equal(case.keyed_at, found.placement)
    )

    def plays(obj: bpy.types.Object, points: np.ndarray, planned: np.ndarray) -> bool:
        """Whether its own `points` (N, 3) pass through the `planned` ones (stages + 1, N, 3)."""
        if left_behind:
            return True
        matrices = transforms.animated(obj, plan.stages + 1)
        if matrices is None or transforms.is_off_its_keyframes(obj, scene.frame_current_final):
            return False
        return bool(np.abs(rigid.move(to_case @ matrices, points) - planned).max() < KEYED_MM)

    for tooth, obj in found.teeth.items() if case.mode == "PLAN" else ():
        anchors = ToothRecord(obj).anchors
        if not plays(obj, anchors, rigid.move(plan.shown(tooth) @ found.starts[tooth], anchors)):
            yield obj
    for tooth, obj in objects.crowns(scene).items():
        pontic, vertices = _pontics(treatment.stored_text(scene))[tooth], meshes.vertices_of(obj.data)
        some, made = slice(None, None, len(vertices) // 8 + 1), pontic.mesh.vertices
        planned = rigid.move(pontic.shown(plan), made[some] * pontic.scales[:, None])
        if not (_has_shape(obj, vertices, pontic) and plays(obj, vertices[some], planned)):
            yield obj
    for obj in objects.attachments(scene):
        tooth, mesh = AttachmentRecord(obj).tooth, meshes.read(obj.data, np.eye(4))  # in its tooth's frame
        is_whole = mesh.hash == AttachmentRecord(obj).mesh and not obj.modifiers and tooth in plan.poses
        if not (
            is_whole and plays(obj, mesh.vertices, rigid.move(plan.shown(tooth) @ plan.frames[tooth], mesh.vertices))
        ):
            yield obj


def _has_shape(obj: bpy.types.Object, vertices: np.ndarray, pontic: Pontic) -> bool:
    """At any scale, since a crown's mesh is in the scene's units."""
    made = pontic.mesh.vertices
    if obj.modifiers or vertices.shape != made.shape or meshes.triangle_count(obj.data) != len(pontic.mesh.faces):
        return False
    return bool(np.abs(vertices * (made.std() / vertices.std()) - made).max() < SAME_MM)


@lru_cache(maxsize=1)
def _pontics(plan_text: str) -> dict[int, Pontic]:
    return {pontic.tooth: pontic for pontic in pontics_of(treatment.parsed(plan_text))}


@lru_cache(maxsize=1)
def _parsed(text: str) -> PlannedFrom:
    data = json.loads(text)
    target = {int(tooth): np.array(motion) for tooth, motion in data["target"].items()}
    return PlannedFrom(Settings.from_stored(data["settings"]), tuple(data["held"]), target, tuple(data["fitting"]))
