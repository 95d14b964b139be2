"""A person's corrections of a scan's labels, made by pointing at its surface. Each gives a new scan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from cuspid.segmentation import editing
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput

from ..meshes.plausibility import teeth_in
from ..scan import GUM, Scan
from .doubts import misshapen, sprawls
from .draft import Draft, Eye
from .jaw import labelled
from .naming import SURE

# What it is worth to keep a tooth's number while others change: one that Cuspid gave, and one that a person did.
GUESSED, SETTLED = 1.0, 6.0
BESIDE_MM = 1.5
NEW = 99  # the label of a tooth that has no number yet
STROKE_STEP_MM, SMALLEST_TOOTH_MM2, ON_THE_SURFACE_MM = 0.1, 10.0, 2.0


@dataclass(frozen=True)
class Corrector:
    """Points are in the scan's millimetres. Where the count of teeth changes, the numbers of the others follow."""

    scan: Scan
    eye: Eye = Eye()  # noqa: RUF009 (it is frozen)

    def added(self, point: np.ndarray) -> Scan:
        """With the tooth that stands at a point of the gum."""
        if (tooth := self.label_at(point)) > GUM:
            raise BadInput(f"That is tooth {tooth} already. Point at a tooth that has been taken for gum.")
        draft, is_free = self._draft, self.scan.labels <= GUM
        chosen = editing.tooth_at(draft.found, np.asarray(point), ~draft.patches_of(is_free))
        if draft.found.patches.areas @ chosen < SMALLEST_TOOTH_MM2:
            raise BadInput("There is no room for a tooth there. Point at the middle of its biting surface.")
        return self._numbered(np.where(chosen[draft.found.patches.of_faces] & is_free, NEW, self.scan.labels))

    def removed(self, tooth: int) -> Scan:
        """With a tooth turned to gum."""
        if self.scan.teeth == [tooth]:
            raise BadInput(f"Tooth {tooth} is the last of its jaw. Keep at least one.")
        return self.scan.relabelled(self._faces(tooth), GUM)

    def merged(self, tooth: int, other: int) -> Scan:
        one, two = self._faces(tooth), self._faces(other)
        draft = self._draft
        if tooth == other or not (draft.found.patches.grown(draft.patches_of(one), 3) & draft.patches_of(two)).any():
            raise BadInput(f"Teeth {tooth} and {other} do not touch. Choose two parts of one tooth.")
        return self._numbered(np.where(one | two, NEW, self.scan.labels))

    def split(self, point: np.ndarray) -> Scan:
        """With the tooth at a point parted in two, along the crease that is nearest."""
        draft = self._draft
        # Where two teeth meet there is often a little gum, and a click there means them.
        centres = draft.found.patches.centres[draft.patches_of(self.scan.labels > GUM)]
        apart_mm = np.linalg.norm(centres - point, axis=1)
        faces = self._faces(self.label_at(centres[apart_mm.argmin()] if apart_mm.min() < BESIDE_MM else point))
        chosen = draft.patches_of(faces)
        half = editing.half_of(draft.found, chosen, np.asarray(point))
        if min(draft.found.patches.areas @ half, draft.found.patches.areas @ (chosen & ~half)) < SMALLEST_TOOTH_MM2:
            raise BadInput("That would leave only a sliver. Point at where the two teeth meet.")
        return self._numbered(np.where(faces, NEW - half[draft.found.patches.of_faces], self.scan.labels))

    def renumbered(self, tooth: int, number: int) -> Scan:
        """With another number for a tooth, and for as many of the others as that calls for."""
        self._faces(tooth)
        if fdi.arch_of(fdi.checked(number)) != fdi.arch_of(tooth):
            raise BadInput(f"Tooth {number} is of the other jaw. If this whole scan is, import it as that jaw.")
        return self._numbered(self.scan.labels, {tooth: number}).confirmed([number])

    def brushed(self, tooth: int, stroke: np.ndarray, radius_mm: float, *, erase: bool = False) -> Scan:
        """With what lies within a radius of a line of points (N, 3) added to a tooth, or taken from it."""
        own, (vertices, faces) = self._faces(tooth), (self.scan.mesh.vertices, self.scan.mesh.faces)
        line = _dense(stroke)
        near = np.flatnonzero(
            (np.abs(vertices - line.mean(0)) < np.ptp(line, axis=0) + radius_mm + 3).all(1)[faces[:, 0]]
        )
        touched = near[KDTree(line).query(vertices[faces[near]].mean(1))[0] < radius_mm]
        if erase and own[touched].sum() == own.sum():
            return self.removed(tooth)
        changed, label = (touched[own[touched]], GUM) if erase else (touched, tooth)
        return self._with_margins(self.scan.relabelled(changed, label))

    def redrawn(self, tooth: int, stroke: np.ndarray) -> Scan:
        """With the stretch of a tooth's margin that is nearest to a line of points (N, 3) moved there."""
        draft, own = self._draft, self._faces(tooth)
        patches, before = draft.found.patches, draft.patches_of(own)
        after = editing.redrawn(patches, before, _dense(stroke))
        if not 0.5 < patches.areas @ after / (patches.areas @ before) < 2:
            raise BadInput(f"That line lies far from the margin of tooth {tooth}. Begin and end it at the margin.")
        gained, lost = (it[patches.of_faces] for it in (after & ~before, before & ~after))
        labels = np.where(gained, tooth, np.where(lost & own, GUM, self.scan.labels))
        return self._with_margins(self.scan.corrected_to(labels))

    def confirmed(self, teeth: list[int]) -> Scan:
        return self.scan.confirmed(teeth)

    def segmented_again(self) -> Scan:
        """With new labels wherever no person has settled them."""
        return labelled(self._draft, fdi.arch_of(self.scan.teeth[0]), earlier=self.scan)

    def prepare(self) -> None:
        """Does ahead of time what the first correction would have to."""
        self._numbered(self.scan.labels)
        teeth_in(self._draft.found.surface_of(self._draft.patches_of(self._faces(self.scan.teeth[-1]))))  # compiles

    def label_at(self, point: np.ndarray) -> int:
        patches = self._draft.found.patches
        apart_mm = np.linalg.norm(patches.centres - point, axis=1)
        if not apart_mm.min() < ON_THE_SURFACE_MM:
            raise BadInput("That point is not on the scan. Point at its surface.")
        return int(self.scan.labels[np.argmax(patches.of_faces == apart_mm.argmin())])

    @property
    def _draft(self) -> Draft:
        return self.eye.draft(self.scan.mesh)

    def _faces(self, tooth: int) -> np.ndarray:
        if tooth not in self.scan.teeth:
            raise BadInput(
                f"The scan has no tooth {tooth}. Choose one that it has."
                if tooth > GUM
                else "That is gum. Point at a tooth."
            )
        return self.scan.labels == tooth

    def _numbered(self, labels: np.ndarray, told: Mapping[int, int] | None = None) -> Scan:
        """`labels` has the present numbers, and others for the new teeth."""
        draft, scan = self._draft, self.scan
        present = (np.flatnonzero(np.bincount(labels.clip(min=GUM))[1:]) + 1).tolist()
        liked = {tooth: (tooth, SETTLED if tooth in scan.settled else GUESSED) for tooth in present}
        liked |= {tooth: (number, SURE) for tooth, number in (told or {}).items()}
        pieces = [draft.piece_of(labels == tooth) for tooth in present]
        named = draft.namer.named(pieces, fdi.arch_of(scan.teeth[0]), dict(enumerate(liked.values())))
        numbers = {tooth: named.numbers.get(index) for index, tooth in enumerate(present)}
        if None in numbers.values() or any(numbers[tooth] != number for tooth, number in (told or {}).items()):
            raise BadInput("There are not enough numbers for the teeth on that side. Remove or renumber one first.")
        table = np.arange(-1, NEW + 1)
        table[np.add(present, 1)] = list(numbers.values())
        new = [number for tooth, number in numbers.items() if number and tooth not in scan.teeth]
        # A doubt goes with its tooth, and one about a missed tooth ends when that number is given.
        gone = [
            tooth
            for tooth in scan.unsure
            if tooth not in numbers and (tooth in scan.teeth or tooth in numbers.values())
        ]
        moved = {numbers.get(tooth) or tooth: tooth for tooth in scan.unsure if tooth not in gone}
        reasons = {number: scan.reasons[tooth] for number, tooth in moved.items() if tooth in scan.reasons}
        scan = replace(scan, labels=table[labels + 1], unsure=tuple(sorted(moved)), reasons=reasons).confirmed(new)
        changed = [index for index, tooth in enumerate(present) if numbers[tooth] != tooth]
        return _doubted(scan, misshapen(draft.found, pieces, named, changed))

    def _with_margins(self, scan: Scan) -> Scan:
        """A new margin answers a doubt about the margin, and no other. It may also raise one."""
        draft, changed = self._draft, scan.differs_in(self.scan) & set(scan.teeth)
        earlier = {tooth: self.scan.reasons.get(tooth, "") for tooth in changed.intersection(self.scan.unsure)}
        sprawling = [tooth for tooth in changed if sprawls(draft.piece_of(scan.labels == tooth), tooth)]
        # A tooth that was always so long has a bare root.
        sprawling = [it for it in sprawling if it in earlier or not sprawls(draft.piece_of(self.scan.labels == it), it)]
        kept = {tooth: reason for tooth, reason in earlier.items() if reason not in ("margin", "")}
        return _doubted(scan, dict.fromkeys(sprawling, "margin") | kept)


def _doubted(scan: Scan, reasons: Mapping[int, str]) -> Scan:
    return replace(scan, unsure=tuple(sorted({*scan.unsure, *reasons})), reasons={**scan.reasons, **reasons})


def _dense(stroke: np.ndarray) -> np.ndarray:
    points = np.reshape(stroke, (-1, 3))
    along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    steps = np.linspace(0, along[-1], min(int(along[-1] / STROKE_STEP_MM), 5000) + 1)
    return np.column_stack([np.interp(steps, along, axis) for axis in points.T])
