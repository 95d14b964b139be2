"""No command replaces a file that it was given."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuspid_shared.files import sparing


def sparing_inputs(command: Callable[..., Any]) -> Callable[..., Any]:
    """Every path but `out` is an input. A folder may stand for the saved case in it."""

    @functools.wraps(command)
    def run(**arguments: Any) -> Any:
        paths = [value for name, value in arguments.items() if name != "out" and isinstance(value, Path)]
        saved = [file for path in paths for file in path.glob("*") if file.suffix.lower() == ".cuspid"]
        with sparing([*paths, *saved]):
            return command(**arguments)

    return run
