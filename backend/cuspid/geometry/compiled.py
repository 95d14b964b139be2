"""How the hot loops are compiled, and how they share the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
kernel = numba.njit(**_OPTIONS)
# For loops that allocate nothing: counting references to their arrays would cost more than their arithmetic.
_UNCOUNTED: dict[str, Any] = _OPTIONS | {"_nrt": False}
tight_kernel = numba.njit(**_UNCOUNTED)
inlined_kernel = numba.njit(forceinline=True, **_UNCOUNTED)

THREADS = min(int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or os.cpu_count() or 1), 8)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order. Threads suffice, because the kernels and numpy release the interpreter."""
    items = list(items)
    if min(THREADS, len(items)) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))
