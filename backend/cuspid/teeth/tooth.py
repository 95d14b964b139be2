"""Preparing teeth, once."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid.geometry.sampling import surface_samples
from cuspid.geometry.solid import Solid
from cuspid.geometry.surface import cap, open_surface
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import MAX_TEETH, Mesh, require_within_limits

from .frames import encoded_frames, first_guesses, polished
from .walls import completed_crown

REMEMBERED_TEETH = 4 * MAX_TEETH
REMEMBERED_TRIANGLES = 4_000_000  # about 400 MB; the latest case is kept whatever its size


@dataclass(frozen=True, eq=False)
class Tooth:
    fdi: int
    mesh: Mesh
    frame: np.ndarray  # (4, 4)
    capped: Solid  # the user's mesh, with each hole capped by a fan
    completed: Solid | None = None  # the crown with the walls that the scan lacks
    samples: np.ndarray = field(default_factory=lambda: np.empty((0, 7)), repr=False)  # that the frame was fitted to

    @property
    def solid(self) -> Solid:
        """The best knowledge of the space that the tooth takes."""
        return self.completed or self.capped


_remembered: OrderedDict[tuple[int, str], Tooth] = OrderedDict()
_lock = threading.Lock()


def prepare(meshes: dict[int, Mesh]) -> dict[int, Tooth]:
    """Pass a whole case at once: a tooth's neighbours tell which way it faces."""
    if not meshes:
        raise BadInput("There are no teeth. Give at least one tooth mesh.")
    require_within_limits({f"Tooth {tooth}": len(mesh.faces) for tooth, mesh in meshes.items()})
    keys = dict(zip(meshes, on_all_cores(_key, meshes.items()), strict=True))
    with _lock:
        teeth = {tooth: _remembered[key] for tooth, key in keys.items() if key in _remembered}
    if len(teeth) < len(meshes):
        teeth |= _prepared(meshes, teeth)
    with _lock:
        for tooth, key in keys.items():
            _remembered[key] = teeth[tooth]
            _remembered.move_to_end(key)
        while len(_remembered) > len(keys) and _remembers_too_much():
            _remembered.popitem(last=False)
    return {tooth: teeth[tooth] for tooth in sorted(meshes)}


def forget() -> None:
    with _lock:
        _remembered.clear()


def _remembers_too_much() -> bool:
    triangles = sum(len(tooth.mesh.faces) for tooth in _remembered.values())
    return len(_remembered) > REMEMBERED_TEETH or triangles > REMEMBERED_TRIANGLES


def _prepared(meshes: dict[int, Mesh], known: dict[int, Tooth]) -> dict[int, Tooth]:
    new = [tooth for tooth in meshes if tooth not in known]
    surfaces = dict(zip(new, on_all_cores(lambda tooth: open_surface(meshes[tooth]), new), strict=True))
    samples = dict(zip(new, on_all_cores(lambda tooth: surface_samples(surfaces[tooth][0]), new), strict=True))
    for tooth in new:
        if not len(samples[tooth]):
            raise BadInput(f"Tooth {tooth} has no surface: its triangles have no area. Export its mesh again.")
    samples |= {number: tooth.samples for number, tooth in known.items()}
    guesses = first_guesses(samples)
    encoded = encoded_frames({tooth: samples[tooth] for tooth in new}, guesses)

    def finish(tooth: int) -> Tooth:
        frame, match = polished(tooth, samples[tooth], encoded[tooth], guesses[tooth])
        capped = Solid(cap(*surfaces[tooth]), frame, is_closed=True, name=f"Tooth {tooth}")
        crown = completed_crown(match, samples[tooth], capped, surfaces[tooth][1]) if match else None
        completed = Solid(crown, frame, is_closed=True) if crown else None
        return Tooth(tooth, meshes[tooth], frame, capped, completed, samples[tooth])

    return dict(zip(new, on_all_cores(finish, new), strict=True))


def _key(numbered: tuple[int, Mesh]) -> tuple[int, str]:
    tooth, mesh = numbered
    if mesh.flaw:
        raise BadInput(f"Tooth {tooth} {mesh.flaw}. Repair it, or leave it out.")
    return fdi.checked(tooth), mesh.hash
