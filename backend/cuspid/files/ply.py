"""PLY, binary and text, with polygons of any mix of sizes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cuspid.geometry.compiled import kernel
from cuspid.geometry.parts import part
from cuspid_shared.mesh import Mesh

from .polygons import fans

TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"float": "f4", "double": "f8", "float32": "f4", "float64": "f8"}
TYPES |= {f"{sign}int{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
CORNER_LISTS = ("vertex_indices", "vertex_index")
_Column = tuple[np.ndarray, np.ndarray]  # the values end to end, and how many each row has


class _Property(NamedTuple):
    kind: np.dtype
    counter: np.dtype | None  # of its length, if it is a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: dict[str, _Property]


def count_triangles(path: Path) -> int:
    with path.open("rb") as file:
        return sum(map(int, re.findall(rb"element\s+face\s+(\d+)", file.read(1 << 16).partition(b"end_header")[0])))


def read(path: Path) -> dict[str, Mesh]:
    content = path.read_bytes()
    if not (end := re.search(rb"[\r\n][ \t]*end_header[ \t]*(\r?\n|\r)", content)):
        raise ValueError("it is cut short or is not PLY")
    # Remarks come in any encoding.
    lines = [line.decode("latin-1").lower().split() for line in content[: end.start()].splitlines()]
    try:
        form = next(words[1] for words in lines if words[:1] == ["format"])
        data = np.frombuffer(content, np.uint8, offset=end.end())
        if form == "ascii":
            data = np.array(data.tobytes().replace(b",", b".").split(), float)
        found = dict(_columns(_elements(lines, BYTE_ORDERS[form]), data))
        vertices = np.column_stack([found["vertex", axis][0] for axis in "xyz"]).astype(float)
        corners, sizes = next(found["face", name] for name in CORNER_LISTS if ("face", name) in found)
    except (LookupError, StopIteration) as error:
        raise ValueError("its header is damaged, or lists no vertices and faces") from error
    return {"": part(vertices, fans(corners.astype(np.int64), sizes)[0])}


def _elements(lines: list[list[str]], byte_order: str) -> list[_Element]:
    elements = []
    for words in filter(None, lines):
        if words[0] == "element":
            elements.append(_Element(words[1], int(words[2]), {}))
        elif words[0] == "property":
            *counter, kind = (np.dtype(byte_order + TYPES[word]) for word in words[1:-1] if word != "list")
            elements[-1].properties[words[-1]] = _Property(kind, counter[0] if counter else None)
    return elements


def _columns(elements: list[_Element], data: np.ndarray) -> Iterator[tuple[tuple[str, str], _Column]]:
    """The coordinates and the corners, by element and property. `data` is bytes, or the numbers of a text file."""
    at, is_text = 0, data.dtype == float
    for name, rows, properties in (element for element in elements if element.properties):
        if not 0 <= rows * len(properties) <= len(data) - at:
            raise ValueError("it is cut short")
        sizes = np.array([[kind.itemsize, counter.itemsize if counter else 0] for kind, counter in properties.values()])
        sizes = sizes.clip(max=1) if is_text else sizes
        is_big_endian = any(counter and counter.byteorder == ">" for _, counter in properties.values())
        starts, lengths, at = _walk(data, at, rows, sizes, is_big_endian)
        if at < 0:
            raise ValueError("it is cut short or damaged")
        for index, (key, (kind, _)) in enumerate(properties.items()):
            if key in ("x", "y", "z", *CORNER_LISTS):
                own, step = lengths[:, index].astype(np.int64), sizes[index, 0]
                places = np.repeat(starts[:, index] - step * (np.cumsum(own) - own), own) + step * np.arange(own.sum())
                at_every_byte = data if is_text else np.ndarray(max(len(data) - step + 1, 0), kind, data, strides=(1,))
                values = at_every_byte[places]
                yield (name, key), (values.astype(kind) if kind.kind == "f" else values, own)
    if is_text and at < len(data):  # after binary data, a newline or padding is common and means nothing
        raise ValueError("it holds more numbers than its header counts")


@kernel
def _walk(
    data: np.ndarray, at: int, rows: int, sizes: np.ndarray, is_big_endian: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """Where each row's values of each property begin and how many there are, both (rows, P); and the end, or -1.

    `sizes` (P, 2) are those of a value and of a list's length, which is 0 for a single value.
    """
    starts, lengths = np.empty((rows, len(sizes)), np.int64), np.ones((rows, len(sizes)), np.int32)
    for row in range(rows):
        for index in range(len(sizes)):
            digits = sizes[index, 1]
            if at + digits > len(data):
                return starts, lengths, -1
            length = 0.0 if digits else 1.0
            for digit in range(digits):
                length = 256 * length + data[at + (digit if is_big_endian else digits - 1 - digit)]
            if not 0 <= length * sizes[index, 0] <= len(data) - at - digits:
                return starts, lengths, -1
            starts[row, index], lengths[row, index] = at + digits, int(length)
            at += digits + int(length) * sizes[index, 0]
    return starts, lengths, at
