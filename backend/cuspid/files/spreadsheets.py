"""Tables for spreadsheets, in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> Path:
    # The byte order mark makes spreadsheets read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows([_as_text(cell) for cell in row] for row in rows)
    return path


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    formula = isinstance(cell, str) and re.match(r"(?!-[\d.]+( mm)?\Z)(\s*[=+\-@]|[\t\r])", cell)
    return f"'{cell}" if formula else cell
