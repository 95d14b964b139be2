"""Between the world and a scan's own coordinates. Each part has its own way, since the user may have moved it."""

from collections.abc import Callable
from typing import NamedTuple

import bpy
import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput

from ..scene import meshes, transforms
from ..scene.meshes import SAME_MM, SOURCE
from ..scene.records import CaseRecord, ToothRecord
from .stored import GUM, StoredScan

FITTED_VERTICES = 200
REACH_MM = 3.0
LATER_MM = 0.05  # what each later point of a stroke counts for less


def to_scan(obj: bpy.types.Object) -> np.ndarray | None:
    """From the object's own coordinates to the scan's, wherever its origin is. None if its mesh was changed."""
    record, data = ToothRecord(obj), obj.data
    if record.to_scan is None or SOURCE not in data.attributes or len(data.polygons) != record.triangles:
        return None
    now, source = meshes.vertices_of(data), meshes.vertices_of(data, SOURCE)
    if not np.isfinite(now).all():
        return None
    some = slice(None, None, len(now) // FITTED_VERTICES + 1)
    fitted = np.linalg.lstsq(np.insert(now[some].astype(float), 3, 1, 1), source[some].astype(float), rcond=None)[0]
    matrix = rigid.compose(fitted[:3].T, fitted[3])
    return record.to_scan @ matrix if np.abs(rigid.move(matrix, now) - source).max() < SAME_MM else None


def to_world(obj: bpy.types.Object) -> np.ndarray | None:
    """From the scan's coordinates to where this part of it stands now."""
    return None if (own := to_scan(obj)) is None else transforms.world(obj) @ np.linalg.inv(own)


def jaw_to_world(scene: bpy.types.Scene, scan: StoredScan) -> np.ndarray:
    """Likewise, for most of its teeth."""
    found = np.array([it for obj in scan.teeth.values() if (it := to_world(obj)) is not None])
    if not len(found):
        return CaseRecord(scene).placement
    return found[np.abs(found[:, None] - found).sum((1, 2, 3)).argmin()]


class Pointed(NamedTuple):
    scan: StoredScan
    points: np.ndarray  # (N, 3) in the scan's coordinates
    apart_mm: dict[int, np.ndarray]  # (N,) by label, for the parts that are within reach

    def nearest_tooth(self) -> int:
        """To the points as a whole."""
        return self._best(lambda apart_mm: apart_mm.clip(max=REACH_MM).mean())

    def first_tooth(self) -> int:
        """The one that the points begin on, or else come to first."""
        return self._best(lambda apart_mm: (apart_mm + LATER_MM * np.arange(len(apart_mm))).min())

    def _best(self, cost: Callable[[np.ndarray], float]) -> int:
        if not (teeth := self.apart_mm.keys() - {GUM}):
            raise BadInput("There is no tooth there. Begin on a tooth.")
        return self.scan.number_of(min(teeth, key=lambda label: cost(self.apart_mm[label])))

    def tooth_under(self) -> int:
        if (label := min(self.apart_mm, key=lambda label: self.apart_mm[label][0])) == GUM:
            raise BadInput("That is gum. Point at a tooth.")
        return self.scan.number_of(label)


def pointed(scene: bpy.types.Scene, scans: list[StoredScan], points: np.ndarray) -> Pointed:
    """Points (N, 3) of the world, on the scan that they lie nearest to. Those that are off it are left out."""
    if not len(points) or not np.isfinite(points).all():
        raise BadInput("No point was given. Give one on the scan, in the world's coordinates.")
    unit = transforms.scale_of(CaseRecord(scene).placement)
    near = {
        scan: {label: it for label, obj in scan.parts.items() if (it := _apart_mm(obj, points, unit)).min() < REACH_MM}
        for scan in scans
    }
    least = {scan: np.min(list(own.values()), axis=0) for scan, own in near.items() if own}
    if not least:
        raise BadInput("That is not on a scan. Point at its surface.")
    scan = min(least, key=lambda scan: least[scan].clip(max=REACH_MM).mean())
    labels, is_on = np.array(list(near[scan]))[np.argmin(list(near[scan].values()), axis=0)], least[scan] < REACH_MM
    found = np.empty_like(points)
    for label in set(labels.tolist()):
        matrix = own if (own := to_world(scan.parts[label])) is not None else jaw_to_world(scene, scan)
        found[labels == label] = rigid.move(np.linalg.inv(matrix), points[labels == label])
    return Pointed(scan, found[is_on], {label: it[is_on] for label, it in near[scan].items()})


def _apart_mm(obj: bpy.types.Object, points: np.ndarray, unit: float) -> np.ndarray:
    """From each point to the object's nearest vertex; infinite out of reach."""
    matrix = transforms.world(obj)
    mm = transforms.scale_of(matrix) / unit
    local, vertices = rigid.move(np.linalg.inv(matrix), points), meshes.vertices_of(obj.data)
    for axis, (low, high) in enumerate(zip(local.min(0) - REACH_MM / mm, local.max(0) + REACH_MM / mm, strict=True)):
        vertices = vertices[(low < vertices[:, axis]) & (vertices[:, axis] < high)]
    vertices = vertices.astype(float)
    lengths = np.square(vertices).sum(1)
    squares = [(lengths - vertices @ (2 * point)).min(initial=np.inf) + point @ point for point in local]
    return mm * np.sqrt(np.abs(squares))


def centre_of(scan: StoredScan, label: int) -> np.ndarray:
    """In the world. A tooth without an object is put in line with the two that are nearest along the arch."""
    if obj := scan.teeth.get(label):
        return rigid.move(transforms.world(obj), meshes.vertices_of(obj.data)[::10]).mean(0)
    steps = {other: fdi.slot(other) - fdi.slot(label) for other in scan.teeth}
    one, *others = sorted(steps, key=lambda other: abs(steps[other]))
    other = next((it for it in others if steps[it] * steps[one] < 0), others[0] if others else one)
    share = steps[one] / (steps[one] - steps[other]) if steps[one] != steps[other] else 0
    return (1 - share) * centre_of(scan, one) + share * centre_of(scan, other)
