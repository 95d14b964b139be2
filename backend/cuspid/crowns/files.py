"""Single crowns to and from mesh files."""

from pathlib import Path

from cuspid.intake import read_mesh, write_stl
from cuspid.intake.meshes.bodies import without_specks
from cuspid.intake.meshes.samples import sample
from cuspid.intake.meshes.units import girth, mm_per_unit, scaled
from cuspid.intake.options import Options
from cuspid_shared.errors import BadInput
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import CROWN
from cuspid_shared.mesh import Mesh

SUFFIXES = (".stl", ".obj", ".ply")


def read_crown(file: Path, tooth: int | None, units: str | None = None) -> tuple[Mesh, float]:
    """The crown in millimetres and without stray specks, and the length of the file's unit in millimetres."""
    mesh = read_mesh(file)
    if (points := sample(mesh)) is None:
        raise BadInput(f"{file.name} has no surface: its triangles have no area. Export it again.")
    stated = Options.checked(None, units, None, None).mm_per_unit
    mm = mm_per_unit({file.name: girth(points)}, {file.name: tooth} if tooth else {}, stated)
    return without_specks(scaled(mesh, mm), file.name), mm


def require_place(file: Path) -> None:
    if file.suffix.lower() not in SUFFIXES:
        raise BadInput(f"Cannot write a crown as {file.name}. Give a file name that ends in {', '.join(SUFFIXES)}.")
    require_replaceable(file, CROWN)


def write_crown(mesh: Mesh, file: Path, mm_per_file_unit: float = 1.0) -> None:
    mesh = scaled(mesh, 1 / mm_per_file_unit)
    with staged(file.parent, CROWN) as scratch:
        if file.suffix.lower() == ".stl":
            write_stl(mesh, scratch / file.name)
        else:
            import trimesh

            trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(scratch / file.name)
