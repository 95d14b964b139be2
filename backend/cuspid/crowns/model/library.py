"""A crown model's file: for each kind of tooth a template and a network, and how sizes go together in a mouth."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from cuspid.anatomy.mean_crowns import stand_in, template_number
from cuspid.learning.model_files import WEIGHTS, ModelFile
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput

from .folding import folded
from .network import layer_shapes
from .reference_mesh import ReferenceMesh

FILE_KIND = "crown model"
SHIPPED = WEIGHTS / "crowns.safetensors"
TEETH = tuple(tooth for tooth in fdi.PERMANENT if fdi.position(tooth) < 8)  # the order of the size covariance
HASH_LENGTH = 16  # of a training mesh's hash, as the file keeps it
LARGEST_EXACT = 1000  # larger arrays are stored in 16 bits

ModelPath = str | os.PathLike[str] | None  # None is the shipped model


@dataclass(frozen=True, eq=False)
class Generator:
    """What is learned about one kind of tooth, named by its number on the patient's right."""

    template: ReferenceMesh
    weights: Mapping[str, np.ndarray]
    size_spread: float  # the standard deviation of the logarithm of a crown's overall size
    limits: np.ndarray  # (16, L): a crown is sound where `code @ limits <= 1`
    size: float = 1.0  # of the usual crown, against the template

    @cached_property
    def hash(self) -> str:
        """Tells whether a stored code was made by this generator."""
        return hashlib.sha256(self.weights["from_code"].tobytes()).hexdigest()[:16]

    @cached_property
    def decoder(self) -> dict[str, np.ndarray]:
        return folded(self.weights)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "size_spread": np.array(self.size_spread),
            "size": np.array(self.size),
            "limits": self.limits,
            **{f"template/{name}": array for name, array in self.template.to_arrays().items()},
            **{
                f"network/{name}": array.astype(np.float16 if array.size > LARGEST_EXACT else np.float32)
                for name, array in self.weights.items()
            },
        }


class Library:
    """Reads each kind of tooth when it is first asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        file = ModelFile.load(path, FILE_KIND, "sizes/")
        self.settings, self.size_covariance = file.settings, file.arrays["sizes/covariance"]
        self.kinds: list[int] = self.settings["kinds"]
        self._generators: dict[int, Generator] = {}
        self.built: dict[tuple[int, bool], Any] = {}  # by tooth and coarseness, for `crown_model`

    def stand_in(self, tooth: int) -> tuple[int, float]:
        """The kind that makes this tooth, and at what size. A kind without data borrows from the one most like it."""
        own = right_twin(tooth)
        if own in self.kinds:
            return own, 1.0
        return template_number(tooth), stand_in(tooth)[1]

    def was_trained_on(self, mesh_hash: str) -> bool:
        return mesh_hash[:HASH_LENGTH] in self.settings.get("trained_on", ())

    def generator(self, kind: int) -> Generator:
        if kind not in self._generators:
            file = ModelFile.load(self.path, FILE_KIND, f"{kind}/")
            weights = {name: array.astype(np.float32) for name, array in file.under(f"{kind}/network/").items()}
            if any(np.shape(weights.get(name, ())) != shape for name, shape in layer_shapes().items()):
                raise BadInput(f"The crown model {self.path} lacks a sound network for tooth {kind}. Train it again.")
            template = ReferenceMesh.from_arrays(file.under(f"{kind}/template/"))
            own = file.under(f"{kind}/")
            spread, size = own["size_spread"].item(), own["size"].item()
            self._generators[kind] = Generator(template, weights, spread, own["limits"], size)
        return self._generators[kind]


def right_twin(tooth: int) -> int:
    return fdi.mirrored(tooth) if fdi.is_left(fdi.checked(tooth)) else tooth


def library(model: ModelPath = None) -> Library:
    path = Path(model or SHIPPED).absolute()
    return _opened(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(4)
def _opened(path: Path, written_ns: int) -> Library:
    """Keyed by the file's time too, so that a running backend sees a model that was trained again."""
    return Library(path)


def save_library(path: Path, generators: dict[int, Generator], size_covariance: np.ndarray, **card: Any) -> None:
    arrays = {f"{kind}/{name}": array for kind, own in generators.items() for name, array in own.to_arrays().items()}
    settings = {"kinds": sorted(generators), **card}
    ModelFile(FILE_KIND, arrays | {"sizes/covariance": size_covariance}, settings).save(path)
