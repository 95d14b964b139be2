"""How the backend is."""

import os

from cuspid_shared import __version__
from cuspid_shared.progress import Progress

from ..diagnosis import CHECK_COUNT, Finding, findings

__all__ = ["diagnosis", "hello"]


def hello(progress: Progress) -> dict[str, object]:
    return {"version": __version__, "pid": os.getpid()}


def diagnosis(progress: Progress) -> list[Finding]:
    found = []
    for finding in findings():
        found.append(finding)
        progress(len(found) / CHECK_COUNT, "Checking the backend")
    return found
