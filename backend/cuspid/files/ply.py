"""PLY, binary and text, through trimesh."""

import io
import re
from pathlib import Path

import numpy as np

from cuspid.geometry.parts import part
from cuspid_shared.mesh import Mesh


def count_triangles(path: Path) -> int:
    with path.open("rb") as file:
        return sum(map(int, re.findall(rb"element\s+face\s+(\d+)", file.read(1 << 16).partition(b"end_header")[0])))


def read(path: Path) -> dict[str, Mesh]:
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    header, end, body = path.read_bytes().partition(b"end_header")
    header = re.sub(rb"(?m)^(comment|obj_info)\b.*\n", b"", header)  # remarks come in any encoding
    try:
        loaded = load_ply(io.BytesIO(header + end + body), fix_texture=False, skip_materials=True)
        vertices = np.asarray(loaded.get("vertices", ()), float).reshape(-1, 3)
        faces = np.asarray(triangulate_quads(loaded.get("faces", ())), np.int64).reshape(-1, 3)
    except Exception as error:  # trimesh raises whatever the damage leads to
        raise ValueError("it is cut short or damaged, or mixes triangles with other polygons") from error
    if len(faces) < count_triangles(path):
        raise ValueError("it is cut short")
    return {"": part(vertices, faces)}
