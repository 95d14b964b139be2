"""Which of a folder's files are those of an export. Its index lists them, each with its checksum."""

import json
import re
import zlib
from pathlib import Path

import numpy as np

MODEL_NAMES = r"(upper|lower)_\d{2,3}\.stl|template_(upper|lower)\.stl"
MODELS_INDEX, REPORT = "models.json", "report.html"

# Release 0.1.0 listed no files. These are its tables, by how they begin.
_FIRST_TABLES = {
    "totals.csv": "Tooth,Mesial (mm),",
    "staging.csv": "Tooth,Stage 1",
    "ipr.csv": "Between,Amount (mm),",
    "attachments.csv": "Tooth,Reason,Width",
    "gaps.csv": "Tooth,What,Stages",
    "analysis.csv": "Measurement,Before,After",
    "check.csv": "Measure,Value\r\nResult,",
    "settings.csv": "Setting,Value\r\n",
}
_END_BYTES = 1 << 16
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def checksum(file: Path) -> str:
    """Of a model only the size and both ends count: reading hundreds of megabytes would stall Blender's window."""
    size = file.stat().st_size
    with file.open("rb") as opened:
        start = opened.read(_END_BYTES if file.suffix == ".stl" else size)
        opened.seek(max(size - _END_BYTES, len(start)))
        return f"{size}-{zlib.crc32(start + opened.read()):08x}"


def is_exported(file: Path) -> bool:
    """Raises where the folder has no index that can be read."""
    index = json.loads(file.with_name(MODELS_INDEX).read_bytes())
    if not set(index) >= {"format", "code", "case_to_model"}:
        return False
    if file.name == MODELS_INDEX:
        return True
    if "files" in index:
        return file.name in index["files"] and index["files"][file.name] == checksum(file)
    if file.name == REPORT:
        page = file.read_bytes()
        return f"<title>Treatment plan {index['code']}</title>".encode() in page and page.strip().endswith(b"</html>")
    if file.name in _FIRST_TABLES:
        return file.read_bytes().startswith(_FIRST_TABLES[file.name].encode("utf-8-sig"))
    return bool(re.fullmatch(MODEL_NAMES, file.name)) and _stands_on_a_base(file.read_bytes())


def _stands_on_a_base(stl: bytes) -> bool:
    if not stl.startswith(b"Cuspid, millimetres"):
        return False
    heights = np.frombuffer(stl, _TRIANGLE, offset=84)["corners"][..., 2]
    return bool(heights.min() == 0 and (heights == 0).all(axis=1).any())
