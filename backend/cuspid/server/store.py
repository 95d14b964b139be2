"""Meshes and files that clients have sent, so that planning again sends only poses."""

import threading
from collections import OrderedDict

from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.messages import Hashed

CAPACITY_BYTES = 256 << 20  # the largest case, welded
_BOOKKEEPING_BYTES = 1024


class Store:
    """The most recently used, by a hash that is always computed here and never taken from a client."""

    def __init__(self, capacity_bytes: int = CAPACITY_BYTES) -> None:
        self._free_bytes = capacity_bytes
        self._items: OrderedDict[str, Hashed] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, digest: str) -> Hashed | None:
        with self._lock:
            if digest in self._items:
                self._items.move_to_end(digest)
            return self._items.get(digest)

    def add(self, item: Hashed) -> None:
        digest = item.hash
        with self._lock:
            if digest not in self._items:
                self._items[digest] = item
                self._free_bytes -= _size(item)
            while self._free_bytes < 0:
                self._free_bytes += _size(self._items.popitem(last=False)[1])


def _size(item: Hashed) -> int:
    arrays = (item.vertices, item.faces) if isinstance(item, Mesh) else (item.content,)
    return sum(array.nbytes for array in arrays) + _BOOKKEEPING_BYTES
