"""How the backend is."""

import os

from cuspid_shared import __version__
from cuspid_shared.progress import Progress

from ..diagnosis import CHECK_COUNT, Check, checks

__all__ = ["diagnosis", "hello"]


def hello(progress: Progress) -> dict[str, object]:
    return {"version": __version__, "pid": os.getpid()}


def diagnosis(progress: Progress) -> list[Check]:
    found = []
    for check in checks():
        found.append(check)
        progress(len(found) / CHECK_COUNT, "Checking the backend")
    return found
