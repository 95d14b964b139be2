"""The plan, and its file `plan.json`. docs/formats.md describes every field."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_type_hints

import numpy as np

from .. import fdi, rigid
from ..doubts import doubts_in_words
from ..errors import BadInput
from ..files import staged
from ..movements import movements_csv
from ..records import Record, conformed, merged
from ..settings import MAX_STAGES, Settings
from .entries import Analysis, Attachment, Check, Extraction, Finding, Ipr, Matrix, PonticRecord, ScanRecord

FORMAT = 1
UNSURE = "unsure-tooth"


@dataclass(eq=False)
class Plan:
    """A pose for every tooth at every stage. Matrices act on the input's coordinates in millimetres."""

    meshes: dict[int, str]  # content hashes
    frames: dict[int, np.ndarray]  # (4, 4), on the initial mesh
    poses: dict[int, np.ndarray]  # (stages + 1, 4, 4), from the initial mesh
    bite: np.ndarray  # (stages + 1, 4, 4), applied to the lower jaw after its poses
    valid: bool
    settings: Settings = field(default_factory=Settings)
    mm_per_input_unit: float = 1.0
    target: str | None = None  # 'given' or 'automatic'; None where a file does not say
    superimposed: dict[str, Matrix] = field(default_factory=dict)  # by jaw, the motion taken out of the given target
    scans: dict[str, ScanRecord] = field(default_factory=dict)  # by jaw, where the teeth were cut from one
    ipr: list[Ipr] = field(default_factory=list)
    extractions: list[Extraction] = field(default_factory=list)
    pontics: list[PonticRecord] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    check: Check = field(default_factory=lambda: Check())
    analysis: Analysis = field(default_factory=lambda: Analysis())
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unknown: Record = field(default_factory=dict)  # what a later Cuspid or another program added, to be written back

    @property
    def other_notes(self) -> list[str]:
        """The notes that repeat no finding."""
        return [note for note in self.notes if all(note != finding["text"] for finding in self.findings)]

    @property
    def unsure(self) -> list[int]:
        return sorted(tooth for scan in self.scans.values() for tooth in scan["unsure"])

    def with_scans(self, scans: dict[str, ScanRecord]) -> "Plan":
        """With these records of the same labels, and a finding for each doubt that they still hold."""
        doubts = [
            Finding(kind=UNSURE, level="warning", teeth=teeth, stage=None, text=f"Look at {text}.")
            for scan in scans.values()
            for teeth, text in doubts_in_words(scan["unsure"], {int(n): why for n, why in scan["reasons"].items()})
        ]
        return replace(self, scans=scans, findings=doubts + [it for it in self.findings if it["kind"] != UNSURE])

    @property
    def stages(self) -> int:
        return len(self.bite) - 1

    def shown(self, tooth: int) -> np.ndarray:
        """The tooth's poses as animated, with the bite's opening."""
        return self.bite @ self.poses[tooth] if fdi.is_lower(tooth) else self.poses[tooth]

    def present(self, tooth: int) -> np.ndarray:
        """Whether the tooth is still in the mouth, by stage."""
        gone = next((entry["stage"] for entry in self.extractions if entry["tooth"] == tooth), len(self.bite))
        return np.arange(len(self.bite)) < gone

    def to_dict(self) -> Record:
        teeth = {
            str(tooth): {"mesh": mesh, "frame": self.frames[tooth].tolist(), "poses": self.poses[tooth].tolist()}
            for tooth, mesh in sorted(self.meshes.items())
        }
        known = {
            "format": FORMAT,
            "units": "mm",
            "mm_per_input_unit": self.mm_per_input_unit,
            "valid": self.valid,
            "settings": self.settings.without_folders().to_dict(),
            **{name: value for name in _RECORDS if (value := getattr(self, name)) is not None},
            "teeth": teeth,
            "bite": self.bite.tolist(),
        }
        return merged(known, self.unknown)

    @classmethod
    def from_dict(cls, data: Record) -> "Plan":
        try:
            if (data["format"], data["units"]) != (FORMAT, "mm"):
                raise BadInput(
                    f"The plan has format {data['format']!r} in {data['units']!r}, and this Cuspid reads format "
                    f"{FORMAT} in 'mm'. Update Cuspid, or undo any edit to those two fields."
                )
            teeth = {fdi.checked(int(tooth)): entry for tooth, entry in data["teeth"].items()}
            plan = cls(
                meshes={tooth: str(entry["mesh"]) for tooth, entry in teeth.items()},
                frames={tooth: np.array(entry["frame"], float).reshape(4, 4) for tooth, entry in teeth.items()},
                poses={tooth: np.array(entry["poses"], float) for tooth, entry in teeth.items()},
                bite=np.array(data["bite"], float),
                valid=data["valid"] is True,
                settings=Settings.from_stored(data.get("settings", {})),
                mm_per_input_unit=float(data["mm_per_input_unit"]),
                unknown=_unknown_in(data),
                **{name: conformed(data[name], _TYPES[name], name) for name in _RECORDS if name in data},
            )
            plan._require_readable_records()
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise BadInput(f"The plan is damaged ({type(error).__name__}: {error}). Plan the case again.") from error
        plan._require_sound()
        return plan

    def _require_readable_records(self) -> None:
        if not 0 < self.mm_per_input_unit < np.inf:
            raise ValueError("mm_per_input_unit is not a length")
        for scan in self.scans.values():
            for tooth in (*scan["unsure"], *map(int, scan["reasons"])):
                fdi.checked(tooth)
        for arch, motion in self.superimposed.items():
            if arch not in fdi.ARCHES or np.ndim(motion) != 2 or not rigid.is_rigid(np.array(motion), 1e-4):
                raise ValueError("what was superimposed is not a jaw's rigid motion")
        named = [entry["tooth"] for entry in self.extractions]
        for contact in self.ipr:
            one, other = contact["teeth"]
            named += [one, other]
        for entry in self.attachments:
            named.append(entry["tooth"])
            place, size = np.array(entry["place"], float), np.array(entry["size_mm"])
            if (place.ndim, size.shape) != (2, (3,)) or not rigid.is_rigid(place, 1e-4) or not 0 < size.min() < 10:
                raise ValueError("an attachment has no place or size")
        if not self.poses.keys() >= set(named):
            raise ValueError("an extraction, IPR or attachment is not of a tooth of the plan")

    def _require_sound(self) -> None:
        if not self.poses or self.bite.ndim != 3 or not rigid.is_rigid(self.bite, tolerance=1e-4):
            raise BadInput("The plan has no teeth, or its bite is not a list of rigid motions. Plan the case again.")
        if not 1 <= self.stages <= MAX_STAGES:
            raise BadInput(f"The plan has {self.stages} stages, not from 1 to {MAX_STAGES}. Plan the case again.")
        for tooth, poses in self.poses.items():
            if poses.shape != self.bite.shape or not rigid.is_rigid(np.vstack([poses, [self.frames[tooth]]]), 1e-4):
                raise BadInput(f"The plan lacks a rigid pose of tooth {tooth} at some stage. Plan the case again.")

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `plan.json` and `movements.csv`."""
        with staged(folder) as scratch:
            (scratch / "plan.json").write_text(json.dumps(self.to_dict()), encoding="utf-8")
            (scratch / "movements.csv").write_text(movements_csv(self.frames, self.poses), "utf-8", newline="")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Plan":
        """Read `plan.json`, given the file or its folder."""
        file = Path(path)
        try:
            file = file / "plan.json" if file.is_dir() else file
            data = json.loads(file.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise BadInput(f"Cannot read the plan {file}: {error}. Give a plan.json that Cuspid wrote.") from error
        return cls.from_dict(data)


_RECORDS = (
    "target",
    "superimposed",
    "scans",
    "ipr",
    "extractions",
    "pontics",
    "attachments",
    "check",
    "analysis",
    "findings",
    "notes",
)
_OTHER_FIELDS = ("format", "units", "mm_per_input_unit", "valid", "settings", "teeth", "bite")
_TYPES = get_type_hints(Plan)


def _unknown_in(data: Record) -> Record:
    own = ("mesh", "frame", "poses")
    by_tooth = {tooth: {k: v for k, v in entry.items() if k not in own} for tooth, entry in data["teeth"].items()}
    teeth = {str(int(tooth)): fields for tooth, fields in by_tooth.items() if fields}
    rest = {name: value for name, value in data.items() if name not in _RECORDS + _OTHER_FIELDS}
    return rest | ({"teeth": teeth} if teeth else {})
