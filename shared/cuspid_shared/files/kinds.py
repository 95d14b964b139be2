"""What Cuspid wrote a file as, told from the file's content. A name alone never counts."""

import json
import re
import zipfile
from pathlib import Path

from ..movements import COLUMNS
from .exports import MODEL_NAMES, is_exported
from .seals import sealed_as

EXPORTED, PLAN, SAVED_CASE, SUMMARY = "file of an export", "plan", "saved case", "summary of a batch"
CROWN, SIMULATED, RENDERING = "crown", "simulated tooth", "rendering"

_BEGINNINGS = {
    "movements.csv": ((",".join(COLUMNS) + "\r\n").encode(), "table of movements"),
    "summary.csv": (b"\xef\xbb\xbfcase,result,teeth,stages,ipr_contacts,", SUMMARY),
    "batch.json": (b'{"fingerprint": "', "receipt of a batch"),
    "losses.csv": (b"step,seconds,", "table of losses"),
    "about-this-demo.txt": (b"Cuspid's demo.", "note on the demo"),
}
_MODEL = re.compile(rb'\{"__metadata__":\{"cuspid":"\{\\"format\\": \d+, \\"kind\\": \\"([^\\]+)\\"')
_PLAN_FIELDS = {"format", "units", "teeth", "bite", "settings", "check"}


def kind_of(file: Path) -> str | None:
    """None for what is not Cuspid's: another program's file, a link, a folder, or a sealed file that was changed."""
    try:
        return _kind_of(file) if file.is_file() and not file.is_symlink() else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError, zipfile.BadZipFile):
        return None


def is_stage_model(file: Path) -> bool:
    """Exported beside the teeth, upper_11.stl is a stage and not a tooth."""
    return bool(re.fullmatch(MODEL_NAMES, file.name)) and kind_of(file) == EXPORTED


def _kind_of(file: Path) -> str | None:
    with file.open("rb") as opened:
        head = opened.read(512)
    if model := _MODEL.match(head, 8):
        return model[1].decode()
    if file.name in _BEGINNINGS:
        beginning, kind = _BEGINNINGS[file.name]
        return kind if head.startswith(beginning) else None
    if file.name == "plan.json":
        return PLAN if set(json.loads(file.read_bytes())) >= _PLAN_FIELDS else None
    if file.name == "losses.png" and kind_of(file.with_suffix(".csv")):
        return "picture of losses"
    if file.suffix.lower() == ".cuspid":
        with zipfile.ZipFile(file) as archive:
            return SAVED_CASE if "case.json" in archive.namelist() else None
    return sealed_as(file) or (EXPORTED if is_exported(file) else None)
