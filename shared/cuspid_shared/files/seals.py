"""A line in a mesh, a picture or a scene that says what Cuspid wrote it as, and whether it has changed since.

It lies where the format has room for a comment, so no list of files has to be kept, or to travel with them.
"""

import re
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

_SEAL = re.compile(rb"Cuspid ([a-z ]{1,30}) ([0-9a-f]{8})\.")
_NEAR_AN_END = 256  # bytes


def seal(file: Path, kind: str) -> None:
    data, put = file.read_bytes(), _PLACES[file.suffix.lower()]
    blank = f"Cuspid {kind} 00000000.".encode()
    sealed = put(data, blank)
    checksum = _checksum(sealed, sealed.index(blank) + len(blank) - 9)
    file.write_bytes(put(data, blank.replace(b"00000000", checksum)))


def sealed_as(file: Path) -> str | None:
    if file.suffix.lower() not in _PLACES:
        return None
    with file.open("rb") as opened:
        for start in (0, max(file.stat().st_size - _NEAR_AN_END, 0)):
            opened.seek(start)
            if found := _SEAL.search(opened.read(_NEAR_AN_END)):
                return found[1].decode() if _checksum(file.read_bytes(), start + found.start(2)) == found[2] else None
    return None


def _checksum(data: bytes, digits_at: int) -> bytes:
    """Of all but its own digits, the full stop, and the checksum of its own that PNG puts after them."""
    view, rest = memoryview(data), digits_at + 9 + 4 * data.startswith(b"\x89PNG")
    return b"%08x" % zlib.crc32(view[rest:], zlib.crc32(view[:digits_at]))


def _in_stl(data: bytes, line: bytes) -> bytes:
    return line.ljust(80) + data[80:]


def _in_obj(data: bytes, line: bytes) -> bytes:
    return data + b"\n# " + line + b"\n"


def _in_ply(data: bytes, line: bytes) -> bytes:
    magic, form, rest = data.split(b"\n", 2)
    return b"\n".join([magic, form, b"comment " + line, rest])


def _in_glb(data: bytes, line: bytes) -> bytes:
    """As the first field of its JSON, whose length stays a multiple of four."""
    field = b'"extras":{"cuspid":"%s"},' % line
    field += b" " * (-len(field) % 4)
    lengths = (length + len(field) for length in struct.unpack_from("<II", data, 8))
    return data[:8] + struct.pack("<II", *lengths) + data[16:21] + field + data[21:]


def _in_png(data: bytes, line: bytes) -> bytes:
    """A text chunk, before the closing one."""
    chunk = b"tEXtSoftware\0" + line
    return data[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[-12:]


def _in_mp4(data: bytes, line: bytes) -> bytes:
    return data + struct.pack(">I", 8 + len(line)) + b"free" + line


def _in_blend(data: bytes, line: bytes) -> bytes:
    """A frame that Zstandard skips."""
    return data + struct.pack("<II", 0x184D2A50, len(line)) + line


_PLACES: dict[str, Callable[[bytes, bytes], bytes]] = {
    ".stl": _in_stl,
    ".obj": _in_obj,
    ".ply": _in_ply,
    ".glb": _in_glb,
    ".png": _in_png,
    ".mp4": _in_mp4,
    ".blend": _in_blend,
}
