"""Preparing teeth, once."""

import numpy as np

from cuspid.geometry.compiled import on_all_cores, small_matrices
from cuspid.geometry.sampling import Cloud, pooled
from cuspid.geometry.solid import Solid
from cuspid.geometry.surface import cap, open_surface
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh, require_within_limits

from .contact_walls import with_agreeing_walls
from .frames import Found, find_frames, frame_near
from .tooth import Tooth
from .walls import completed_crown

TURN_STEPS = 12


def prepare(meshes: dict[int, Mesh], workspace: Workspace = DEFAULT_WORKSPACE) -> dict[int, Tooth]:
    """Pass a whole case at once: neighbours tell how a tooth faces and where it ends. Only new meshes cost time."""
    if not meshes:
        raise BadInput("There are no teeth. Give at least one tooth mesh.")
    require_within_limits({f"Tooth {tooth}": len(mesh.faces) for tooth, mesh in meshes.items()})
    keys = dict(zip(meshes, on_all_cores(_key, meshes.items()), strict=True))
    teeth = {tooth: known for tooth, key in keys.items() if (known := workspace.teeth.get(key))}
    if len(teeth) < len(meshes):
        teeth |= _prepared(meshes, teeth, workspace)
    workspace.teeth.add({key: teeth[tooth] for tooth, key in keys.items()})
    return with_agreeing_walls({tooth: teeth[tooth] for tooth in sorted(meshes)})


@small_matrices()
def _prepared(meshes: dict[int, Mesh], known: dict[int, Tooth], workspace: Workspace) -> dict[int, Tooth]:
    new = [tooth for tooth in meshes if tooth not in known]
    surfaces = dict(zip(new, on_all_cores(lambda tooth: open_surface(meshes[tooth]), new), strict=True))
    clouds = dict(zip(new, on_all_cores(lambda tooth: pooled(surfaces[tooth][0]), new), strict=True))
    for tooth in new:
        if not len(clouds[tooth].points):
            raise BadInput(f"Tooth {tooth} has no surface: its triangles have no area. Export its mesh again.")
    clouds |= {number: tooth.cloud for number, tooth in known.items()}
    found = find_frames({tooth: surface for tooth, (surface, _) in surfaces.items()}, clouds, workspace)

    finished = on_all_cores(lambda it: _finished(it, meshes[it], clouds[it], *surfaces[it], found[it]), new)
    return dict(zip(new, finished, strict=True))


def with_turned_frame(tooth: Tooth, turn: float, workspace: Workspace) -> Tooth:
    """The tooth prepared again, with its cheek side about `turn` radians further round its long axis."""
    steps = round(turn / (2 * np.pi) * TURN_STEPS) % TURN_STEPS
    if (key := ("turned", steps)) not in tooth.derived:
        guess = tooth.frame @ rigid.from_vector(np.eye(6)[5] * 2 * np.pi * steps / TURN_STEPS)
        surface, rim = open_surface(tooth.mesh)
        found = frame_near(tooth.fdi, surface, tooth.cloud, guess, workspace)
        tooth.derived[key] = _finished(tooth.fdi, tooth.mesh, tooth.cloud, surface, rim, found)
    return tooth.derived[key]


def _finished(tooth: int, mesh: Mesh, cloud: Cloud, surface: Mesh, rim: np.ndarray, found: Found) -> Tooth:
    capped = Solid(cap(surface, rim), found.frame, is_closed=True, name=f"Tooth {tooth}")
    walls = None if found.size is None else completed_crown(tooth, found.size, cloud, capped, rim)
    return Tooth(tooth, mesh, found.frame, cloud, capped, walls.crown if walls else None, found.is_doubtful, walls)


def _key(numbered: tuple[int, Mesh]) -> tuple[int, str]:
    tooth, mesh = numbered
    if mesh.flaw:
        raise BadInput(f"Tooth {tooth} {mesh.flaw}. Repair it, or leave it out.")
    return fdi.checked(tooth), mesh.hash
