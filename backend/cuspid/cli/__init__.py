"""The `cuspid` command. Each module here adds the commands of its `app`, and imports the engine only when run."""

import pkgutil
import sys
from importlib import import_module

import typer

from cuspid_shared.errors import CuspidError


def main() -> None:
    app = typer.Typer(
        help="Plan orthodontic treatments and generate crowns.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(__path__):
        if commands := getattr(import_module(f"{__name__}.{module.name}"), "app", None):
            app.add_typer(commands)
    try:
        app(prog_name="cuspid")
    except CuspidError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
