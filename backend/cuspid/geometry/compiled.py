"""How the hot loops are compiled, and how they share the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
# For loops that allocate nothing: counting references to their arrays would cost more than their arithmetic.
tight_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)

THREADS = min(int(os.environ.get("OMP_NUM_THREADS") or numba.config.NUMBA_NUM_THREADS), 8)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order. Threads suffice, because the kernels and numpy release the interpreter."""
    items = list(items)
    if min(THREADS, len(items)) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))
