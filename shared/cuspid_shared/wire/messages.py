"""Plain data, arrays, meshes, settings and plans as bytes. Nothing is unpickled, and arrays are checked on arrival.

A message is the length of its header (8 bytes), the header in msgpack, then the arrays' raw buffers.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgpack
import numpy as np

from ..errors import BadInput
from ..mesh import Mesh
from ..plan import Plan
from ..settings import Settings

_TAG = "cuspid:type"
_DTYPES = frozenset(np.dtype(code).newbyteorder("<").str for code in "?bBhHiIqQefd")
_ALIGNMENT = 8
# Python objects take up to 80 times the room of their msgpack, so bulk must travel as arrays.
MAX_HEADER_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Upload:
    """The bytes (N,) of a file that many requests need, such as a trained model."""

    content: np.ndarray

    @cached_property
    def hash(self) -> str:
        return "file:" + hashlib.sha256(self.content.data).hexdigest()


# What the backend keeps by hash, so that it is sent only once.
Hashed = Mesh | Upload


def malformed(cause: object) -> BadInput:
    return BadInput(f"A message was malformed ({cause}). Use the same version of Cuspid at both ends.")


def encode(value: Any, in_full: Callable[[Hashed], bool] = lambda item: True) -> list[memoryview]:
    """The message as buffers to send in order; arrays are not copied. What is not sent `in_full` goes by hash."""
    buffers: list[memoryview] = []
    offset = 0

    def plain(item: Any) -> Any:
        nonlocal offset
        match item:
            case np.ndarray():
                array = item.astype(item.dtype.newbyteorder("<"), order="C", copy=False)
                if array.dtype.str not in _DTYPES:
                    raise TypeError(f"an array of {item.dtype} cannot be sent")
                start, padding = offset, -array.nbytes % _ALIGNMENT
                buffers.extend([array.reshape(-1).view(np.uint8).data, memoryview(bytes(padding))])
                offset += array.nbytes + padding
                return {_TAG: "array", "dtype": array.dtype.str, "shape": array.shape, "offset": start}
            case np.generic():
                return item.item()
            case Mesh() | Upload() if not in_full(item):
                return {_TAG: "hash", "hash": item.hash}
            case Mesh():
                return {_TAG: "mesh", "vertices": item.vertices, "faces": item.faces}
            case Upload():
                return {_TAG: "upload", "content": item.content}
            case Plan():
                fields = item.to_dict()
                for tooth, poses in item.poses.items():  # far quicker to read as arrays than as lists
                    fields["teeth"][str(tooth)]["poses"] = poses
                return {_TAG: "plan", "fields": fields}
            case Settings():
                return {_TAG: "settings", "fields": item.to_dict()}
        raise TypeError(f"a {type(item).__name__} cannot be sent")

    header = msgpack.packb(value, default=plain)
    header = len(header).to_bytes(8, "little") + header + bytes(-len(header) % _ALIGNMENT)
    return [memoryview(header), *buffers]


def decode(data: bytes | bytearray | memoryview, receive: Callable[[Hashed | str], object] = lambda item: item) -> Any:
    """The value of a message. Each mesh, upload or hash is replaced by what `receive` gives for it."""
    view = memoryview(data)
    header_bytes = int.from_bytes(view[:8], "little")
    if header_bytes > min(len(view) - 8, MAX_HEADER_BYTES):
        raise malformed("its header is cut short or too long")
    buffers = view[8 + header_bytes + -header_bytes % _ALIGNMENT :]
    taken = 0

    def built(fields: dict[Any, Any]) -> Any:
        nonlocal taken
        match fields.get(_TAG):
            case None:
                return fields
            case "array":
                array = _array(buffers, taken, fields)
                taken += array.nbytes + -array.nbytes % _ALIGNMENT
                return array
            case "hash" if isinstance(fields["hash"], str):
                return receive(fields["hash"])
            case "mesh":
                return receive(_mesh(fields["vertices"], fields["faces"]))
            case "upload" if isinstance(fields["content"], np.ndarray):
                return receive(Upload(fields["content"].flatten()))
            case "plan":
                return Plan.from_dict(fields["fields"])
            case "settings":
                return Settings.from_stored(fields["fields"])
        raise ValueError("it holds a value of unknown type")

    try:
        return msgpack.unpackb(view[8 : 8 + header_bytes], object_hook=built, strict_map_key=False)
    except (ValueError, TypeError, KeyError, OverflowError, msgpack.UnpackException) as error:
        raise malformed(f"{type(error).__name__}: {error}") from error


def _array(buffers: memoryview, offset: int, fields: dict[str, Any]) -> np.ndarray:
    """Arrays follow one another, so a message cannot stand for more bytes than it holds."""
    dtype, shape = fields["dtype"], fields["shape"]
    if dtype not in _DTYPES or len(shape) > 8 or not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError("an array has an unknown dtype or shape")
    if fields["offset"] != offset:
        raise ValueError("an array is out of place")
    return np.frombuffer(buffers, dtype, math.prod(shape), offset).reshape(shape)


def _mesh(vertices: Any, faces: Any) -> Mesh:
    """Only what indexing needs is checked here: what is wrong with a tooth is said where its number is known."""
    for array, kinds in ((vertices, "f"), (faces, "iu")):
        if not isinstance(array, np.ndarray) or array.shape[1:] != (3,) or array.dtype.kind not in kinds:
            raise ValueError("a mesh is not two arrays of three columns")
    if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise ValueError("a mesh has a face without vertices")
    return Mesh(vertices.copy(), faces.astype(np.int32))  # copies, so that a kept mesh does not keep the whole message
