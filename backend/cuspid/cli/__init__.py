"""The `cuspid` command. Each module here adds the commands of its `app`, and imports the engine only when run."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from cuspid_shared import __version__
from cuspid_shared.errors import BadInput, CuspidError

from .console import as_flag
from .inputs import sparing_inputs


def main() -> None:
    app = typer.Typer(
        help="Plan orthodontic treatments and generate crowns.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(__path__):
        if commands := getattr(import_module(f"{__name__}.{module.name}"), "app", None):
            for command in commands.registered_commands:
                command.callback = sparing_inputs(command.callback)
            app.add_typer(commands)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A path may have letters that the console lacks. Line by line, a closed pipe is met where Typer handles it.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="cuspid")
    except CuspidError as error:
        _fail(error)
    except MemoryError:
        _fail(CuspidError("There is not enough memory. Close other programs, or decimate the meshes."))
    except OSError as error:
        _fail(BadInput(f"{error}. Check the paths, their permissions and the disk's room."))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cuspid {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """What may stand before a command."""


def _fail(error: CuspidError) -> None:
    print(f"Error: {error.worded(as_flag)}", file=sys.stderr)
    sys.exit(error.exit_status)
