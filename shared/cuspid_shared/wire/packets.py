"""What passes over the socket: small msgpack maps, each with the protocol's version, a request's id and a kind.

A long message is cut into parts, so that neither end stalls on it and clients take turns.
"""

from collections.abc import Iterator
from typing import Any

import msgpack
import numpy as np

from .. import __version__, errors
from ..records import conformed
from .messages import malformed

PROTOCOL = 1
PART_BYTES = 1 << 20
MAX_PACKET_BYTES = PART_BYTES + 1024
MAX_MESSAGE_BYTES = 1280 << 20  # the largest case, start and target, as binary STL files
HEARTBEAT_S = 1.0
LONGEST_TEXT, MOST_FAULTS = 10_000, 500  # of an error

Packet = dict[str, Any]

_FIELDS: dict[str, dict[str, type]] = {
    # To the backend.
    "request": {"size": int, "data": bytes},
    "taken": {},  # a piece has been dealt with, so another may be sent
    "cancel": {},
    # To the client.
    "progress": {"share": float, "doing": str},  # also the heartbeat
    "missing": {"hashes": list},  # send the request again with these meshes in full
    "piece": {"size": int, "data": bytes},
    "result": {"size": int, "data": bytes},
    "error": {"type": str, "message": str},  # and `parts`, with each option as its name and value, and `faults`
}
_ERRORS = {kind.__name__: kind for kind in errors.CuspidError.__subclasses__()}
_OF_THE_CONNECTION = 0  # the id of an error that answers an unreadable packet


def pack(kind: str, request_id: int, **fields: Any) -> bytes:
    packet: bytes = msgpack.packb(
        {"protocol": PROTOCOL, "version": __version__, "id": request_id, "kind": kind, **fields},
        unicode_errors="replace",
    )
    return packet


def unpack(data: bytes) -> Packet:
    try:
        packet = msgpack.unpackb(data, max_array_len=4096, max_map_len=16)
        if (packet["protocol"], packet["version"]) != (PROTOCOL, __version__):
            raise errors.BackendUnavailable(
                f"Cuspid {__version__} (protocol {PROTOCOL}) cannot work with Cuspid {packet['version']!s:.20} "
                f"(protocol {packet['protocol']!s:.20}). Install the same version of the add-on and the backend."
            )
        for name, kind in {"id": int, **_FIELDS[packet["kind"]]}.items():
            if type(packet[name]) is not kind:
                raise TypeError(f"{name} is not {kind.__name__}")
    except (ValueError, TypeError, KeyError, msgpack.UnpackException) as error:
        raise malformed(f"{type(error).__name__}: {error!s:.100}") from error
    return packet


def pack_error(error: errors.CuspidError, request_id: int = _OF_THE_CONNECTION) -> bytes:
    parts = [part if isinstance(part, errors.Option) else part[:LONGEST_TEXT] for part in error.args]
    fields = {"message": str(error)[:LONGEST_TEXT], "parts": parts, "faults": error.faults[:MOST_FAULTS]}
    return pack("error", request_id, type=type(error).__name__, **fields)


def concerns(packet: Packet, request_id: int) -> bool:
    """False for late answers to an earlier request."""
    return packet["id"] in (request_id, _OF_THE_CONNECTION)


def error_of(packet: Packet) -> errors.CuspidError:
    try:
        parts = [part if isinstance(part, str) else errors.Option(*part) for part in packet["parts"]]
        faults = conformed(packet["faults"], list[errors.Fault])
    except (KeyError, TypeError, ValueError) as error:
        return malformed(f"{type(error).__name__}: {error!s:.100}")
    return _ERRORS.get(packet["type"], errors.CuspidError)(*parts, faults=faults)


def require_within_limit(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise errors.BadInput(
            f"The data is {size >> 20} MB, and the most is {MAX_MESSAGE_BYTES >> 20} MB. "
            "Decimate the meshes, or leave out files that are not teeth."
        )


def parts(kind: str, request_id: int, buffers: list[memoryview]) -> Iterator[bytes]:
    """The packets that carry one message."""
    size = sum(map(len, buffers))
    require_within_limit(size)
    part = bytearray()
    for buffer in buffers:
        while len(part) + len(buffer) > PART_BYTES:
            room = PART_BYTES - len(part)
            yield pack(kind, request_id, size=size, data=part + buffer[:room])
            part, buffer = bytearray(), buffer[room:]
        part += buffer
    yield pack(kind, request_id, size=size, data=part)


class Assembly:
    """Joins parts into messages. Room is reserved at the first part, so that a lack of it is found at once."""

    def __init__(self) -> None:
        self._message, self._filled = memoryview(b""), 0

    def add(self, packet: Packet) -> memoryview | None:
        """The message, once this part completes it."""
        if not self._filled:
            self._message = _room_for(packet["size"])
        message, end = self._message, self._filled + len(packet["data"])
        if end > len(message):
            raise malformed("it is longer than it says")
        message[self._filled : end] = packet["data"]
        if end < len(message):
            self._filled = end
            return None
        self._message, self._filled = memoryview(b""), 0
        return message


def _room_for(size: int) -> memoryview:
    require_within_limit(size)
    try:
        return np.empty(max(size, 0), np.uint8).data  # costs nothing until it is filled
    except MemoryError as error:
        raise errors.CuspidError(
            f"There is not enough memory for {size >> 20} MB of data. Decimate the meshes, or close other programs."
        ) from error
