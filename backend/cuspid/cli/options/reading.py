"""The options that settle what a case's files leave open, for every command that reads a case."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cuspid_shared.errors import BadInput

Initial = Annotated[
    Path, typer.Argument(help="The teeth as they stand: raw scans, a folder of meshes, one file, or a saved case.")
]
Target = Annotated[
    Path | None, typer.Option(help="The same teeth where they should end. Default: a saved target, or automatic setup.")
]
Notation = Annotated[
    str | None,
    typer.Option(metavar="fdi|universal|palmer|none", help="How names number the teeth; none ignores the names."),
]
Units = Annotated[
    str | None, typer.Option(metavar="mm|cm|m|in|MM", help="The files' unit, or its length in millimetres.")
]
Numbers = Annotated[
    list[str] | None,
    typer.Option("--number", metavar="NAME=FDI", help="Give a mesh its number, or 0 to leave it out. Repeatable."),
]
Jaw = Annotated[str | None, typer.Option(metavar="upper|lower", help="The jaw, where the files hold only one.")]
Confirm = Annotated[
    list[str] | None, typer.Option(metavar="17,27", help="Unsure teeth that you have looked at, and that are right.")
]


def input_options(notation: Notation, units: Units, numbers: Numbers, jaw: Jaw) -> dict[str, Any]:
    """The options as keyword arguments of `load_case`."""
    corrections = {}
    for entry in numbers or ():
        name, _, tooth = entry.rpartition("=")
        if not name or not tooth.strip().isdecimal():
            raise BadInput(
                f"Cannot read --number {entry}. Give a mesh's name and its FDI number, such as scan3.stl=21."
            )
        corrections[name] = int(tooth)
    return {"notation": notation, "units": units, "numbers": corrections, "jaw": jaw}
