"""One jaw as the scanner saw it, with a label for each triangle."""

import base64
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cuspid.files.size_checks import require_scan_triangles
from cuspid.geometry.parts import part
from cuspid.geometry.surface import weld
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan.entries import ScanRecord

from .meshes.bodies import without_specks
from .meshes.regions import smooth_region

GUM = 0
LABELS = 100  # more than any FDI number
NEITHER = -1  # debris, the other jaw, and whatever was left out


@dataclass(frozen=True, eq=False)
class Scan:
    """`labels` (F,) hold an FDI number, GUM or NEITHER for each triangle of `mesh`, which is in millimetres."""

    mesh: Mesh
    labels: np.ndarray
    unsure: tuple[int, ...] = ()  # the teeth that a person should look at; a missed one has no triangles
    reasons: Mapping[int, str] = field(default_factory=dict)  # for those, keys of `doubts.REASONS`
    smooth: bool = False  # margins run across the triangles, which are welded
    corrected: np.ndarray | None = None  # (F,) the triangles whose labels a person has settled

    def __post_init__(self) -> None:
        require_scan_triangles(len(self.mesh.faces), "The scan")
        labels = np.asarray(self.labels)
        if labels.shape != (len(self.mesh.faces),) or labels.dtype.kind not in "iu":
            raise BadInput(
                f"The scan has {len(self.mesh.faces):,} triangles. Give a whole number as the label of each."
            )
        if not np.isin(labels, (NEITHER, GUM, *fdi.PERMANENT, *fdi.MILK)).all():
            raise BadInput("A label of the scan is no tooth's. Give FDI numbers, and 0 for gum.")
        labels = labels.astype(np.int16)
        labels.flags.writeable = False  # the teeth were cut by them
        unsure = tuple(map(int, self.unsure))
        reasons = {tooth: self.reasons[tooth] for tooth in unsure if self.reasons.get(tooth)}
        vars(self).update(labels=labels, unsure=unsure, reasons=reasons)

    @cached_property
    def teeth(self) -> list[int]:
        return (np.flatnonzero(np.bincount(self.labels.clip(min=GUM))[1:]) + 1).tolist()

    @cached_property
    def settled(self) -> set[int]:
        """The teeth whose labels a person gave or confirmed, which in a labelled file is all."""
        if not self.smooth:
            return set(self.teeth)
        return (
            set() if self.corrected is None else set(np.unique(self.labels[self.corrected]).tolist()) & set(self.teeth)
        )

    def record(self) -> ScanRecord:
        """All but the surface, as plain data."""
        return ScanRecord(
            mesh=self.mesh.hash,
            labels=packed(self.labels),
            smooth=self.smooth,
            unsure=list(self.unsure),
            reasons={str(tooth): reason for tooth, reason in self.reasons.items()},
            corrected=None if self.corrected is None else packed(self.corrected),
        )

    @classmethod
    def from_record(cls, mesh: Mesh, record: ScanRecord) -> "Scan":
        count, smooth = len(mesh.faces), record["smooth"]
        corrected = None if record["corrected"] is None else unpacked(record["corrected"], count) > 0
        reasons = {tooth: record["reasons"].get(str(tooth), "") for tooth in record["unsure"]}
        labels = unpacked(record["labels"], count)
        return cls(as_segmented(mesh) if smooth else mesh, labels, tuple(record["unsure"]), reasons, smooth, corrected)

    def cut(self, label: int) -> Mesh | None:
        """The scan's own surface that has this label, if any has."""
        if not (chosen := self.labels == label).any():
            return None
        if not self.smooth:
            return part(self.mesh.vertices, self.mesh.faces[chosen])
        row = fdi.along_arch(self.teeth, fdi.arch_of(self.teeth[0])) if label == GUM and self.teeth else []
        return smooth_region(self.mesh, chosen, [np.isin(self.labels, row[first::3]) for first in range(3) if row])

    def part(self, label: int) -> Mesh | None:
        """The gum, or a tooth without specks. One on two large bodies may be half corrected, so it is refused later."""
        mesh = self.cut(label)
        try:
            return without_specks(mesh, "") if mesh and label != GUM else mesh
        except BadInput:
            return mesh

    def relabelled(self, faces: np.ndarray | Sequence[int], label: int) -> "Scan":
        """With `label` on these triangles, which are given by their indices or as a mask."""
        labels = self.labels.astype(int)
        try:
            labels[np.asarray(faces)] = label
        except IndexError as error:
            raise BadInput(f"The scan has {len(labels):,} triangles. Give indices or a mask of those.") from error
        return self.corrected_to(labels)

    def corrected_to(self, labels: np.ndarray) -> "Scan":
        """With a person's labels (F,). Each tooth that they change is settled as a whole."""
        scan = replace(self, labels=labels)
        return scan.confirmed(scan.differs_in(self) - {GUM, NEITHER}, also=scan.labels != self.labels)

    def confirmed(self, teeth: Collection[int], also: np.ndarray | bool = False) -> "Scan":
        """With these teeth settled as they are, and `also` those triangles (F,): segmenting again leaves them alone."""
        corrected = np.isin(self.labels, list(teeth)) | also | (self.corrected is not None and self.corrected)
        return replace(self, unsure=tuple(tooth for tooth in self.unsure if tooth not in teeth), corrected=corrected)

    def shared_with(self, earlier: "Scan") -> np.ndarray:
        """How many triangles (LABELS, LABELS) have each earlier label and each present one. NEITHER counts as gum."""
        pairs = LABELS * earlier.labels.clip(min=GUM) + self.labels.clip(min=GUM)
        return np.bincount(pairs, minlength=LABELS * LABELS).reshape(LABELS, LABELS)

    def same_teeth(self, earlier: "Scan") -> dict[int, int]:
        """The present number of each earlier tooth that still has just the same triangles."""
        shared = self.shared_with(earlier)
        is_same = (shared > 0) & (shared == shared.sum(0)) & (shared == shared.sum(1, keepdims=True))
        return {old: new for old, new in np.argwhere(is_same).tolist() if old and new}

    def differs_in(self, other: "Scan") -> set[int]:
        """The labels whose triangles are not the same in another labelling of this surface."""
        changed = self.labels != other.labels
        return set(np.union1d(self.labels[changed], other.labels[changed]).tolist())


def as_segmented(mesh: Mesh) -> Mesh:
    """Welded, and rounded as Blender and STL files round, so that the teeth have the same bits by every route."""
    return weld(Mesh(mesh.vertices.astype(np.float32), mesh.faces))


def packed(labels: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(labels.astype(np.int8).tobytes(), 4)).decode()


def unpacked(text: str, count: int) -> np.ndarray:
    try:
        return np.frombuffer(zlib.decompressobj().decompress(base64.b64decode(text), count + 1), np.int8).reshape(count)
    except (ValueError, zlib.error) as error:
        raise BadInput("The stored labels of a scan are damaged. Segment the scan again.") from error
