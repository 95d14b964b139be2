"""The folder of an export."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from ..files import require_replaceable, staged
from ..files.exports import MODEL_NAMES, MODELS_INDEX, REPORT
from ..files.kinds import EXPORTED

_NAMES = rf"{MODEL_NAMES}|{re.escape(MODELS_INDEX)}|{re.escape(REPORT)}"


@contextmanager
def replacing_export(folder: str | PathLike[str]) -> Iterator[Path]:
    """Like `staged`, and all of an earlier export goes. Another mesh that is named like a model would pass for one."""
    with staged(folder, EXPORTED, outdated=".*") as scratch:
        for entry in sorted(Path(folder).iterdir()):
            if re.fullmatch(_NAMES, entry.name):
                require_replaceable(entry, EXPORTED)
            elif _was_left_by_the_first_release(entry):
                shutil.rmtree(entry, ignore_errors=True)
        yield scratch


def _was_left_by_the_first_release(entry: Path) -> bool:
    """Its scratch folders were hidden, and held the report."""
    if not (re.fullmatch(r"\.cuspid-\w{8}", entry.name) and entry.is_dir()):
        return False
    return all(re.fullmatch(rf"{_NAMES}|[a-z]+\.csv|plan\.json|tmp\w{{8}}", file.name) for file in entry.glob("*"))
