"""A folder of real crowns, cleaned, synchronized and checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from cuspid.files import FORMATS
from cuspid.geometry.queries import distances_mm
from cuspid.geometry.surface import vertex_normals
from cuspid.intake import tooth_in_name
from cuspid.learning.model_files import ModelFile
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, Option
from cuspid_shared.files.scratch import is_scratch
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import LeftOut, Progress, silent

from ..files import read_crown
from ..model.crown_model import crown_model
from ..model.encode import crown_points, fit_to_mesh, surface_to_fit
from ..model.library import ModelPath, right_twin
from .synchronize import spectrum_of, surface_of

SYNCHRONIZED = "synchronized crown"
# Past any of these a synchronization has gone wrong, or the mesh is not the tooth that it is named.
MOST_MISS_MM = 0.06  # mean, from the mesh to its synchronized surface
MOST_CHANGE_MM = 0.2  # mean, from the mesh to the nearest crown that the model already knows
MOST_TURNED = 0.02  # share of the surface that synchronizing turned over
LEAST_SEEN = 0.35  # share of the crown that the mesh shows
OTHER_SIDE = 0.7  # the mirror twin's cost, against the named tooth's


@dataclass(frozen=True, eq=False)
class Example:
    """One real crown, as a right-side tooth in its frame and at the mean crown's size."""

    name: str
    hash: str
    kind: int
    surface: Mesh  # with its own connectivity
    spectrum: np.ndarray  # (k, 3)
    size: float  # times the mean crown's
    miss_mm: float  # what synchronization left


@dataclass(frozen=True)
class Folder:
    """Meshes anywhere under `path`, each numbered by its name, by its folder's name, or else as `tooth`."""

    path: Path
    tooth: int | None = None
    notation: str | None = None
    units: str | None = None

    def numbered(self) -> dict[Path, int | None]:
        if not self.path.is_dir():
            raise BadInput(f"{self.path} is not a folder. Give a folder of crowns, named by tooth.")
        if self.notation not in (None, "fdi", "universal", "palmer"):
            raise BadInput(f"Crowns cannot be numbered by '{self.notation}'. Give fdi, universal or palmer.")
        files = [
            file
            for file in sorted(self.path.rglob("*"))
            if file.suffix.lower() in FORMATS
            and not any(part[0] == "." or is_scratch(Path(part)) for part in file.relative_to(self.path).parts)
        ]
        if not files:
            raise BadInput(f"{self.path} holds no STL, OBJ, PLY, GLB or VTP file. Give a folder of crowns.")
        if self.tooth is not None:
            return dict.fromkeys(files, fdi.checked(self.tooth))
        as_fdi, as_universal = (self._numbers(files, notation) for notation in ("fdi", "universal"))
        if self.notation is None and sum(map(bool, as_universal.values())) > sum(map(bool, as_fdi.values())):
            raise BadInput(
                "The crowns' names may be Universal numbers, or a count. Give ",
                Option("notation", "universal"),
                " or ",
                Option("notation", "fdi"),
                ", or ",
                Option("tooth"),
                " if all are the same tooth.",
            )
        return as_universal if self.notation == "universal" else as_fdi

    def _numbers(self, files: list[Path], notation: str) -> dict[Path, int | None]:
        def read(name: str) -> int | None:
            return tooth_in_name(name, "fdi" if notation == "fdi" else "universal")

        # A patient's folder may be named 17 too, so a folder's name counts only for files that do not give their own.
        return {
            file: read(file.name) or (read(file.parent.name) if file.parent.name.isdecimal() else None)
            for file in files
        }


def examples_in(
    folder: Folder, left_out: LeftOut, model: ModelPath = None, cache: Path | None = None, progress: Progress = silent
) -> Iterator[Example]:
    """Each usable crown, once. Those synchronized in an earlier sitting come from the folder `cache`."""
    numbered = folder.numbered()
    seen: dict[str, str] = {}
    for index, (file, tooth) in enumerate(numbered.items()):
        progress(index / len(numbered), f"Synchronizing crown {index + 1} of {len(numbered)}")
        name = file.relative_to(folder.path).as_posix()
        try:
            if tooth is None:
                raise BadInput("its name gives no tooth number, or several.")
            mesh = read_crown(file, tooth, folder.units)[0]
            if mesh.hash in seen:
                raise BadInput(f"it is the same mesh as {seen[mesh.hash]}.")
            yield example_of(name, mesh, tooth, model, cache)
            seen[mesh.hash] = name
        except BadInput as error:
            left_out(name, error)


def example_of(name: str, mesh: Mesh, tooth: int, model: ModelPath = None, cache: Path | None = None) -> Example:
    crowns, surface = crown_model(tooth, model, coarse=True), surface_to_fit(mesh)
    file = cache / f"{mesh.hash[:24]}-{tooth}-{crowns.generator.hash}.safetensors" if cache else None
    if file and file.exists():
        found = ModelFile.load(file, SYNCHRONIZED)
    else:
        found = _synchronized(surface, tooth, model)
        if file:
            found.save(file)
    faces = surface.faces[:, ::-1] if fdi.is_left(tooth) else surface.faces
    surface = Mesh(rigid.move(found.arrays["to_kind"], surface.vertices), faces)
    return Example(name, mesh.hash, right_twin(tooth), surface, found.arrays["spectrum"], **found.settings)


def _synchronized(surface: Mesh, tooth: int, model: ModelPath) -> ModelFile:
    crowns = crown_model(tooth, model, coarse=True)
    fit, template = fit_to_mesh(surface, crowns), crowns.generator.template
    points = crown_points(surface, 3000, tooth, fit).points
    known = Mesh(crowns.decode(fit.code[None])[0] * fit.scale, crowns.faces).moved(fit.pose)
    if (change_mm := distances_mm(points, known).mean()) > MOST_CHANGE_MM:
        raise BadInput(f"it lies {change_mm:.2f} mm from any tooth {tooth}: it is another tooth, broken, or no tooth.")
    if fit_to_mesh(surface, crown_model(fdi.mirrored(tooth), model, coarse=True)).cost < OTHER_SIDE * fit.cost:
        raise BadInput(f"it is named {tooth}, but is shaped like {fdi.mirrored(tooth)}, on the other side.")
    if (seen := np.mean(cKDTree(points).query(known.vertices)[0] < 0.4)) < LEAST_SEEN:
        raise BadInput(f"it shows only {seen:.0%} of a crown.")
    spectrum = spectrum_of(surface, fit, crowns)
    reached = surface_of(spectrum, fit, crowns)
    miss_mm = distances_mm(points, reached).mean()
    before, after = (vertex_normals(own) for own in (known, reached))
    if miss_mm > MOST_MISS_MM or np.mean(np.sum(before * after, axis=1) < 0) > MOST_TURNED:
        raise BadInput(f"its synchronization failed: the result is folded, or misses it by {miss_mm:.2f} mm.")
    scale = fit.scale * np.abs(crowns.from_kind)
    size = float(scale.prod() ** (1 / 3))
    arrays = {
        "spectrum": template.spectrum(template.vertices(spectrum) * scale / size).astype(np.float32),
        "to_kind": np.diag([*np.sign(crowns.from_kind) / size, 1]) @ rigid.inverse(fit.pose),
    }
    return ModelFile(SYNCHRONIZED, arrays, {"size": size, "miss_mm": float(miss_mm)})


def by_kind(examples: list[Example]) -> dict[int, list[Example]]:
    """In the order of their hashes, which is as good as random and does not depend on the files' names."""
    ordered = sorted(examples, key=lambda example: (example.kind, example.hash))
    return {kind: [own for own in ordered if own.kind == kind] for kind in dict.fromkeys(own.kind for own in ordered)}


def split(examples: list[Example], held_out: float) -> tuple[list[Example], list[Example]]:
    """Those to train on, and the share `held_out` to test on, taken evenly from the kinds."""
    ordered = [example for own in by_kind(examples).values() for example in own]
    tested = np.diff(np.floor(np.arange(len(ordered) + 1) * held_out + 1e-9)) > 0
    return [ordered[index] for index in np.flatnonzero(~tested)], [ordered[index] for index in np.flatnonzero(tested)]
