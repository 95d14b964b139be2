"""How the hot loops are compiled, and how they share the cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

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
    with small_matrices(), ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


_lock, _users, _limit = threading.Lock(), 0, ExitStack()


@contextmanager
def small_matrices() -> Iterator[None]:
    """Keeps BLAS on one thread for as long as anyone is inside. Its spinning threads would starve ours and torch's."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()
