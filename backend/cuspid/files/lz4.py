"""LZ4 blocks, as VTK writes them. The standard library has no reader, and the format is tiny."""

import numpy as np

from cuspid.geometry.compiled import kernel

MORE, SHORTEST_MATCH = 15, 4  # a length of 15 goes on in the next bytes
MOST_GROWTH = 256


def decompress(block: bytes, most: int) -> bytes:
    out = np.empty(min(most, MOST_GROWTH * len(block)), np.uint8)
    if (size := _unpack(np.frombuffer(block, np.uint8), out)) < 0:
        raise ValueError("its LZ4 data is damaged")
    return out[:size].tobytes()


@kernel
def _unpack(block: np.ndarray, out: np.ndarray) -> int:
    """Runs of bytes as they are, each followed by a repeat of earlier output. Gives the size, or -1."""
    at = size = 0
    while at < len(block):
        token = np.int64(block[at])
        count, at = _length(block, at + 1, token >> 4)
        if at + count > len(block) or size + count > len(out):
            return -1
        out[size : size + count] = block[at : at + count]
        at, size = at + count, size + count
        if at + 2 > len(block):
            break
        back = np.int64(block[at]) + 256 * np.int64(block[at + 1])
        count, at = _length(block, at + 2, token & MORE)
        if not 0 < back <= size or size + count + SHORTEST_MATCH > len(out):
            return -1
        for _ in range(count + SHORTEST_MATCH):  # it may run into what it writes
            out[size] = out[size - back]
            size += 1
    return size


@kernel
def _length(block: np.ndarray, at: int, length: int) -> tuple[int, int]:
    goes_on = length == MORE
    while goes_on and at < len(block):
        length, goes_on, at = length + int(block[at]), block[at] == 255, at + 1
    return length, at
