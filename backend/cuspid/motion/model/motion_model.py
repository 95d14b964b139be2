"""A motion model and its file. The file holds everything that sampling needs, the shape encoder included."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cuspid.learning.blocks import device_of
from cuspid.learning.model_files import WEIGHTS, ModelFile
from cuspid.learning.weights import load_weights, weights_of
from cuspid.staging.timing import Timing
from cuspid.teeth.encoders.inference import shipped_encoders
from cuspid.teeth.encoders.networks import ShapeEncoder
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.records import Record
from cuspid_shared.settings import MAX_STAGES, PATTERNS

from . import stage_count
from .denoiser import Denoiser, Design
from .noise import NoiseSchedule

KIND, SHIPPED = "motion model", WEIGHTS / "motion.safetensors"
STEPS = 20


# What a file means that does not say, as those of release 0.1.0 do not.
FIRST_FORMAT: Record = {
    "inputs": ["simultaneous", "space-first", "sequential", "anterior-first"],
    "noise": {"steps": 100, "offset": 0.008, "passes": 2},
}


@dataclass(eq=False)
class MotionModel:
    denoiser: Denoiser
    shapes: ShapeEncoder
    stage_rules: dict[str, np.ndarray]  # (arches, stage_count.FEATURES), for each pattern that the denoiser can be told
    patterns: tuple[str, ...] = PATTERNS  # those of its latest training
    steps: int = STEPS  # plans of any length are sampled in this many steps, and resampled
    trainings: list[dict[str, Any]] = field(default_factory=list)  # how it came about; never a case's name
    unknown: dict[str, Any] = field(default_factory=dict)  # what else its file said

    @classmethod
    def untrained(cls, design: Design, device: torch.device) -> "MotionModel":
        rules = {pattern: _own_rules() for pattern in PATTERNS}
        return cls(Denoiser(design).to(device), shipped_encoders(device)[1], rules)

    @property
    def device(self) -> torch.device:
        return device_of(self.denoiser)

    def make_room_for(self, pattern: str) -> None:
        """Lets the model be trained on a pattern that is newer than it is."""
        if pattern not in self.stage_rules:
            self.denoiser.identity.add_pattern(pattern)
            self.stage_rules[pattern] = _own_rules()

    def require_pattern(self, pattern: str) -> None:
        if pattern not in self.patterns:
            raise BadInput(
                f"The model was trained on plans of the pattern {' and '.join(self.patterns)}, not {pattern}. "
                "Choose a pattern that it knows, or the shipped model."
            )

    def stages(self, timed: Timing) -> dict[Arch, int]:
        """How many stages the model's timing needs, given the pattern's own."""
        problem = timed.problem
        self.require_pattern(problem.settings.pattern)
        rules = dict(zip(fdi.ARCHES, self.stage_rules[problem.settings.pattern], strict=True))
        return {
            arch: min(max(round(rules[arch] @ stage_count.features(timed, arch)), least), MAX_STAGES)
            for arch, least in problem.stage_counts(problem.need).items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        inputs = self.denoiser.identity.patterns
        arrays = weights_of(self.denoiser, "denoiser/", half=True) | weights_of(self.shapes, "shapes/", half=True)
        arrays["stage_rules"] = np.array([self.stage_rules[pattern] for pattern in inputs])
        settings: Record = {
            "design": asdict(self.denoiser.design),
            "inputs": inputs,
            "noise": asdict(self.denoiser.noise),
        }
        settings |= {"patterns": self.patterns, "steps": self.steps, "trainings": self.trainings}
        ModelFile(KIND, arrays, self.unknown | settings).save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: torch.device) -> "MotionModel":
        file = ModelFile.load(path, KIND)
        try:
            settings = FIRST_FORMAT | file.settings
            design, inputs, noise = settings.pop("design"), settings.pop("inputs"), settings.pop("noise")
            denoiser, shapes = Denoiser(Design(**design), inputs, NoiseSchedule(**noise)), ShapeEncoder()
            rules = file.arrays["stage_rules"].reshape(len(inputs), len(fdi.ARCHES), stage_count.FEATURES)
            rest = tuple(settings.pop("patterns")), int(settings.pop("steps")), list(settings.pop("trainings"))
        except (KeyError, TypeError, ValueError) as error:
            raise BadInput(
                f"The motion model {path} is damaged, or is of a later Cuspid ({error}). Copy it again, or update."
            ) from error
        load_weights(denoiser, file.under("denoiser/"))
        load_weights(shapes, file.under("shapes/"))
        by_pattern = dict(zip(inputs, rules, strict=True))
        return cls(denoiser.to(device).eval(), shapes.to(device).eval(), by_pattern, *rest, settings)


def motion_model(path: str | os.PathLike[str] | None = None, workspace: Workspace = DEFAULT_WORKSPACE) -> MotionModel:
    """The model in a file, or the shipped one. The workspace keeps it until the file changes, so do not train it."""
    file, device = Path(path or SHIPPED).resolve(), workspace.device.current
    key = file, file.stat().st_mtime_ns if file.is_file() else 0, device
    return workspace.networks.made(key, lambda: MotionModel.load(file, device))


def _own_rules() -> np.ndarray:
    return np.tile(stage_count.PATTERNS_OWN, (len(fdi.ARCHES), 1))
