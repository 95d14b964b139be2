"""Writing files so that a failure leaves the earlier ones as they were."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .errors import BadInput


@contextmanager
def staged(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch folder, whose files replace their namesakes in `folder` once all of them are written."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".cuspid-") as scratch:
            yield Path(scratch)
            _move_all(Path(scratch), folder)
    except OSError as error:
        cause = error.strerror or error
        raise BadInput(
            f"Cannot write to {folder}: {cause}. Choose a folder that is writable and has room, and close any program "
            "that has its files open."
        ) from error


def _move_all(scratch: Path, folder: Path) -> None:
    """All of the files or none: Windows refuses to replace one that is open in a spreadsheet."""
    files = sorted(scratch.iterdir())
    earlier = Path(tempfile.mkdtemp(dir=scratch))
    with ExitStack() as undo:
        for file in files:
            place = folder / file.name
            if file != files[-1] and place.is_file():  # the last needs no way back, so a lone file never goes missing
                undo.callback(place.replace(earlier / file.name).replace, place)
            undo.callback(file.replace(place).replace, file)
        undo.pop_all()
