"""What outlives one call: the device, and what was prepared for earlier cases."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar

from cuspid.learning.device import Device
from cuspid_shared.mesh import MAX_TEETH

Value = TypeVar("Value")

MOST_TEETH, MOST_TRIANGLES = 4 * MAX_TEETH, 4_000_000  # about 400 MB
MOST_RESULTS, MOST_NETWORKS, MOST_SCANS = 128, 6, 4


class Cache(Generic[Value]):
    """The most recently used values, up to a total weight. What was added last is kept whatever it weighs."""

    def __init__(self, capacity: float, weigh: Callable[[Value], float] = lambda value: 1) -> None:
        self._room, self._weigh = capacity, weigh
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def add(self, values: Mapping[Any, Value]) -> None:
        with self._lock:
            for key, value in values.items():
                if key not in self._values:
                    self._values[key] = value
                    self._room -= self._weigh(value)
                self._values.move_to_end(key)
            while self._room < 0 and len(self._values) > len(values):
                self._room += self._weigh(self._values.popitem(last=False)[1])

    def made(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value that is kept, or else a new one."""
        if (value := self.get(key)) is None:
            self.add({key: (value := make())})
        return value


class Workspace:
    """Pass the same one to each call, and planning again is quick. Let go of it, and its patients are forgotten.

    Threads may share it. `device` is 'cpu', 'cuda' or 'cuda:1'; by default the best that there is.
    """

    def __init__(self, device: str | None = None) -> None:
        self.device = Device(device)
        self.teeth: Cache[Any] = Cache(MOST_TRIANGLES, lambda it: max(len(it.mesh.faces), MOST_TRIANGLES / MOST_TEETH))
        self.results: Cache[Any] = Cache(MOST_RESULTS)  # small ones: setups and measurements
        self.networks: Cache[Any] = Cache(MOST_NETWORKS)
        # Scans as the segmenter saw them, so that correcting them is quick.
        self.scans: Cache[Any] = Cache(MOST_TRIANGLES, lambda it: max(len(it.mesh.faces), MOST_TRIANGLES / MOST_SCANS))


DEFAULT_WORKSPACE = Workspace()  # for scripts that bring none of their own
