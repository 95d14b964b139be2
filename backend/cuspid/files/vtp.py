"""VTK PolyData in XML: polygons and strips in any number of pieces, as text, base64 or raw, and maybe compressed."""

import base64
import lzma
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cuspid.geometry.parts import joined, part
from cuspid_shared.mesh import MAX_TRIANGLES_A_CASE, Mesh

from . import lz4
from .labels import labels_of_faces, split_by_face
from .polygons import fans, strips
from .size_checks import require_case_triangles

LABEL_ARRAYS = ("universal_id", "label", "labels", "predictedid")  # the first that is present counts
MOST_VALUES = 9 * MAX_TRIANGLES_A_CASE
# Each takes a block, and the most bytes that it may give.
INFLATERS: dict[str, Callable[[bytes, int], bytes]] = {
    "vtkZLibDataCompressor": lambda block, most: zlib.decompressobj().decompress(block, most),
    "vtkLZMADataCompressor": lambda block, most: lzma.LZMADecompressor().decompress(block, most),
    "vtkLZ4DataCompressor": lz4.decompress,
}


def count_triangles(path: Path) -> int:
    with path.open("rb") as file:
        return sum(map(int, re.findall(rb'NumberOf(?:Polys|Strips)="(\d+)"', file.read(1 << 16))))


def read(path: Path) -> dict[str, Mesh]:
    try:
        return _Document.parse(path.read_bytes()).parts()
    except (ElementTree.ParseError, zlib.error, lzma.LZMAError, LookupError, TypeError) as error:
        raise ValueError(f"it is cut short or damaged: {error}") from error


@dataclass(frozen=True)
class _Document:
    root: ElementTree.Element
    appended: memoryview
    appended_is_raw: bool

    @classmethod
    def parse(cls, content: bytes) -> "_Document":
        # Raw appended data is not XML, so it is cut off before parsing.
        head, found, tail = content.partition(b"<AppendedData")
        attributes, _, data = tail.partition(b"_")
        root = ElementTree.fromstring(head + b"</VTKFile>" if found else head)
        if root.get("compressor", "") not in ("", *INFLATERS):
            raise ValueError("it is compressed with something other than zlib, LZ4 or LZMA")
        return cls(root, memoryview(data), b"raw" in attributes)

    def parts(self) -> dict[str, Mesh]:
        pieces, total = [], 0
        for element in self.root.findall("PolyData/Piece"):
            if _count(element, "Polys") or _count(element, "Strips"):
                pieces.append(self._piece(element))
                require_case_triangles(total := total + len(pieces[-1][0].faces))
        if not pieces:
            raise ValueError("it holds no polygons")
        whole, labels = joined(mesh for mesh, _ in pieces), [own for _, own in pieces if own is not None]
        if not labels:
            return {"": part(whole.vertices, whole.faces)}
        if len(labels) < len(pieces):
            raise ValueError("only some of its pieces have labels")
        return split_by_face(whole.vertices, whole.faces, np.concatenate(labels))

    def _piece(self, piece: ElementTree.Element) -> tuple[Mesh, np.ndarray | None]:
        """With each triangle's label, if there are any."""
        points = int(piece.attrib["NumberOfPoints"])
        vertices = self._array(piece.find("Points/DataArray"), 3 * points).reshape(-1, 3).astype(float)
        cell_count, found = _count(piece, "Verts") + _count(piece, "Lines"), []
        for kind, triangulated in (("Polys", fans), ("Strips", strips)):  # cell data comes in this order
            if count := _count(piece, kind):
                ends = self._array(piece.find(f"{kind}/DataArray[@Name='offsets']"), count).astype(np.int64)
                corners = self._array(piece.find(f"{kind}/DataArray[@Name='connectivity']"), int(ends.max()))
                faces, cells = triangulated(corners.astype(np.int64), np.diff(ends, prepend=0))
                found.append((faces, cell_count + cells))
                cell_count += count
        faces, cells = map(np.concatenate, zip(*found, strict=True))
        if len(faces) and not 0 <= faces.min() <= faces.max() < points:
            raise ValueError("a face names a vertex that is not there")

        by_cell, by_point = (
            {array.get("Name", "").lower(): array for array in piece.findall(f"{kind}/DataArray")}
            for kind in ("CellData", "PointData")
        )
        for name in LABEL_ARRAYS:
            if name in by_cell:
                return Mesh(vertices, faces), self._array(by_cell[name], cell_count)[cells]
            if name in by_point:
                return Mesh(vertices, faces), labels_of_faces(faces, self._array(by_point[name], points))
        return Mesh(vertices, faces), None

    def _array(self, element: ElementTree.Element | None, count: int) -> np.ndarray:
        if element is None or not 0 < count <= MOST_VALUES:
            raise ValueError("it has no points or polygons, or too many")
        if element.attrib["format"] == "ascii":
            values = np.array((element.text or "").split(), float)
        else:
            kind = self._dtype(element.attrib["type"])
            values = np.frombuffer(self._bytes(element, count * kind.itemsize), kind)
        if len(values) != count:
            raise ValueError(f"its array {element.get('Name', 'Points')} has {len(values):,} values, not {count:,}")
        return values

    def _dtype(self, name: str) -> np.dtype:
        if not re.fullmatch(r"U?Int(8|16|32|64)|Float(32|64)", name):
            raise ValueError(f"it has an array of the type {name}")
        return np.dtype(name.lower()).newbyteorder(">" if self.root.get("byte_order") == "BigEndian" else "<")

    def _bytes(self, element: ElementTree.Element, size: int) -> bytes:
        """An array's bytes. Their header is the length, or (blocks, block size, last size, each block's length)."""
        if element.attrib["format"] == "appended":
            stream = _Stream(self.appended[int(element.attrib["offset"]) :], self.appended_is_raw)
        else:
            stream = _Stream(memoryview("".join((element.text or "").split()).encode()), raw=False)
        word = self._dtype(self.root.get("header_type", "UInt32"))
        first = int(np.frombuffer(stream.take(word.itemsize), word)[0])
        if not self.root.get("compressor"):
            return stream.take(first)
        data = bytearray()
        for length in np.frombuffer(stream.take((2 + first) * word.itemsize), word)[2:].tolist():
            if len(data) <= size:  # never inflate much past what the counts call for
                data += INFLATERS[self.root.attrib["compressor"]](stream.take(length), size + 1 - len(data))
        return bytes(data)


def _count(piece: ElementTree.Element, kind: str) -> int:
    return int(piece.get(f"NumberOf{kind}", 0))


class _Stream:
    """Bytes from raw data or from base64, in which writers may or may not pad the header apart from the data."""

    def __init__(self, source: memoryview, raw: bool) -> None:
        self.source, self.raw, self.ready = source, raw, b""

    def take(self, count: int) -> bytes:
        while (missing := count - len(self.ready)) > 0:
            length = missing if self.raw else -(-missing // 3) * 4
            chunk, self.source = self.source[:length], self.source[length:]
            more = bytes(chunk) if self.raw else base64.b64decode(chunk, validate=True)
            if not more:
                raise ValueError("it is cut short")
            self.ready += more
        taken, self.ready = self.ready[:count], self.ready[count:]
        return taken
