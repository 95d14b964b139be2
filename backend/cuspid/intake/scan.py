"""One jaw as the scanner saw it, with a label for each triangle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuspid.files.size_checks import require_scan_triangles
from cuspid.geometry.parts import part
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh

GUM = 0
NEITHER = -1  # debris, the other jaw, and whatever was left out


@dataclass(frozen=True, eq=False)
class Scan:
    """`labels` (F,) hold an FDI number, GUM or NEITHER for each triangle of `mesh`, which is in millimetres."""

    mesh: Mesh
    labels: np.ndarray
    unsure: tuple[int, ...] = ()  # the teeth that a person should look at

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
        vars(self).update(labels=labels, unsure=tuple(map(int, self.unsure)))

    @cached_property
    def teeth(self) -> list[int]:
        return (np.flatnonzero(np.bincount(self.labels.clip(min=GUM))[1:]) + 1).tolist()

    def cut(self, label: int) -> Mesh | None:
        """The scan's own triangles that have this label, if any has."""
        faces = self.mesh.faces[self.labels == label]
        return part(self.mesh.vertices, faces) if len(faces) else None

    def relabelled(self, faces: np.ndarray | Sequence[int], label: int) -> "Scan":
        """With `label` on these triangles, which are given by their indices or as a mask."""
        labels = self.labels.astype(int)
        try:
            labels[np.asarray(faces)] = label
        except IndexError as error:
            raise BadInput(f"The scan has {len(labels):,} triangles. Give indices or a mask of those.") from error
        return Scan(self.mesh, labels, tuple(tooth for tooth in self.unsure if tooth in labels))

    def differs_in(self, other: "Scan") -> set[int]:
        """The labels whose triangles are not the same in another labelling of this surface."""
        changed = self.labels != other.labels
        return set(np.union1d(self.labels[changed], other.labels[changed]).tolist())
