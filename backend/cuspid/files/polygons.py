"""What every format needs: text into numbers, polygons into triangles, and objects by name."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from cuspid_shared.mesh import MAX_TRIANGLES_A_CASE, Mesh

CHUNK_BYTES = 1 << 22
LONGEST_NAME = 200


def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def occurrences(path: Path, word: bytes) -> int:
    """Roughly how often a text file holds the word; the count stops once it is past every limit."""
    count = 0
    with path.open("rb") as file:
        while count <= MAX_TRIANGLES_A_CASE and (chunk := file.read(CHUNK_BYTES)):
            count += chunk.count(word)
    return count


def coordinates(rows: Sequence[str]) -> np.ndarray:
    """The first three numbers of each row, (N, 3). Some exporters write their locale's decimal comma."""
    if not all(map(str.strip, rows)):
        raise ValueError("a vertex has no coordinates")
    if not rows:
        return np.empty((0, 3))
    return np.loadtxt("\n".join(rows).replace(",", ".").split("\n"), usecols=(0, 1, 2), ndmin=2, comments=None)


def fans(corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Polygons, given as their corners end to end, as triangles (F, 3) and the polygon of each (F,)."""
    if (sizes < 3).any() or sizes.sum() != len(corners):
        raise ValueError("a face has fewer than three corners")
    polygon = np.repeat(np.arange(len(sizes)), sizes - 2)
    first = (np.cumsum(sizes) - sizes)[polygon]
    second = np.arange(len(polygon)) + 2 * polygon + 1
    return corners[np.column_stack([first, second, second + 1])], polygon


def strips(corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for triangle strips, in which every other triangle runs backward."""
    places, strip = fans(np.arange(len(corners)), sizes)
    first, second, third = places.T
    is_backward = (second - first + 1) % 2
    faces = corners[np.column_stack([second - 1 + is_backward, second - is_backward, third])]
    is_proper = (faces != np.roll(faces, 1, axis=1)).all(1)  # a strip repeats a corner to turn
    return faces[is_proper], strip[is_proper]


def named(objects: Iterable[tuple[str, Mesh]]) -> dict[str, Mesh]:
    """Objects by name. A repeated name gets a suffix as in Blender, so that no object is lost."""
    found: dict[str, Mesh] = {}
    repeats: dict[str, int] = {}
    for name, mesh in objects:
        free = name = "".join(letter if letter.isprintable() else " " for letter in name[:LONGEST_NAME])
        while free in found:
            repeats[name] = repeats.get(name, 0) + 1
            free = f"{name}.{repeats[name]:03}"
        found[free] = mesh
    return found
