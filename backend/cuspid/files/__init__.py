"""Mesh formats, one module each. Meshes come in the files' own coordinates and units."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cuspid.geometry.parts import joined
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import MAX_TRIANGLES_A_SCAN, Mesh

from . import glb, obj, ply, size_checks, stl, vtp

FORMATS = {".stl": stl, ".obj": obj, ".ply": ply, ".glb": glb, ".vtp": vtp}


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Everything in one file, as one sound mesh."""
    file = Path(path)
    size_checks.require_case_triangles(count_triangles(file))
    mesh = joined(read_objects(file).values())
    size_checks.require_sound(mesh, file.name)
    return mesh


def count_triangles(file: Path) -> int:
    """From the header, or from a quick pass over text: never more than the file holds."""
    if file.suffix.lower() not in FORMATS:
        raise BadInput(f"{file.name} is not a mesh file that Cuspid reads. Save it as STL, OBJ, PLY, GLB or VTP.")
    with reading_errors(file):
        if file.exists() and not file.is_file():
            raise ValueError("it is not a regular file")
        module = FORMATS[file.suffix.lower()]
        count = int(module.count_triangles(file))
        # Named objects may be a whole case. Each of those meets the limit once it is read.
        if count > MAX_TRIANGLES_A_SCAN and (module in (stl, ply, vtp) or (module is obj and obj.is_one_surface(file))):
            size_checks.require_scan_triangles(count, file.name)
        return count


def read_objects(file: Path) -> dict[str, Mesh]:
    with reading_errors(file), np.errstate(all="ignore"):
        objects: dict[str, Mesh] = FORMATS[file.suffix.lower()].read(file)
        if not objects:
            raise ValueError("it holds no triangles")
        size_checks.require_scan_triangles(max(len(mesh.faces) for mesh in objects.values()), file.name)
        return objects


@contextmanager
def reading_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except (ValueError, OverflowError) as error:
        cause = "".join(filter(str.isprintable, str(error)[:200])).rstrip(".")
        raise BadInput(
            f"Cannot read {path.name} ({cause}). Export it again, or remove it if it is no tooth."
        ) from error
