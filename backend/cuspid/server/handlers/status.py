"""How the backend is."""

import os

from cuspid_shared import __version__

from ..diagnosis import CHECK_COUNT, Verdict, verdicts
from ..request import Request

__all__ = ["diagnosis", "hello"]


def hello(request: Request) -> dict[str, object]:
    return {"version": __version__, "pid": os.getpid()}


def diagnosis(request: Request) -> list[Verdict]:
    found = []
    for check in verdicts(request.workspace):
        found.append(check)
        request.progress(len(found) / CHECK_COUNT, "Checking the backend")
    return found
