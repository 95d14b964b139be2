"""Rendering in a Blender process of its own, for the command line and for the Render button alike.

The caller's window never waits, its scene is never touched, and a graphics driver that crashes takes nothing with it.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from ..errors import BadInput, CuspidError
from ..files import require_replaceable, staged
from ..files.kinds import RENDERING
from ..files.scratch import temporary_folder
from ..wire import messages
from ..wire.client import Steps
from .animation import Animation
from .options import VideoOptions
from .views import VIEWS

SUFFIXES = (".mp4", ".png", ".glb", ".blend")
POLL_S = 0.005
TRYING_OPENGL = "Starting the renderer"
NOT_VALID = "The plan is not valid, and the pictures say so."
NO_OPENGL = "OpenGL is not available, so Cycles rendered the pictures."

# The add-on's package has another name in every installation, so it is loaded from its folder.
_START = """
import importlib.util, json, pathlib, sys
folder = pathlib.Path(sys.argv[-1])
job = json.loads((folder / "job.json").read_bytes())
sys.path += job["path"]
spec = importlib.util.spec_from_file_location("cuspid_blender", pathlib.Path(job["addon"], "__init__.py"))
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
try:
    importlib.import_module("cuspid_blender.delivery.headless").main(folder, job)
except Exception as error:
    (folder / "failure").write_text(f"{type(error).__name__}: {error}", "utf-8", "replace")
    raise
"""


def require_renderable(files: Sequence[Path]) -> None:
    for file in files:
        if file.suffix.lower() not in SUFFIXES or file.is_dir():
            raise BadInput(f"Cannot render to {file}. Give a file name that ends in {', '.join(SUFFIXES)}.")


def rendering(
    animation: Animation, files: Sequence[Path], options: VideoOptions, addon: Path, blender: str = ""
) -> Steps[list[str]]:
    """Writes each of `files` as its suffix says, and ends in notes for the user. Closing the steps cancels them.

    `addon` is the add-on's folder. `blender` is Blender's program; without one, this Python must have `bpy`.
    """
    require_renderable(files)
    if options.view in VIEWS and not VIEWS[options.view].parts(animation):
        raise BadInput(f"The case has no {options.view} teeth. Choose another view.")
    program = [blender, "--background", "--factory-startup", "--python-exit-code", "1", "--python-expr", _START, "--"]
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(temporary_folder())
        targets = [cleanup.enter_context(staged(it.parent, RENDERING, _stills_of(it))) / it.name for it in files]
        for path in (path for it in files for path in _written(it, animation)):
            require_replaceable(path, RENDERING)
        with (folder / "animation").open("wb") as file:
            file.writelines(messages.encode(animation))
        job = {"addon": str(addon), "path": sys.path, "files": [str(target.absolute()) for target in targets]}
        for opengl in (True, False):
            (folder / "job.json").write_text(json.dumps(job | {"options": asdict(options), "opengl": opengl}))
            (folder / "failure").unlink(missing_ok=True)
            status, doing = yield from _run(program if blender else [sys.executable, "-P", "-c", _START], folder)
            if not status or doing != TRYING_OPENGL:  # where there is none, Workbench kills its process
                break
        if status:
            raise CuspidError(_failure(status, folder))
    notes = [note for note, fine in ((NOT_VALID, animation["plan"].valid), (NO_OPENGL, opengl)) if not fine]
    return [*notes, *(_wrote(_written(file, animation)) for file in files)]


def still_of(file: Path, stage: int) -> Path:
    return file.with_name(f"{file.stem}_stage_{stage:02}{file.suffix}")


def _written(file: Path, animation: Animation) -> list[Path]:
    stills = [still_of(file, stage) for stage in range(animation["plan"].stages + 1)]
    return stills if file.suffix.lower() == ".png" else [file]


def _wrote(files: list[Path]) -> str:
    return f"Wrote {files[0]}" + (f" to {files[-1].name}" if files[1:] else "")


def _stills_of(file: Path) -> str:
    return re.escape(file.stem) + r"_stage_\d{2,3}" + re.escape(file.suffix)


def _run(program: list[str], folder: Path) -> Steps[tuple[int, str]]:
    """Ends in the process's exit status, and the last thing that it said it was doing."""
    # A profile of its own keeps the user's preferences and extensions out of reach.
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder / "profile"), "TMPDIR": str(folder)}
    with (folder / "log").open("wb") as log, (folder / "progress").open("w+") as progress:
        # The process ends by itself when its input closes, so it cannot outlive this one.
        process = subprocess.Popen([*program, folder], stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment)
        with process:
            try:
                doing, ended = "", False
                while not ended:
                    time.sleep(POLL_S)
                    ended = process.poll() is not None
                    for share, doing in map(json.loads, progress.readlines()):
                        yield share, doing
                    yield None
            finally:
                process.kill()
    return process.returncode, doing


def _failure(status: int, folder: Path) -> str:
    """Drivers and Blender print harmless errors before and after, so the log is quoted only for a crash."""
    if (told := folder / "failure").exists():
        cause = " ".join(told.read_text("utf-8").split())[:300]
    else:
        last = (folder / "log").read_text("utf-8", "replace").strip().splitlines()[-1:]
        cause = f"it ended with status {status}" + "".join(f", after: {line.strip()[:200]}" for line in last)
    return f"Blender stopped while rendering ({cause}). Check the disk's room, and run `cuspid doctor`."
