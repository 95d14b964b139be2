"""Taking in what the user has done to the teeth since Cuspid last looked."""

from collections.abc import Iterable
from dataclasses import dataclass

import bpy
import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput

from . import meshes, objects, transforms
from .meshes import SAME_MM
from .records import NUMBER, TOOTH, CaseRecord, ToothRecord

Moves = dict[int, np.ndarray]  # by tooth, (4, 4) in case coordinates, from where it should be to where it is
ByNumber = dict[int, dict[str, float]]  # as `Settings.moves`


@dataclass(frozen=True, eq=False)
class Survey:
    """Where the teeth stand, against what is stored of them."""

    teeth: dict[int, bpy.types.Object]
    placement: np.ndarray  # the case's, which follows when the whole case is moved or scaled
    starts: dict[int, np.ndarray]  # the stored ones, which follow a moved origin
    moves: Moves
    points: dict[int, np.ndarray]  # a few of each tooth, where it should be

    @property
    def edited(self) -> Moves:
        return {tooth: move for tooth, move in self.moves.items() if shift_mm(move, self.points[tooth]) > SAME_MM}


def survey(scene: bpy.types.Scene) -> Survey:
    """Changes nothing, so a panel may ask. The scene must have a case."""
    case, teeth = CaseRecord(scene), _teeth_with_start(scene)
    placement, is_target = case.placement, case.mode == "TARGET"
    to_case = np.linalg.inv(placement)
    starts, moves, points = {}, {}, {}
    for tooth, obj in teeth.items():
        require_movable(tooth, obj)
        record, back = ToothRecord(obj), _origin_shift(obj)
        start, resting = record.start, record.resting_basis
        expected = motion_of(obj) @ start if is_target else start
        actual = transforms.world(obj) if resting is None else transforms.holder(obj) @ resting @ back
        starts[tooth], points[tooth] = start @ back, rigid.move(expected, record.anchors)
        moves[tooth] = to_case @ actual @ np.linalg.inv(expected @ back)

    whole, sharers = _commonest(moves, points)
    # A target may well move one jaw as a whole, but not both alike.
    groups = _arches(teeth) if is_target else [set(teeth)]
    moved_whole = all(2 * len(sharers & own) > len(own) for own in groups) and (not is_target or len(groups) > 1)
    if moved_whole and not all(shift_mm(whole, points[tooth]) < SAME_MM / 4 for tooth in sharers):
        placement = placement @ whole
        moves = {tooth: np.linalg.inv(whole) @ move for tooth, move in moves.items()}
    return Survey(teeth, placement, starts, moves, points)


def settle(scene: bpy.types.Scene) -> bool:
    """Store the teeth's present places as their starts or targets, by the mode. True if anything had changed.

    Moving or scaling the whole case is no edit: it changes the case's placement, and the plan stays good.
    """
    bpy.context.view_layer.update()
    case, teeth = CaseRecord(scene), _teeth_with_start(scene)
    if case.placement is None or not teeth:
        return False
    found = survey(scene)
    case.placement, edited = found.placement, found.edited
    for obj in teeth.values():
        _follow_origin(obj)
    if edited and case.mode == "TARGET":
        if not has_target(scene):
            set_target(scene, dict.fromkeys(teeth, np.eye(4)))
        for tooth, move in edited.items():
            correct_target(scene, teeth[tooth], rigid_part(tooth, move, found.points[tooth]) @ motion_of(teeth[tooth]))
    elif edited:
        for own in _arches(teeth):
            jaw, sharers = _commonest({tooth: found.moves[tooth] for tooth in own}, found.points)
            jaw = jaw if len(sharers) > max(len(own) / 2, 1) else np.eye(4)
            for tooth in own & set(edited):
                _move_start(teeth[tooth], edited[tooth], jaw, found.points[tooth])
        case.plans = None
    return bool(edited)


def corrected_teeth(scene: bpy.types.Scene) -> set[int]:
    """Those whose target was moved by hand, whether or not that has been settled."""
    stored = {tooth for tooth, obj in objects.teeth(scene).items() if ToothRecord(obj).corrected}
    return stored | set(survey(scene).edited if CaseRecord(scene).mode == "TARGET" else ())


def has_target(scene: bpy.types.Scene) -> bool:
    return any("motion" in obj.get(TOOTH, ()) for obj in objects.tooth_objects(scene))


def target_of(scene: bpy.types.Scene) -> Moves:
    """Each tooth's stored motion, if it has one."""
    motions = {tooth: ToothRecord(obj).motion for tooth, obj in objects.teeth(scene).items()}
    return {tooth: motion for tooth, motion in motions.items() if motion is not None}


def set_target(
    scene: bpy.types.Scene, motions: Moves, automatic: bool = False, by_number: ByNumber | None = None
) -> None:
    """Teeth that are not in `motions` are left without a target. `by_number` was added to an automatic one."""
    by_number = by_number or {}
    for tooth, obj in objects.teeth(scene).items():
        ToothRecord(obj).motion, ToothRecord(obj).corrected = motions.get(tooth), tooth in by_number
    case = CaseRecord(scene)
    case.automatic_target, case.setup_notes, case.superimposed = automatic, None, None
    case.moves = {str(tooth): amounts for tooth, amounts in by_number.items()} or None


def set_frames(scene: bpy.types.Scene, frames: dict[int, np.ndarray]) -> None:
    for tooth, obj in objects.teeth(scene).items():
        if tooth in frames:
            ToothRecord(obj).frame, ToothRecord(obj).framed_as = frames[tooth], tooth


def frame_of(obj: bpy.types.Object) -> np.ndarray | None:
    """The tooth's axes at the start, in case coordinates, if they are known for its present number."""
    record = ToothRecord(obj)
    return record.frame if record.framed_as == obj[NUMBER] else None


def shown_motion(scene: bpy.types.Scene, obj: bpy.types.Object) -> np.ndarray:
    """From the tooth's start to where it stands now, in case coordinates."""
    return np.linalg.inv(CaseRecord(scene).placement) @ transforms.world(obj) @ np.linalg.inv(ToothRecord(obj).start)


def motion_of(obj: bpy.types.Object) -> np.ndarray:
    motion = ToothRecord(obj).motion
    return np.eye(4) if motion is None else motion


def superimposed_motion(scene: bpy.types.Scene, tooth: int) -> np.ndarray:
    """The part of the tooth's target that is its jaw's, or the coordinates', and which a plan leaves out."""
    return np.reshape(CaseRecord(scene).superimposed.get(fdi.arch_of(tooth), np.eye(4)), (4, 4))


def correct_target(scene: bpy.types.Scene, obj: bpy.types.Object, motion: np.ndarray) -> None:
    record, case = ToothRecord(obj), CaseRecord(scene)
    record.motion, record.corrected = motion, True
    case.automatic_target, case.moves = False, None


def rigid_part(tooth: int, move: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The move without Blender's rounding; refused if it changes the shape of the `points` (N, 3)."""
    if (motion := _as_rigid(move, points)) is None:
        raise BadInput(f"Tooth {tooth} was scaled or mirrored, so it is not the same tooth. Only move and turn it.")
    return motion


def require_movable(tooth: int, obj: bpy.types.Object) -> None:
    """Refuses what would keep keyframes from putting the tooth where the plan has it."""
    ancestor = obj.parent
    while ancestor and not objects.is_tooth(ancestor):
        ancestor = ancestor.parent
    matrix, unparent = transforms.world(obj), "Clear its parent, keeping the transformation"
    if ancestor:
        fault = f"is a child of {ancestor.name}, which is a tooth too. {unparent}"
    elif obj.parent and obj.parent_type != "OBJECT":
        fault = f"is the child of a bone or a vertex. {unparent}"
    elif any(constraint.enabled and constraint.influence for constraint in obj.constraints):
        fault = "has a constraint. Apply it or turn it off"
    elif obj.library:
        fault = "is linked from another file. Make it local"
    elif not np.isfinite(matrix).all() or not np.linalg.det(matrix):
        fault = "has a scale of zero, or a transform that is not a number. Correct it in the Item tab"
    elif transforms.is_sheared(matrix):
        fault = "is sheared by its parent's scale. Apply that scale"
    else:
        return
    raise BadInput(f"Tooth {tooth} ({obj.name}) {fault}.")


def _teeth_with_start(scene: bpy.types.Scene) -> dict[int, bpy.types.Object]:
    return {tooth: obj for tooth, obj in objects.teeth(scene).items() if "start" in obj.get(TOOTH, ())}


def _arches(teeth: Iterable[int]) -> list[set[int]]:
    return [own for arch in fdi.ARCHES if (own := set(fdi.along_arch(teeth, arch)))]


def shift_mm(move: np.ndarray, points: np.ndarray) -> float:
    return float(np.abs(rigid.move(move, points) - points).max())


def _as_rigid(move: np.ndarray, points: np.ndarray) -> np.ndarray | None:
    motion = rigid.fit(points, rigid.move(move, points))
    return motion if shift_mm(rigid.inverse(motion) @ move, points) < 5 * SAME_MM else None


def _commonest(moves: Moves, points: dict[int, np.ndarray]) -> tuple[np.ndarray, set[int]]:
    """The move that most teeth share and that keeps shapes, and those teeth."""
    stack, corners = np.array(list(moves.values())), np.array([points[tooth] for tooth in moves])
    best: tuple[np.ndarray, set[int]] = np.eye(4), set()
    for tooth, move in moves.items():
        if tooth not in best[1] and transforms.keeps_shape(move) and np.linalg.det(move) > 0:
            apart_mm = np.abs(rigid.move(np.linalg.inv(move) @ stack, corners) - corners).max((1, 2))
            sharers = {other for other, apart in zip(moves, apart_mm, strict=True) if apart < SAME_MM}
            best = max(best, (move, sharers), key=lambda found: len(found[1]))
    return best


def _move_start(obj: bpy.types.Object, move: np.ndarray, jaw: np.ndarray, points: np.ndarray) -> None:
    """The target and the pins stay where they were, unless the whole `jaw` was moved and takes them along."""
    record = ToothRecord(obj)
    record.start = move @ record.start
    jaw_motion, own = _as_rigid(jaw, points), _as_rigid(move, points)
    if jaw_motion is None or own is None:
        record.frame = None
        return
    record.frame = None if record.frame is None else own @ record.frame
    record.motion = None if record.motion is None else jaw_motion @ record.motion @ rigid.inverse(own)
    record.pins = {
        stage: (jaw_motion @ np.reshape(pose, (4, 4)) @ rigid.inverse(own)).ravel().tolist()
        for stage, pose in record.pins.items()
    }


def _origin_shift(obj: bpy.types.Object) -> np.ndarray:
    """From the object's own coordinates to those that its start was stored for.

    Set Origin and Apply Transform move the vertices one way and the object the other; the tooth has not moved.
    """
    record, now = ToothRecord(obj), _anchors_now(obj)
    if now is None or np.array_equal(now, before := record.anchors) or not np.isfinite(now).all():
        return np.eye(4)
    linear = np.linalg.lstsq(now - now.mean(0), before - before.mean(0), rcond=None)[0].T
    back = rigid.compose(linear, before.mean(0) - linear @ now.mean(0))
    misfit_mm = np.abs(rigid.move(record.start @ back, now) - rigid.move(record.start, before)).max()
    return back if misfit_mm < SAME_MM and np.linalg.matrix_rank(linear) == 3 else np.eye(4)


def _anchors_now(obj: bpy.types.Object) -> np.ndarray | None:
    indices, vertices = ToothRecord(obj).anchor_indices, obj.data.vertices
    return np.array([vertices[index].co[:] for index in indices.tolist()]) if indices.max() < len(vertices) else None


def _follow_origin(obj: bpy.types.Object) -> None:
    record, now = ToothRecord(obj), _anchors_now(obj)
    if now is not None and np.array_equal(now, record.anchors):
        return
    if len(obj.data.vertices) and np.isfinite(meshes.vertices_of(obj.data)).all():
        back = _origin_shift(obj)
        record.resting_basis = None if record.resting_basis is None else record.resting_basis @ back
        objects.record_start(obj, record.start @ back)
