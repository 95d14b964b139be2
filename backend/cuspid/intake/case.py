"""A patient's teeth as they stand, where they should go, and how."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh, require_within_limits
from cuspid_shared.plan.entries import ScanRecord
from cuspid_shared.records import Record
from cuspid_shared.settings import Settings

from .case_file import CaseFile, Index, MeshEntry, damage_in
from .scan import GUM, NEITHER, Scan


@dataclass(frozen=True, eq=False)
class Case:
    """Numbered meshes in the input's coordinates, scaled to millimetres. Corrections give a new case."""

    teeth: dict[int, Mesh]
    target: dict[int, np.ndarray] | None = None  # each tooth's rigid motion (4, 4); None asks for automatic setup
    gums: dict[Arch, Mesh] = field(default_factory=dict)
    mm_per_input_unit: float = 1.0
    notes: tuple[str, ...] = ()  # what was recognized or repaired on the way in; never a file's name
    scans: dict[Arch, Scan] = field(default_factory=dict)  # that the teeth and the gums were cut from, if they were
    settings: Settings = field(default_factory=Settings)
    unchecked: bool = False  # labels or numbers were changed since they were last held against the geometry
    unknown: Record = field(default_factory=dict, repr=False)  # what else its file held, to be written back

    @classmethod
    def from_scans(cls, *scans: Scan) -> "Case":
        """From one labelled scan for each jaw, or for one."""
        case = cls({})
        for scan in scans:
            if not scan.teeth or (arch := fdi.arch_of(scan.teeth[0])) in case.scans:
                raise BadInput("A scan has no teeth, or two are of the same jaw. Give one labelled scan a jaw.")
            case = case.with_scan(arch, scan)
        return case

    @property
    def unsure(self) -> list[int]:
        return sorted(tooth for scan in self.scans.values() for tooth in scan.unsure)

    @property
    def scan_records(self) -> dict[str, ScanRecord]:
        return {arch: scan.record() for arch, scan in self.scans.items()}

    def confirmed(self, teeth: Collection[int]) -> "Case":
        """With these teeth no longer unsure: a person has looked, and they are right as they are."""
        if unknown := set(teeth) - {*self.teeth, *self.unsure}:
            raise BadInput(f"The case neither has nor doubts {fdi.listed(unknown)}. Confirm only its own teeth.")
        return (
            replace(self, scans={arch: scan.confirmed(teeth) for arch, scan in self.scans.items()}) if teeth else self
        )

    def with_scan(self, arch: Arch, scan: Scan) -> "Case":
        """With this jaw's scan in place of its earlier one. Only the teeth whose triangles differ are cut again."""
        earlier = self.scans.get(arch)
        own = set(earlier.teeth) if earlier else set()
        if foreign := [it for it in scan.teeth if fdi.arch_of(it) != arch or it in self.teeth.keys() - own]:
            raise BadInput(f"The {arch} scan cannot hold {fdi.listed(foreign)}: that is elsewhere. Check the label.")
        is_same = earlier is not None and earlier.mesh is scan.mesh
        changed = scan.differs_in(earlier) if earlier and is_same else {GUM, *own, *scan.teeth}
        labels = sorted(changed - {NEITHER})
        parts = dict(zip(labels, on_all_cores(scan.part, labels), strict=True))
        gums = self.gums | ({arch: parts.pop(GUM)} if GUM in parts else {})
        teeth = {tooth: mesh for tooth, mesh in sorted((self.teeth | parts).items()) if mesh}
        # Another surface may lie anywhere, so the motions that were made for the earlier one mean nothing on it.
        kept = teeth.keys() if is_same else teeth.keys() - changed
        moved = {old: new for old, new in scan.same_teeth(earlier).items() if old != new} if earlier and is_same else {}
        self._require_unnamed({*moved, *moved.values()})
        motions = self.target or {}
        target = {tooth: motion for tooth, motion in motions.items() if tooth in kept and tooth not in moved}
        target |= {new: motions[old] for old, new in moved.items() if old in motions}
        return replace(
            self,
            teeth=teeth,
            target=self.target and target,
            gums={jaw: mesh for jaw, mesh in gums.items() if mesh},
            scans=self.scans | {arch: scan},
            unchecked=True,
        )

    def relabelled(self, arch: Arch, faces: np.ndarray | Sequence[int], label: int) -> "Case":
        """With an FDI number, or 0 for gum, on these triangles of a jaw's scan."""
        if arch not in self.scans:
            raise BadInput(f"The case has no {arch} scan, so it has no labels to correct. Renumber its teeth instead.")
        return self.with_scan(arch, self.scans[arch].relabelled(faces, label))

    def renumbered(self, numbers: Mapping[int, int]) -> "Case":
        """With other numbers for some teeth, which keep their targets. 0 leaves a tooth out."""
        if absent := numbers.keys() - self.teeth.keys():
            raise BadInput(f"The case lacks {fdi.listed(absent)}. Renumber only the teeth that it has.")
        new = {tooth: number and fdi.checked(number) for tooth in self.teeth if (number := numbers.get(tooth, tooth))}
        if not new or len(set(new.values())) < len(new):
            raise BadInput("That would leave two teeth with one number, or no tooth. Renumber the other one too.")
        self._require_unnamed({tooth for tooth in self.settings.named_teeth if new.get(tooth) != tooth})
        scans = {}
        for arch, scan in self.scans.items():
            if foreign := [new[it] for it in scan.teeth if it in new and fdi.arch_of(new[it]) != arch]:
                raise BadInput(f"The {arch} scan cannot hold {fdi.listed(foreign)}. Give numbers of that jaw.")
            labels = scan.labels.copy()
            for tooth in scan.teeth:
                # What the segmenter took for a tooth, and is none, must not leave a hole.
                labels[scan.labels == tooth] = new.get(tooth, GUM if scan.smooth else NEITHER)
            scans[arch] = replace(scan.confirmed(numbers), labels=labels)
        teeth = {new[tooth]: self.teeth[tooth] for tooth in sorted(new, key=new.__getitem__)}
        target = self.target and {new[tooth]: motion for tooth, motion in self.target.items() if tooth in new}
        healed = {arch: gum for arch, scan in scans.items() if scan.smooth and (gum := scan.cut(GUM))}
        return replace(self, teeth=teeth, target=target, gums=self.gums | healed, scans=scans, unchecked=True)

    def _require_unnamed(self, renumbered: set[int]) -> None:
        if named := renumbered.intersection(self.settings.named_teeth):
            raise BadInput(
                f"The case's settings name {fdi.listed(named)}, and might then mean another tooth. "
                "Take that out of the settings before renumbering."
            )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the file `path` if its name ends in .cuspid, or else `case.cuspid` in that folder. Gives the file."""
        meshes: dict[str, Mesh] = {}

        def stored(name: str, mesh: Mesh, scan: Scan | None, label: int) -> MeshEntry:
            """A mesh that the labels give is not stored twice."""
            if scan and (own := scan.cut(label)) and own.hash == mesh.hash:
                return MeshEntry(mesh=None)
            meshes[name] = mesh
            return MeshEntry(mesh=name)

        index = Index(
            mm_per_input_unit=self.mm_per_input_unit,
            scans={arch: it | {"mesh": f"scans/{arch}"} for arch, it in self.scan_records.items()},
            teeth={str(n): stored(f"teeth/{n}", it, self.scans.get(fdi.arch_of(n)), n) for n, it in self.teeth.items()},
            gums={arch: stored(f"gums/{arch}", it, self.scans.get(arch), GUM) for arch, it in self.gums.items()},
            target=None if self.target is None else {str(n): np.asarray(it).tolist() for n, it in self.target.items()},
            settings=self.settings.without_folders().to_dict(),
            notes=list(self.notes),
            unchecked=self.unchecked,
        )
        meshes |= {f"scans/{arch}": scan.mesh for arch, scan in self.scans.items()}
        return CaseFile(index, meshes, self.unknown).write(Path(path))

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> "Case":
        """Read a file that `save` wrote."""
        with damage_in(Path(file)):
            stored = CaseFile.read(Path(file))
            index, meshes, unknown = stored.index, stored.meshes, stored.unknown
            scans = {
                _arch(arch): Scan.from_record(meshes[entry["mesh"]], entry) for arch, entry in index["scans"].items()
            }

            def restored(entry: MeshEntry, arch: Arch, label: int) -> Mesh:
                if not (mesh := meshes[entry["mesh"]] if entry["mesh"] else scans[arch].cut(label)):
                    raise ValueError(f"no triangle has the label {label}")
                return mesh

            entries = {fdi.checked(int(tooth)): entry for tooth, entry in index["teeth"].items()}
            teeth = {tooth: restored(entry, fdi.arch_of(tooth), tooth) for tooth, entry in entries.items()}
            gums = {_arch(arch): restored(entry, _arch(arch), GUM) for arch, entry in index["gums"].items()}
            motions = {int(tooth): np.reshape(motion, (4, 4)) for tooth, motion in (index["target"] or {}).items()}
            settings = Settings.from_stored(index["settings"])
            if settings.model and (beside := Path(file).parent / settings.model).is_file():  # only its name is kept
                settings = replace(settings, model=str(beside))
        require_within_limits({f"Tooth {tooth}": len(mesh.faces) for tooth, mesh in teeth.items()})
        target = None if index["target"] is None else motions
        unit, notes = index["mm_per_input_unit"], tuple(index["notes"])
        return cls(teeth, target, gums, unit, notes, scans, settings, index["unchecked"], unknown)


def _arch(name: str) -> Arch:
    return fdi.ARCHES[fdi.ARCHES.index(name)]
