"""Writing files so that nothing is lost: all of a job's files or none, over nothing but Cuspid's own earlier ones."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from ..errors import BadInput
from .kinds import kind_of
from .scratch import put_in_place, scratch_in
from .seals import seal

_inputs: ContextVar[frozenset[object]] = ContextVar("inputs", default=frozenset())


@contextmanager
def staged(folder: str | os.PathLike[str], kind: str | None = None, outdated: str | None = None) -> Iterator[Path]:
    """A scratch folder, whose files go into `folder` once all are written. Each may replace only one of its own kind.

    Meshes and pictures do not show who wrote them, so they are sealed as being of this `kind`. Earlier files of the
    kind whose names match the pattern `outdated` are removed.
    """
    folder = Path(folder)
    try:
        if file := next(filter(Path.is_file, (folder, *folder.parents)), None):
            raise BadInput(f"{file} is a file, and a folder is needed there. Give a folder's name.")
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_in(folder) as scratch:
            yield scratch
            kinds = {folder / file.name: kind_of(file) or _sealed(file, kind) for file in sorted(scratch.iterdir())}
            earlier = list(filter(os.path.lexists, kinds))
            for file in earlier:
                require_replaceable(file, kinds[file])
            if outdated:
                others = (it for it in folder.iterdir() if re.fullmatch(outdated, it.name) and it not in kinds)
                earlier += [file for file in others if kind_of(file) == kind and not _is_input(file)]
            put_in_place(scratch, earlier)
    except OSError as error:
        cause = error.strerror or error
        raise BadInput(
            f"Cannot write to {folder}: {cause}. Choose a folder that is writable and has room, and close any program "
            "that has its files open."
        ) from error


def require_replaceable(file: Path, kind: str | None) -> None:
    """`staged` sees to this at the end. A long job asks first too, so that its time is not wasted."""
    if not os.path.lexists(file):
        return
    if _is_input(file):
        raise BadInput(f"{file} is an input, and would be lost. Write under another name.")
    is_empty = file.is_file() and not file.is_symlink() and not file.stat().st_size
    if not is_empty and not (kind and kind_of(file) == kind):
        raise BadInput(
            f"{file} would be lost: it is not a {kind or 'file'} as Cuspid wrote it. "
            "Move it away, or write somewhere else."
        )


@contextmanager
def sparing(inputs: Iterable[Path]) -> Iterator[None]:
    """Inside, these files are not replaced even if Cuspid wrote them, whatever path leads to them."""
    before = _inputs.set(_inputs.get() | {_identity(file) for file in inputs if file.exists()})
    try:
        yield
    finally:
        _inputs.reset(before)


def _sealed(file: Path, kind: str | None) -> str | None:
    if kind:
        seal(file, kind)
    return kind


def _is_input(file: Path) -> bool:
    return file.exists() and _identity(file) in _inputs.get()


def _identity(file: Path) -> object:
    status = file.stat()
    return status.st_dev, status.st_ino or file.resolve()  # some network disks number no files
