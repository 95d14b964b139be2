"""Meshes and files that clients have sent, so that planning again sends only poses."""

from cuspid.workspace import Cache
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.messages import Hashed

CAPACITY_BYTES = 256 << 20  # the largest case, welded
_BOOKKEEPING_BYTES = 1024


def new_store(capacity_bytes: int = CAPACITY_BYTES) -> Cache[Hashed]:
    """Key it by hashes that are computed here, and never by one that a client gives."""
    return Cache(capacity_bytes, _size)


def _size(item: Hashed) -> int:
    arrays = (item.vertices, item.faces) if isinstance(item, Mesh) else (item.content,)
    return sum(array.nbytes for array in arrays) + _BOOKKEEPING_BYTES
