"""Progress, asides and remedies on the terminal."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cuspid_shared.errors import CuspidError, Option
from cuspid_shared.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error that goes away when the job ends; nothing where that is not a terminal."""
    from rich import console, progress

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, doing: bar.update(task, completed=share, description=doing)


def as_flag(option: Option) -> str:
    """The option as the command line has it, ready to paste into a shell."""
    if option.name == "numbers":
        return " ".join(f"--number {shlex.quote(f'{name}={tooth}')}" for name, tooth in option.value.items())
    flag = "--" + option.name.removesuffix("_mm").replace("_", "-")
    value = ",".join(map(str, option.value)) if isinstance(option.value, list) else option.value
    return flag if value is None else f"{flag} {shlex.quote(str(value))}"


def report_left_out(name: str, cause: CuspidError) -> None:
    print(f"Left out {name}: {cause.worded(as_flag)}", file=sys.stderr)
