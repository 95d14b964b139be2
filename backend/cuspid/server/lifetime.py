"""What happens around the server's loop: warming up at the start, and leaving with the parent."""

import ctypes
import logging
import os
import platform
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack

from cuspid.workspace import Workspace
from cuspid_shared.files.scratch import temporary_folder

from . import handlers

log = logging.getLogger(__name__)
_M_ARENA_MAX = -8


def warm_up_in_background(workspace: Workspace) -> None:
    """Import every feature, then call each one's `warm_up`, so that the first request finds the work done."""

    def warm_up() -> None:
        for step in (handlers.load, lambda it: getattr(handlers.load(it), "warm_up", lambda _: None)(workspace)):
            for feature in sorted(handlers.FEATURES, key=lambda feature: feature not in ("intake", "planning")):
                try:
                    step(feature)
                except Exception:  # the request that needs this feature will meet the failure again, and report it
                    log.exception("Warming up %s failed", feature)

    threading.Thread(target=warm_up, name="cuspid-warm-up", daemon=True).start()


def share_one_heap() -> None:
    """glibc gives each thread a heap, and each would in time grow to the size of all the caches. Call this first."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def begin(exit_with_parent: bool) -> Callable[[], None]:
    """Gives the way out, which takes every temporary file along: they may be patients' scans."""
    scratch = ExitStack()
    tempfile.tempdir = str(scratch.enter_context(temporary_folder()))

    def leave(*signal_arguments: object) -> None:
        scratch.close()
        os._exit(0)  # without waiting for workers, whose results nobody would read

    signal.signal(signal.SIGTERM, leave)
    if exit_with_parent:
        _when_parent_ends(leave)
    return leave


def _when_parent_ends(action: Callable[[], None]) -> None:
    """Call `action` once standard input closes, which the system does for a parent however it ends."""
    # On Windows a pending read of descriptor 0 blocks the loading of DLLs, so the pipe is moved off it.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        while os.read(pipe, 1024):
            pass
        action()

    threading.Thread(target=watch, name="cuspid-parent", daemon=True).start()
