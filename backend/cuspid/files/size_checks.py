"""What every mesh must be, and limits that can be checked before the teeth are told from the rest."""

from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import MAX_TEETH, MAX_TRIANGLES_A_CASE, MAX_TRIANGLES_A_SCAN, Mesh

MOST_MESHES = 3 * MAX_TEETH  # room for gums, attachments and brackets beside the teeth


def require_sound(mesh: Mesh, name: str) -> None:
    if mesh.flaw:
        raise BadInput(f"{name} {mesh.flaw}. Export it again, or remove it.")


def require_mesh_count(count: int) -> None:
    if count > MOST_MESHES:
        raise BadInput(
            f"There are {count:,} meshes, and a case has {MAX_TEETH} teeth at most. Give one stage of one case."
        )


def require_case_triangles(count: int) -> None:
    if count > MAX_TRIANGLES_A_CASE:
        raise BadInput(
            f"The case has {count:,} triangles or more, and the most is {MAX_TRIANGLES_A_CASE:,}. Decimate it."
        )


def require_scan_triangles(count: int, name: str) -> None:
    if count > MAX_TRIANGLES_A_SCAN:
        raise BadInput(
            f"{name} has {count:,} triangles, and the most for a scan is {MAX_TRIANGLES_A_SCAN:,}. Decimate it."
        )
