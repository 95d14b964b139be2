"""How long jobs report progress, and how they are stopped."""

from collections.abc import Callable

from .errors import CuspidError

# Called with the share done, 0 to 1, and what is being done. It raises Cancelled to stop the job.
Progress = Callable[[float, str], None]


# Called with the name of an example that training cannot use, and the reason.
LeftOut = Callable[[str, CuspidError], None]


def silent(share: float, doing: str) -> None:
    """Progress that nobody watches."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a step that takes up the span from `start` to `end` of a larger job."""
    return lambda share, doing: progress(start + share * (end - start), doing)
