"""Throwaway installations. uv makes them, since pip resolves neither for another system nor for the lowest versions."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
TRIAL = Path(__file__).with_name("trial.py")


@contextmanager
def work_folder(description: str | None) -> Iterator[Path]:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="install here, and reuse it the next time")
    with tempfile.TemporaryDirectory() as throwaway:
        (folder := (parser.parse_args().keep or Path(throwaway)).absolute()).mkdir(parents=True, exist_ok=True)
        yield folder


def environment(folder: Path) -> Path:
    """The Python of a virtual environment."""
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin" / "python"


def install(work: Path, *arguments: str | Path) -> None:
    """`uv pip install`, with this checkout built afresh."""
    subprocess.run([python := environment(work / "tools"), "-m", "pip", "install", "--quiet", "uv"], check=True)
    options = ["--cache-dir", str(work / "cache"), "--reinstall-package", "cuspid"]
    subprocess.run([python, "-m", "uv", "pip", "install", *options, *arguments], check=True)
