"""The failures a user can meet. Each names its cause and its remedy, and holds as data what is at fault.

A remedy that needs an option names it as an `Option`, which each front end words in its own terms.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, TypedDict


class Fault(TypedDict):
    """One thing that is wrong with a case or a plan."""

    kind: str
    teeth: list[int]
    stage: int | None
    text: str  # a clause, without a remedy


def fault(kind: str, teeth: Iterable[int], text: str, stage: int | None = None) -> Fault:
    return Fault(kind=kind, teeth=sorted(map(int, teeth)), stage=None if stage is None else int(stage), text=text)


class Option(NamedTuple):
    """An option by its keyword in Python, with the value to give it, if that is known."""

    name: str
    value: Any = None


Wording = Callable[[Option], str]


def as_keyword(option: Option) -> str:
    """The option as Python code has it."""
    return f"{option.name}=" + ("" if option.value is None else repr(option.value))


class CuspidError(Exception):
    """A failure that is shown as a message, never as a traceback. The message is its arguments, end to end."""

    exit_status = 1

    def __init__(self, *message: str | Option, faults: Iterable[Fault] = ()) -> None:
        super().__init__(*message)
        self.faults = list(faults)

    def __str__(self) -> str:
        return self.worded(as_keyword)

    def worded(self, wording: Wording) -> str:
        return "".join(wording(part) if isinstance(part, Option) else part for part in self.args)

    @property
    def teeth(self) -> list[int]:
        return sorted({tooth for each in self.faults for tooth in each["teeth"]})

    def after(self, context: str) -> Self:
        """The same failure, with words that say where it was met."""
        return type(self)(context, *self.args, faults=self.faults)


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
