"""Folders for work in progress, which may hold a patient's name. They are never hidden, and never stay for good.

One is cleared when its job ends, fails or is told to stop. After a kill or a power cut, the next job there clears it.
"""

import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PREFIX = "cuspid-unfinished-"
_LOCK, _WORK = "lock", "work"
_NEW, _EARLIER, _ARRIVING = "new", "earlier", "arriving"  # in the work
_TO_LOCK_S = 60  # a job makes its folder, then takes the lock, and only then makes the work
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_in_use: set[Path] = set()


def is_scratch(path: Path) -> bool:
    return bool(re.fullmatch(_PREFIX + "[0-9a-f]{8}", path.name))


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private one, among the system's temporary files."""
    with _held(Path(tempfile.gettempdir()), 0o700, _remove) as work:
        yield work


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """One whose files get the permissions that `folder` gives, for `put_in_place`."""
    with _held(folder.absolute(), 0o777, _settle) as work, _cleared_when_stopped(work.parent):
        (work / _NEW).mkdir()
        yield work / _NEW


def put_in_place(scratch: Path, earlier: Sequence[Path]) -> None:
    """Exchange the files `earlier` for the scratch's: all or none, as Windows refuses to move one that is open.

    All the earlier ones leave before a new one arrives, so the folder never holds a mixture of two jobs.
    """
    work, folder, names = scratch.parent, scratch.parents[2], sorted(file.name for file in scratch.iterdir())
    for name in names if earlier else ():  # or a power cut could take both the earlier files and the new
        with (scratch / name).open("r+b") as file:
            os.fsync(file.fileno())
    if len(names) == 1 and all(file.name == names[0] for file in earlier):  # a lone file never goes missing
        (scratch / names[0]).replace(folder / names[0])
        return
    (work / _EARLIER).mkdir()
    moves = [(file, work / _EARLIER / file.name) for file in earlier]
    moves += [(scratch, work / _ARRIVING), *((work / _ARRIVING / name, folder / name) for name in names)]
    with ExitStack() as undo:
        for source, place in moves:
            undo.callback(source.replace(place).replace, source)
        undo.pop_all()


def _clear_abandoned(folder: Path, clear: Callable[[Path], None]) -> None:
    """The system drops a lock however its holder ends, so a job that still runs, on any machine, keeps its folder."""
    for top in filter(is_scratch, folder.glob(_PREFIX + "*")):
        with suppress(OSError):
            has_begun = (top / _WORK).exists() or time.time() - top.stat().st_mtime > _TO_LOCK_S
            if has_begun and not top.is_symlink():
                with (top / _LOCK).open("r+b") as lock:
                    _take(lock)
                    clear(top / _WORK)
                shutil.rmtree(top)


@contextmanager
def _held(parent: Path, mode: int, clear: Callable[[Path], None]) -> Iterator[Path]:
    _clear_abandoned(parent, clear)
    # Not mkdtemp: on Windows it shuts other users out, and retries a forbidden folder two billion times.
    (top := parent / f"{_PREFIX}{secrets.token_hex(4)}").mkdir(mode)
    try:
        with (top / _LOCK).open("wb") as lock:
            with suppress(OSError):  # on a disk without locks, nobody else can take this one either
                _take(lock)
            (top / _WORK).mkdir()
            try:
                yield top / _WORK
            finally:
                clear(top / _WORK)
    finally:
        if not (top / _WORK).exists():  # else a file is still open, and the next job tries again
            shutil.rmtree(top, ignore_errors=True)


def _take(lock: BinaryIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)


def _settle(work: Path) -> None:
    """An exchange that was cut short is first finished, or taken back if no new file had arrived."""
    folder, whole = work.parents[1], work / (_ARRIVING if (work / _ARRIVING).exists() else _EARLIER)
    for file in () if work.is_symlink() or whole.is_symlink() else list(whole.glob("*")):
        if not os.path.lexists(folder / file.name):
            file.replace(folder / file.name)
    if not work.is_symlink():
        _remove(work / _EARLIER)  # while it is still plain that these are outdated
    _remove(work)


@contextmanager
def _cleared_when_stopped(top: Path) -> Iterator[None]:
    """A program that handles these signals itself keeps its own way."""
    may_handle = threading.current_thread() is threading.main_thread()
    _in_use.add(top)
    for stop in _STOPS:
        if may_handle and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, _clear_and_stop)
    try:
        yield
    finally:
        _in_use.remove(top)
        for stop in _STOPS:
            if may_handle and not _in_use and signal.getsignal(stop) == _clear_and_stop:
                signal.signal(stop, signal.SIG_DFL)


def _clear_and_stop(stop: int, frame: object) -> None:
    for top in list(_in_use):
        with suppress(OSError):
            _settle(top / _WORK)
            shutil.rmtree(top)
    signal.signal(stop, signal.SIG_DFL)
    signal.raise_signal(stop)
    os._exit(128 + stop)  # a container's first process is not ended by a signal's default action
