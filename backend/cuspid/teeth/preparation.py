"""Preparing teeth, once."""

from cuspid.geometry.compiled import on_all_cores, small_matrices
from cuspid.geometry.sampling import pooled
from cuspid.geometry.solid import Solid
from cuspid.geometry.surface import cap, open_surface
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh, require_within_limits

from .frames import find_frames
from .tooth import Tooth
from .walls import completed_crown


def prepare(meshes: dict[int, Mesh], workspace: Workspace = DEFAULT_WORKSPACE) -> dict[int, Tooth]:
    """Pass a whole case at once: a tooth's neighbours tell which way it faces. Only new meshes cost any time."""
    if not meshes:
        raise BadInput("There are no teeth. Give at least one tooth mesh.")
    require_within_limits({f"Tooth {tooth}": len(mesh.faces) for tooth, mesh in meshes.items()})
    keys = dict(zip(meshes, on_all_cores(_key, meshes.items()), strict=True))
    teeth = {tooth: known for tooth, key in keys.items() if (known := workspace.teeth.get(key))}
    if len(teeth) < len(meshes):
        teeth |= _prepared(meshes, teeth, workspace)
    workspace.teeth.add({key: teeth[tooth] for tooth, key in keys.items()})
    return {tooth: teeth[tooth] for tooth in sorted(meshes)}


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

    def finish(tooth: int) -> Tooth:
        (frame, size), (surface, rim) = found[tooth], surfaces[tooth]
        capped = Solid(cap(surface, rim), frame, is_closed=True, name=f"Tooth {tooth}")
        crown = None if size is None else completed_crown(tooth, size, clouds[tooth], capped, rim)
        completed = Solid(crown, frame, is_closed=True) if crown else None
        return Tooth(tooth, meshes[tooth], frame, clouds[tooth], capped, completed)

    return dict(zip(new, on_all_cores(finish, new), strict=True))


def _key(numbered: tuple[int, Mesh]) -> tuple[int, str]:
    tooth, mesh = numbered
    if mesh.flaw:
        raise BadInput(f"Tooth {tooth} {mesh.flaw}. Repair it, or leave it out.")
    return fdi.checked(tooth), mesh.hash
