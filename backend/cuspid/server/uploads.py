"""A client's files, as files on this machine for the readers that want a path."""

import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from cuspid_shared.errors import BadInput
from cuspid_shared.wire.messages import Upload

KEPT_MODELS = 16
_lock = threading.Lock()


@contextmanager
def unpacked(files: Mapping[str, Any], only: str, called: str) -> Iterator[Path]:
    """A temporary folder of these files' bytes, or the `only` file in it. In messages it is `called` so."""
    for name in (*files, only):
        # Windows' rules are the stricter: they know both separators, and drives.
        if (path := PureWindowsPath(name)).anchor or ".." in path.parts or len(path.parts) > 2:
            raise BadInput(f"The file name {name} cannot be used. Rename the file.")
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            try:
                (file := Path(folder, name)).parent.mkdir(exist_ok=True)
                file.write_bytes(memoryview(content))
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", error)
                raise BadInput(
                    f"The backend cannot keep {name}: {cause}. Make room in its temporary folder."
                ) from error
        try:
            yield Path(folder, only)
        except BadInput as error:
            parts = (part.replace(folder, called) if isinstance(part, str) else part for part in error.args)
            raise BadInput(*parts, faults=error.faults) from error


def model_path(model: Upload | None) -> str | None:
    """Where an uploaded model lies; None, for the shipped one, stays None."""
    if model is None:
        return None
    folder = Path(tempfile.gettempdir(), "models")
    file = folder / f"{model.hash[-16:]}.safetensors"
    with _lock:
        if not file.exists():
            folder.mkdir(exist_ok=True)
            for old in sorted(folder.iterdir(), key=lambda kept: kept.stat().st_mtime)[:-KEPT_MODELS]:
                old.unlink()
            (partial := folder / "partial").write_bytes(model.content.data)
            partial.replace(file)
    return str(file)
