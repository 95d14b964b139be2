"""Progress and asides on the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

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


def report_left_out(name: str, cause: str) -> None:
    print(f"Left out {name}: {cause}", file=sys.stderr)
