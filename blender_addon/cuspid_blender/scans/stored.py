"""A jaw's scan as the scene keeps it, and the objects that stand for its parts."""

import json
from dataclasses import dataclass

import bpy

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, fault
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan.entries import ScanRecord

from ..scene import meshes, objects, records
from ..scene.records import NUMBER, CaseRecord, ToothRecord

GUM = 0

_surfaces: dict[Arch, Mesh] = {}  # as last read, with their hashes


@dataclass(frozen=True, eq=False)
class StoredScan:
    arch: Arch
    data: bpy.types.Mesh | None  # the whole surface, which no object shows
    record: ScanRecord
    labels: list[int]  # of its teeth
    teeth: dict[int, bpy.types.Object]  # by label, which is the object's number unless the user has changed that
    gum: bpy.types.Object | None

    @property
    def parts(self) -> dict[int, bpy.types.Object]:
        return self.teeth | ({GUM: self.gum} if self.gum else {})

    @property
    def deleted(self) -> list[int]:
        return [label for label in self.labels if label not in self.teeth]

    @property
    def doubts(self) -> dict[int, str]:
        """A key of `doubts.REASONS` by label."""
        return {label: self.record["reasons"].get(str(label), "") for label in self.record["unsure"]}

    def number_of(self, label: int) -> int:
        return int(self.teeth[label][NUMBER]) if label in self.teeth else label

    def new_numbers(self) -> dict[int, int]:
        """By label, those that the user has typed since."""
        numbers = {label: number for label, obj in self.teeth.items() if (number := objects.number_of(obj)) != label}
        if foreign := [number for number in numbers.values() if fdi.arch_of(number) != self.arch]:
            raise BadInput(
                f"The {self.arch} scan cannot hold {fdi.listed(foreign)}. Give numbers of that jaw in the Tooth panel, "
                "or import the scan again with the option Jaw."
            )
        if taken := set(self.deleted) & set(numbers.values()):
            raise BadInput(
                f"The deleted {fdi.listed(taken)} still stands in the scan, and another has that number now. "
                "Give that one its earlier number, and then use Remove and Renumber in the Scan panel."
            )
        return numbers

    def surface(self) -> Mesh:
        if (known := _surfaces.get(self.arch)) and known.hash == self.record["mesh"]:
            return known
        mesh = self.data and Mesh(meshes.vertices_of(self.data), meshes.faces_of(self.data))
        if not mesh or mesh.hash != self.record["mesh"]:
            raise BadInput(f"The mesh of the {self.arch} scan was changed or deleted. Undo that, or import it again.")
        _surfaces[self.arch] = mesh
        return mesh


def scans_of(scene: bpy.types.Scene) -> dict[Arch, StoredScan]:
    """Those that still have a tooth in the scene: whoever deletes all of a jaw's has left that jaw out."""
    found, entries = {}, CaseRecord(scene).scans
    teeth = objects.tooth_objects(scene) if entries else []
    for arch in (arch for arch in fdi.ARCHES if arch in entries):
        entry, own = entries[arch], {}
        # Of a tooth and its copy, the one that kept the number. An object of the user's may take a tooth's place.
        for obj in sorted(teeth, key=lambda obj: ToothRecord(obj).label == obj[NUMBER]):
            if (label := ToothRecord(obj).label) in entry["teeth"]:
                own[label] = obj
        if own:
            own = {
                obj[NUMBER]: obj for obj in teeth if obj[NUMBER] in entry["teeth"] and not ToothRecord(obj).label
            } | own
            record, gum = records.parsed_scan(entry["record"]), objects.scanned_gums(scene).get(arch)
            found[arch] = StoredScan(arch, entry.get("surface"), record, entry["teeth"], own, gum)
    return found


def store(scene: bpy.types.Scene, arch: Arch, record: ScanRecord, teeth: list[int], **others: object) -> None:
    entries = CaseRecord(scene).scans
    entry = entries.get(arch, {}) | {"record": json.dumps(record), "teeth": teeth} | others
    CaseRecord(scene).scans = entries | {arch: entry}


def forget(scene: bpy.types.Scene, arch: Arch) -> None:
    entries = dict(CaseRecord(scene).scans)
    surface = entries.pop(arch, {}).get("surface")
    CaseRecord(scene).scans = entries or None
    if surface and not surface.users:
        bpy.data.meshes.remove(surface)


def require_whole(scene: bpy.types.Scene) -> None:
    if deleted := [label for scan in scans_of(scene).values() for label in scan.deleted]:
        raise BadInput(
            f"The scan has {fdi.listed(deleted)}, which was deleted and would be missing from the models. Press "
            "Restore Deleted in the Scan panel. Then tick Extract under Tooth, or press Remove if it is only gum.",
            faults=[fault("deleted", deleted, "it stands in the scan, and has no object")],
        )
