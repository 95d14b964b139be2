"""The failures a user can meet. Each message names the cause and what to do about it."""


class CuspidError(Exception):
    """A failure that is shown as a message, never as a traceback."""

    exit_status = 1


class BadInput(CuspidError):
    """The files, numbers or options cannot be used as given."""

    exit_status = 2


class NoValidPlan(CuspidError):
    """The input is sound, but no plan was found that keeps every rule."""

    exit_status = 3


class Cancelled(CuspidError):
    """The user stopped the job."""

    exit_status = 130


class BackendUnavailable(CuspidError):
    """The backend did not start, died, fell silent or is of another version."""


def first_few(faults: list[str], most: int = 3) -> str:
    """A list of faults, cut short enough for a message."""
    return "; ".join(faults[:most]) + (f"; and {len(faults) - most} more" if len(faults) > most else "")
