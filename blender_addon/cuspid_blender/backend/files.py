"""The user's files as contents to send, because the backend may be on another machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from cuspid_shared.errors import BadInput
from cuspid_shared.files.kinds import is_stage_model
from cuspid_shared.wire.client import Steps
from cuspid_shared.wire.messages import Upload
from cuspid_shared.wire.packets import require_within_limit

from . import request

MAX_FILES = 20_000


def folder_contents(blender_path: str) -> Steps[dict[str, Any]]:
    """The files of a case, from its folder or its one file. The backend says which ones it wants."""
    if not blender_path:
        raise BadInput("No folder was given. Choose the folder that holds the tooth meshes.")
    path = Path(bpy.path.abspath(blender_path))
    with _reading(path):
        if path.is_dir():
            folder, only, found = path, "", [file for file in _listing(path) if not is_stage_model(file)]
        else:
            path.stat()
            folder, only, found = path.parent, path.name, [f for f in path.parent.iterdir() if f.stem == path.stem]
    files = {_text(file.relative_to(folder).as_posix()): file for file in found}
    where: dict[str, Any] = {"path": _text(str(folder)), "only": _text(only)}
    wanted = yield from request("intake.wanted_files", names=list(files), **where)
    contents = {}
    with _reading(path):
        require_within_limit(sum(files[name].stat().st_size for name in wanted))
        for name in wanted:
            contents[name] = np.fromfile(files[name], np.uint8)
            yield 0.0, "Reading the files"
    return where | {"files": contents}


def model(blender_path: str) -> Upload | None:
    """A trained model's file; None, which stands for the shipped model, where the path is empty."""
    if not blender_path:
        return None
    with _reading(path := Path(bpy.path.abspath(blender_path))):
        status = path.stat()
        require_within_limit(status.st_size)
        return _upload(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _upload(path: Path, modified_ns: int, size: int) -> Upload:
    return Upload(np.frombuffer(path.read_bytes(), np.uint8))


def _listing(folder: Path) -> list[Path]:
    """The files of the folder and of its subfolders, which may hold one jaw each."""
    entries = list(folder.iterdir())
    for inner in [entry for entry in entries if entry.is_dir() and os.access(entry, os.R_OK | os.X_OK)]:
        entries += inner.iterdir()
        if len(entries) > MAX_FILES:
            break
    if len(entries) > MAX_FILES:
        raise BadInput(f"{folder} holds over {MAX_FILES:,} files. Choose the folder of one case.")
    return [entry for entry in entries if entry.is_file()]


def _text(name: str) -> str:
    """A name whose bytes are not valid text cannot be sent as it is."""
    return name.encode("utf-8", "backslashreplace").decode().replace("\\udc", "%")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        file = error.filename or path
        raise BadInput(f"Cannot read {file}: {error.strerror}. Check the path and its permissions.") from error
