"""STL, binary and text. Triangles stay unwelded, as the file has them."""

import os
import re
from pathlib import Path

import numpy as np

from cuspid_shared.mesh import Mesh

from .polygons import coordinates, named, occurrences, text_of

HEADER_BYTES = 84
CHUNK_TRIANGLES = 8192  # stays in the cache between reading and unpacking
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
# The same record with its corners as one run of bytes, which numpy copies several times faster.
_PACKED = np.dtype({"names": ["corners"], "formats": ["V36"], "offsets": [12], "itemsize": TRIANGLE.itemsize})


def count_triangles(path: Path) -> int:
    count = _binary_count(path)
    return occurrences(path, b"endloop") if count is None else count


def read(path: Path) -> dict[str, Mesh]:
    count = _binary_count(path)
    if count is None:
        return _read_text(text_of(path))
    corners, buffer = np.empty(count, _PACKED["corners"]), np.empty(CHUNK_TRIANGLES, _PACKED)
    with path.open("rb") as file:
        file.seek(HEADER_BYTES)
        for first in range(0, count, CHUNK_TRIANGLES):
            records = buffer[: count - first]
            if file.readinto(records.view(np.uint8).data) < records.nbytes:
                raise ValueError("it is cut short")
            corners[first : first + len(records)] = records["corners"]
    return {"": _loose(corners.view("<f4").reshape(-1, 3))}


def write_stl(mesh: Mesh, path: str | os.PathLike[str]) -> None:
    """Write a binary STL file."""
    corners = mesh.vertices.take(mesh.faces, axis=0)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles = np.zeros(len(corners), TRIANGLE)
    triangles["corners"] = corners
    triangles["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-30)
    with Path(path).open("wb") as file:
        file.write(b"Cuspid, millimetres".ljust(HEADER_BYTES - 4) + len(triangles).to_bytes(4, "little"))
        file.write(triangles.data)


def _binary_count(path: Path) -> int | None:
    """None for text. Binary files may begin with 'solid' too, so the size decides first."""
    with path.open("rb") as file:
        head = file.read(1024)
    stated = int.from_bytes(head[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    present, padding = divmod(path.stat().st_size - HEADER_BYTES, TRIANGLE.itemsize)
    if (present, padding) != (stated, 0) and b"\0" not in head and re.search(rb"(?i)solid|facet", head):
        return None
    if present < 0:
        raise ValueError("it is empty or cut short")
    if not stated and not padding:  # streaming writers leave the count at zero
        return present
    if present < stated or not stated or _holds_more_triangles(path, stated, present):
        raise ValueError(f"it is cut short or is not STL: its header counts {stated:,} triangles, not {present:,}")
    return stated


def _holds_more_triangles(path: Path, stated: int, present: int) -> bool:
    """Rather than padding, which repeats one byte or is a line of text."""
    with path.open("rb") as file:
        file.seek(HEADER_BYTES + stated * TRIANGLE.itemsize)
        rest = file.read(CHUNK_TRIANGLES * TRIANGLE.itemsize)
    return present > stated and len(set(rest)) > 1 and not re.fullmatch(rb"[\s -~]*[\0\x1a]*", rest)


def _read_text(text: str) -> dict[str, Mesh]:
    before, *pieces = re.split(r"\n[ \t]*+(?i:(end)?[ \t]*solid)(.*)", "\n" + text)
    ends, titles, bodies = pieces[::3], pieces[1::3], pieces[2::3]
    if not ends or [bool(end) for end in ends] != [False, True] * (len(ends) // 2):
        raise ValueError("it is cut short: each 'solid' needs its 'endsolid'")
    solids = [re.findall(r"vertex(.*)", body.lower()) for body in bodies[::2]]
    if any(len(rows) % 3 for rows in solids) or "vertex" in "".join([before, *bodies[1::2]]).lower():
        raise ValueError("a facet does not have three vertices, or stands outside every 'solid'")
    return named((title.strip(), _loose(coordinates(rows))) for title, rows in zip(titles[::2], solids, strict=True))


def _loose(corners: np.ndarray) -> Mesh:
    return Mesh(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
