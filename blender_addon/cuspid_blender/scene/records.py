"""What Cuspid keeps in the .blend file: plain custom properties, which hold doubles and survive without the add-on.

docs/formats.md lists them. Case coordinates are the input's, in millimetres: those of `plan.json`.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from cuspid_shared.errors import BadInput
from cuspid_shared.plan.entries import ScanRecord

FORMAT = 1
CASE = "cuspid_case"  # on the scene
NUMBER = "cuspid_fdi"  # on teeth and crowns
TOOTH = "cuspid_tooth"
CROWN = "cuspid_crown"
GUM = "cuspid_gum"  # on a scanned gum: its arch
ADDED = "cuspid_added"  # on the moving gums and the attachments: their role
ATTACHMENT = "cuspid_attachment"

_undoing: list[Callable[[], None]] = []


class Field:
    """An attribute of a `Record`; setting it to None removes it."""

    def __init__(self, default: Any = None, shape: tuple[int, ...] | None = None) -> None:
        self._default, self._shape = default, shape

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, record: "Record", owner: type) -> Any:
        value = record.holder.get(record.KEY, {}).get(self._name)
        if value is None:
            return self._default
        return np.array(value).reshape(self._shape) if self._shape else _plain(value)

    def __set__(self, record: "Record", value: Any) -> None:
        if record.KEY not in record.holder:
            record.holder[record.KEY] = {"format": FORMAT}
        fields = record.holder[record.KEY]
        fields.pop(self._name, None)  # or an array would keep its earlier type
        if value is not None:
            fields[self._name] = np.ravel(value).tolist() if self._shape else value


class Record:
    """A view of one custom property of a scene or an object."""

    KEY: str

    def __init__(self, holder: bpy.types.ID) -> None:
        self.holder = holder


class CaseRecord(Record):
    KEY = CASE
    placement = Field(shape=(4, 4))  # from case coordinates to the world
    mm_per_input_unit = Field(1.0)
    mode = Field("START")  # what the objects show: START, TARGET or PLAN
    automatic_target = Field(False)  # the target is automatic setup's, untouched, and is made again with each plan
    moves = Field({})  # a saved case's moves by number, which are added to its automatic target
    superimposed = Field({})  # by jaw: the motion that the last plan took out of this target, as 16 numbers
    plans = Field(())  # each as plan.json's text; more than one after Alternatives
    chosen = Field(0)
    planned_from = Field()  # JSON: the settings and the target that the scene had when the plans were made
    keyed_at = Field(shape=(4, 4))  # the placement for which the plan's keyframes were written
    scans_hidden = Field(False)  # the scanned gums, for the moving ones' sake
    attachments_shown = Field(())  # the tooth of each attachment that was made an object
    has_own_settings = Field(False)  # the scene's settings came with a saved case, and go with it
    notes = Field(())
    setup_notes = Field(())
    passed_over = Field(())  # the names of objects that were found not to be teeth
    # By jaw: the `surface` as a mesh, the `record` as JSON, the labels of its `teeth`, and the jaw's `axes`.
    scans = Field({})
    segmented = Field(())  # the names of the user's objects that the scans were read from
    shown_jaw = Field()  # the other is hidden, so that this one can be corrected


class ToothRecord(Record):
    KEY = TOOTH
    start = Field(shape=(4, 4))  # from the object's own coordinates to case coordinates
    motion = Field(shape=(4, 4))  # rigid, from start to target; None where no target was given
    corrected = Field(False)  # the target was moved by hand
    pins = Field({})  # by stage, as text: a motion as 16 numbers
    frame = Field(shape=(4, 4))  # the tooth's axes at the start
    framed_as = Field()  # the number that the frame was found for
    resting_basis = Field(shape=(4, 4))  # `matrix_basis` at stage 0, while the tooth has keyframes
    # A few vertices, by which a moved origin or an applied transform is recognized.
    anchor_indices = Field(shape=(-1,))
    anchors = Field(shape=(-1, 3))
    imported = Field(False)
    taken_out = Field(False)  # hidden because the target is shown, and it is to be extracted
    # Of the teeth and the gums that were cut from a scan.
    label = Field()
    to_scan = Field(shape=(4, 4))  # from the mesh's source coordinates; None if the labels do not give this mesh
    triangles = Field()  # as many as were cut


class CrownRecord(Record):
    KEY = CROWN
    shape = Field()  # JSON: the code and size that the crown model made the mesh from
    pose = Field(shape=(4, 4))  # from the tooth's frame to case coordinates, where it stands while there is no plan
    shaped_by_hand = Field(False)
    unseated = Field(False)  # reshaped since it was last fitted between its neighbours
    blend_ends = Field()  # JSON: the two shapes that the Blend slider goes between


class AttachmentRecord(Record):
    KEY = ATTACHMENT
    tooth = Field()
    mesh = Field()  # its hash, as it was made


@lru_cache(maxsize=4)
def parsed_scan(text: str) -> ScanRecord:
    record: ScanRecord = json.loads(text)
    return record


def require_known_format(scene: bpy.types.Scene) -> None:
    if scene.get(CASE, {}).get("format", FORMAT) > FORMAT:
        raise BadInput("This file was saved by a later Cuspid. Update the add-on.")


@contextmanager
def restored_on_failure(scene: bpy.types.Scene) -> Iterator[None]:
    keys = (CASE, NUMBER, TOOTH, CROWN, GUM)
    kept = [(holder, {key: _plain(holder[key]) for key in keys if key in holder}) for holder in (scene, *scene.objects)]
    # Joining the case may lock an object, and a second attempt may be made with another selection.
    outsiders = [obj for obj in scene.objects if ToothRecord(obj).start is None and not _is_locked(obj)]
    _undoing.clear()
    try:
        yield
    except BaseException:
        for undo in reversed(_undoing):
            with suppress(ReferenceError):
                undo()
        for obj in outsiders:
            with suppress(ReferenceError):
                if _is_locked(obj):
                    obj.cuspid.lock = False
        for holder, values in kept:
            with suppress(ReferenceError):  # deleted meanwhile
                for key in keys:
                    holder.pop(key, None)
                    if key in values:
                        holder[key] = values[key]
        raise


def on_failure(undo: Callable[[], None]) -> None:
    """For a job that must change more than records before it knows that it will succeed."""
    _undoing.append(undo)


def _is_locked(obj: bpy.types.Object) -> bool:
    """Merely reading `obj.cuspid` would leave that property on objects that are none of Cuspid's business."""
    return bool(obj.is_property_set("cuspid") and obj.cuspid.lock)


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    return value.to_list() if hasattr(value, "to_list") else value
