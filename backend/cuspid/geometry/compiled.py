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


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        except RuntimeError:  # no folder for the cache is writable, so each process compiles for itself
            return numba.njit(nogil=True, error_model="numpy", **options)(function)

    return compiled


kernel = _compiler()
# For loops that allocate nothing: counting references to their arrays would cost more than their arithmetic.
tight_kernel = _compiler(_nrt=False)
inlined_kernel = _compiler(_nrt=False, forceinline=True)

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
