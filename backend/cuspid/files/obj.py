"""Wavefront OBJ: its named objects, or its labelled parts where a JSON file of labels lies beside it.

The vertices keep their count and order, on which the labels rely.
"""

import json
import re
from pathlib import Path

import numpy as np

from cuspid.geometry.parts import part
from cuspid_shared.mesh import Mesh

from .labels import split_by_vertex
from .polygons import coordinates, fans, named, occurrences, text_of
from .size_checks import MOST_MESHES

# Vertices and faces are matched a run of lines at a time.
STATEMENTS = re.compile(
    r"(?P<vertices>(?:\n[ \t]*v[ \t].*)++)|(?P<faces>(?:\n[ \t]*f[ \t].*)++)|\n[ \t]*(?P<kind>[og])\b(?P<name>.*)"
)
VALUES = re.compile(r"\n[ \t]*[vf]([^#\n]*)")


def count_triangles(path: Path) -> int:
    return occurrences(path, b"\nf ")


def is_one_surface(path: Path) -> bool:
    return max(occurrences(path, b"\no "), occurrences(path, b"\ng ")) < 2


def read(path: Path) -> dict[str, Mesh]:
    text = text_of(path).replace("\\\n", " ")
    points: list[str] = []
    polygons: list[str] = []
    points_before: list[int] = []  # by polygon: negative indices count back from there
    starts: dict[str, list[tuple[str, int]]] = {"o": [], "g": []}
    for match in STATEMENTS.finditer("\n" + text):
        if match["vertices"]:
            points += VALUES.findall(match["vertices"])
        elif match["faces"]:
            polygons += (rows := VALUES.findall(match["faces"]))
            points_before += [len(points)] * len(rows)
        else:
            starts[match["kind"]].append((match["name"].strip(), len(polygons)))
    if "\0" in text or not polygons:
        raise ValueError("it holds no faces, or is not UTF-8 text")

    vertices = coordinates(points)
    indices = re.sub(r"/\S*", "", "\n".join(polygons))
    sizes = np.fromiter(map(len, map(str.split, indices.split("\n"))), np.int64)
    corners = np.fromiter(map(int, indices.split()), np.int64)
    faces, polygon = fans(np.where(corners < 0, corners + np.repeat(points_before, sizes), corners - 1), sizes)
    whole = part(vertices, faces)
    # OBJ has no end mark. A file that stops in mid-line, with vertices still unused, was cut.
    if not text.endswith("\n") and len(whole.vertices) < 0.9 * len(vertices):
        raise ValueError("it is cut short")

    if (labels := _labels_beside(path)) is not None:
        return split_by_vertex(vertices, faces, labels)
    # More names than a case has meshes mark patches or single faces.
    starts = {kind: found if len(found) <= 4 * MOST_MESHES else [] for kind, found in starts.items()}
    objects = _runs(starts["o"], polygon)
    if len(objects) < 2:
        groups: dict[str, list[np.ndarray]] = {}  # unlike an object, a group may be taken up again
        for name, run in _runs(starts["g"], polygon):
            groups.setdefault(name, []).append(run)
        if len(groups) > 1 or not starts["o"]:
            objects = [(name, np.concatenate(runs)) for name, runs in groups.items()]
    return named((name, part(vertices, faces[run])) for name, run in objects)


def _runs(starts: list[tuple[str, int]], polygon: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Each name with the triangles from its first polygon up to the next name's, where it has any."""
    runs = np.split(np.arange(len(polygon)), np.searchsorted(polygon, [first for _, first in starts]))
    return [(name, run) for name, run in zip(["", *(name for name, _ in starts)], runs, strict=True) if len(run)]


def _labels_beside(path: Path) -> np.ndarray | None:
    for file in path.parent.iterdir():
        if (file.stem, file.suffix.lower()) == (path.stem, ".json"):
            try:
                content = json.loads(file.read_bytes())
                return np.array(content["labels"], float) if "labels" in content else None
            except (ValueError, TypeError, RecursionError) as error:
                raise ValueError(f"its labels in {file.name} are damaged: {error}") from error
    return None
