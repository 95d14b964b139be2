"""Many independent jobs, on all of this machine's cores or on a Dask cluster."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from importlib.util import find_spec
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TypeVar

from cuspid_shared.errors import BackendUnavailable, BadInput, CuspidError, Option

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
CONNECT_S = 10
MOST_ON_WINDOWS = 61  # processes that it can wait for at once


def each(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[Item, Result | CuspidError]]:
    """Each item with its result or its failure, as they finish. One failure, even a crash, does not stop the others."""
    crashed = []
    with _cluster(scheduler) if scheduler else _processes(min(jobs or os.cpu_count() or 1, len(items) or 1)) as pool:
        futures = {pool.submit(work, item): item for item in items}
        try:
            for future in as_completed(futures):
                error, item = future.exception(), futures[future]
                if isinstance(error, BrokenExecutor) and len(items) > 1:
                    crashed.append(item)
                elif error is None:
                    yield item, future.result()
                else:
                    yield item, error if isinstance(error, CuspidError) else _unexpected(error)
        finally:
            for future in futures:
                future.cancel()
    # A dead worker takes the whole pool's jobs with it. Halving them finds the one that is to blame.
    for half in filter(None, (crashed[: len(crashed) // 2], crashed[len(crashed) // 2 :])):
        yield from each(work, half, jobs)


def _unexpected(error: BaseException) -> CuspidError:
    if isinstance(error, BrokenExecutor):
        return CuspidError(
            "Its process died, perhaps for lack of memory. Try it alone, or with fewer ", Option("jobs"), "."
        )
    return CuspidError(f"It failed unexpectedly ({type(error).__name__}: {error}). Try it alone for details.")


def _processes(count: int) -> Executor:
    count = min(count, MOST_ON_WINDOWS) if sys.platform == "win32" else count
    return ProcessPoolExecutor(count, get_context("spawn"), _become_worker, (max((os.cpu_count() or 1) // count, 1),))


def _become_worker(threads: int) -> None:
    """Takes only this worker's share of the cores, and does not outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches every worker, and each would print a traceback
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    if not os.environ.get("CUSPID_DEVICE"):  # a CUDA context for each core would fill the card
        os.environ["CUSPID_DEVICE"] = "cpu"
    if parent := parent_process():
        Thread(target=_exit_after, args=(parent.join,), daemon=True).start()


def _exit_after(wait: Callable[[], None]) -> None:
    wait()
    os._exit(1)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
    if not find_spec("distributed"):
        raise BadInput(Option("scheduler"), ' needs Dask. In the checkout, run: pip install ".[dask]"')
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackendUnavailable(f"No Dask scheduler answers at {scheduler}. Check its address.") from error
    with client:
        yield client.get_executor(pure=False)
