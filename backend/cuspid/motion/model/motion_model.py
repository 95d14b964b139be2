"""A motion model and its file. The file holds everything that sampling needs, the shape encoder included."""

import os
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cuspid.learning.device import best_device
from cuspid.learning.model_files import WEIGHTS, ModelFile
from cuspid.learning.weights import load_weights, weights_of
from cuspid.staging.timing import Timing
from cuspid.teeth.encoders.inference import shipped
from cuspid.teeth.encoders.networks import ShapeEncoder
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch
from cuspid_shared.settings import MAX_STAGES, PATTERNS

from . import stage_count
from .denoiser import Denoiser, Design

KIND, SHIPPED = "motion model", WEIGHTS / "motion.safetensors"
STEPS = 20


@dataclass(eq=False)
class MotionModel:
    denoiser: Denoiser
    shapes: ShapeEncoder
    stage_rules: np.ndarray  # (patterns, arches, stage_count.FEATURES)
    patterns: tuple[str, ...] = PATTERNS  # those of its latest training
    steps: int = STEPS  # plans of any length are sampled in this many steps, and resampled
    trainings: list[dict[str, Any]] = field(default_factory=list)  # how it came about; never a case's name

    @classmethod
    def untrained(cls, design: Design) -> "MotionModel":
        rules = np.tile(stage_count.PATTERNS_OWN, (len(PATTERNS), len(fdi.ARCHES), 1))
        return cls(Denoiser(design).to(best_device()), shipped()[1], rules)

    def stages(self, timed: Timing) -> dict[Arch, int]:
        """How many stages the model's timing needs, given the pattern's own."""
        problem = timed.problem
        rules = dict(zip(fdi.ARCHES, self.stage_rules[PATTERNS.index(problem.settings.pattern)], strict=True))
        return {
            arch: min(max(round(rules[arch] @ stage_count.features(timed, arch)), least), MAX_STAGES)
            for arch, least in problem.stage_counts(problem.need).items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = weights_of(self.denoiser, "denoiser/", half=True) | weights_of(self.shapes, "shapes/", half=True)
        settings = {"design": asdict(self.denoiser.design), "patterns": self.patterns, "steps": self.steps}
        ModelFile(KIND, arrays | {"stage_rules": self.stage_rules}, settings | {"trainings": self.trainings}).save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "MotionModel":
        file = ModelFile.load(path, KIND)
        try:
            denoiser, shapes = Denoiser(Design(**file.settings["design"])), ShapeEncoder()
            rules = file.arrays["stage_rules"].reshape(len(PATTERNS), len(fdi.ARCHES), stage_count.FEATURES)
            rest = tuple(file.settings["patterns"]), int(file.settings["steps"]), list(file.settings["trainings"])
        except (KeyError, TypeError, ValueError) as error:
            raise BadInput(f"The motion model {path} is damaged ({error}). Copy it again, or train again.") from error
        load_weights(denoiser, file.under("denoiser/"))
        load_weights(shapes, file.under("shapes/"))
        return cls(denoiser.to(best_device()).eval(), shapes.to(best_device()).eval(), rules, *rest)


def motion_model(path: str | os.PathLike[str] | None = None) -> MotionModel:
    """The model in a file, or the shipped one. It is kept until the file changes, so do not train it."""
    file = Path(path or SHIPPED).resolve()
    return _kept(file, file.stat().st_mtime_ns if file.is_file() else 0, best_device())


@lru_cache(maxsize=2)
def _kept(file: Path, modified: int, device: torch.device) -> MotionModel:
    return MotionModel.load(file)
