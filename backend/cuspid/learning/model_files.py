"""Model files: safetensors that say what they hold. Reading one needs no torch and runs no code."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cuspid_shared.errors import BadInput
from cuspid_shared.files import staged

FORMAT = 1
WEIGHTS = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True, eq=False)
class ModelFile:
    """Named arrays, and the JSON `settings` that give them meaning. `kind` is a phrase, such as 'crown model'."""

    kind: str
    arrays: Mapping[str, np.ndarray]
    settings: dict[str, Any]

    def under(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays whose names start with `prefix`, without it."""
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def save(self, path: str | os.PathLike[str]) -> None:
        file = Path(path)
        header = json.dumps({"format": FORMAT, "kind": self.kind, "settings": self.settings})
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        with staged(file.parent) as scratch:
            (scratch / file.name).write_bytes(save(arrays, {"cuspid": header}))

    @classmethod
    def load(cls, path: str | os.PathLike[str], kind: str, prefix: str = "") -> "ModelFile":
        """Read a file of this kind; of its arrays, only those whose names start with `prefix`."""
        if not Path(path).is_file():
            raise BadInput(f"There is no {kind} at {path}. Give the file that training wrote.")
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["cuspid"])
                if header["format"] != FORMAT:
                    raise BadInput(
                        f"{path} has format {header['format']}, and this Cuspid reads {FORMAT}. Update Cuspid."
                    )
                if header["kind"] != kind:
                    raise BadInput(f"{path} holds a {header['kind']}. Give a {kind}.")
                names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118 (it is no dict)
                model = cls(kind, {name: file.get_tensor(name) for name in names}, header["settings"])
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise BadInput(
                f"{path} is cut short, or is not a {kind} that Cuspid wrote ({error}). Copy it again, or train again."
            ) from error
        if not all(np.isfinite(array).all() for array in model.arrays.values()):
            raise BadInput(f"The {kind} {path} holds numbers that are not finite. Copy it again, or train again.")
        return model


def run_folder(model: Path) -> Path:
    """Where a training keeps its checkpoints and curves."""
    return model.with_name(model.name + ".run")
