"""The plan, and its file `plan.json`. docs/formats.md describes every field."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import fdi, rigid
from ..errors import BadInput
from ..files import staged
from ..movements import movements_csv
from ..settings import MAX_STAGES, Settings

FORMAT = 1
Record = dict[str, Any]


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
    ipr: list[Record] = field(default_factory=list)  # teeth, mm, stage, estimated
    extractions: list[Record] = field(default_factory=list)  # tooth, stage (the first without it)
    pontics: list[Record] = field(default_factory=list)
    attachments: list[Record] = field(default_factory=list)
    check: Record = field(default_factory=dict)  # what the validity check measured, and its `faults`
    analysis: Record = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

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
        return {
            "format": FORMAT,
            "units": "mm",
            "mm_per_input_unit": self.mm_per_input_unit,
            "valid": self.valid,
            "settings": self.settings.to_dict(),
            **{name: getattr(self, name) for name in _PLAIN},
            "teeth": teeth,
            "bite": self.bite.tolist(),
        }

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
                settings=Settings.from_dict(data.get("settings", {})),
                mm_per_input_unit=float(data["mm_per_input_unit"]),
                **{name: data[name] for name in _PLAIN if name in data},
            )
            plan._require_readable_records()
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise BadInput(f"The plan is damaged ({type(error).__name__}: {error}). Plan the case again.") from error
        plan._require_sound()
        return plan

    def _require_readable_records(self) -> None:
        if not 0 < self.mm_per_input_unit < np.inf:
            raise ValueError("mm_per_input_unit is not a length")
        for name in _PLAIN:
            if not isinstance(getattr(self, name), dict if name in ("check", "analysis") else list):
                raise TypeError(f"{name} is of the wrong kind")
        named = [(entry["tooth"], entry["stage"]) for entry in self.extractions]
        for entry in self.ipr:
            one, other = entry["teeth"]
            named += [(one, entry["stage"]), (other, entry["stage"])]
            entry.update(mm=float(entry["mm"]), estimated=bool(entry["estimated"]))
        for entry in self.attachments:
            named.append((entry["tooth"], 0))
            place, size = np.array(entry["place"], float), np.array(entry["size_mm"])
            if (place.ndim, size.shape) != (2, (3,)) or not rigid.is_rigid(place, 1e-4) or not 0 < size.min() < 10:
                raise ValueError("an attachment has no place or size")
        if not all(tooth in self.poses and isinstance(stage, int) for tooth, stage in named):
            raise ValueError("an extraction, IPR or attachment is not of a tooth and stage of the plan")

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


_PLAIN = ("ipr", "extractions", "pontics", "attachments", "check", "analysis", "notes")
