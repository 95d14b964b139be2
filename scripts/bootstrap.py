"""Set Cuspid up in .venv, then run the demo or the tests. It needs nothing but Python 3.11 or 3.13.

python scripts/bootstrap.py                  set up only
python scripts/bootstrap.py demo OUT         any `cuspid` command
python scripts/bootstrap.py test [ARGS]      pytest
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLENDER_FOR_PYTHON = {"3.11": "4.5", "3.13": "5.2"}  # each bpy is built for one Python
DEBIAN_LIBRARIES = (
    "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libgl1 libegl1 libegl-mesa0 libgl1-mesa-dri"
)


def run(*command: str | Path) -> None:
    if status := subprocess.call(command):
        sys.exit(status)


def environment(folder: Path, base_python: str | Path, *requirements: str) -> Path:
    """The Python of a virtual environment that holds `requirements`."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        print(f"Setting up {folder}", flush=True)
        run(base_python, "-m", "venv", folder)
    run(python, "-m", "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", *requirements)
    return python


def find_python(version: str) -> str | Path | None:
    if sys.version.startswith(f"{version}."):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    return next(pyenv.glob(f"versions/{version}.*/bin/python"), None) or shutil.which(f"python{version}")


def provide_system_libraries(python: Path) -> None:
    """A desktop has what Blender links to; a bare Linux server or container does not."""
    probe = "import bpy, ctypes; ctypes.CDLL('libEGL.so.1')"
    if sys.platform != "linux" or not subprocess.run([python, "-c", probe], capture_output=True).returncode:
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(f"Blender needs some system libraries. On Debian or Ubuntu: sudo apt-get install {DEBIAN_LIBRARIES}")
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-qq", "--no-install-recommends", *DEBIAN_LIBRARIES.split())


def main(arguments: list[str]) -> None:
    pythons = {blender: find_python(version) for version, blender in BLENDER_FOR_PYTHON.items()}
    base = next(filter(None, pythons.values()), None)
    if base is None:
        sys.exit(f"Blender's Python module needs Python {' or '.join(BLENDER_FOR_PYTHON)}. Install one of them.")
    python = environment(ROOT / ".venv", base, "--editable", f"{ROOT}[blender,dev]")
    provide_system_libraries(python)
    if arguments[:1] == ["test"]:
        # The extension is tested where there is nothing but Blender, so that only its bundled wheels can serve it.
        for blender, its_python in pythons.items():
            if its_python:
                environment(ROOT / ".venvs" / f"blender-{blender}", its_python, f"bpy=={blender}.*")
        os.chdir(ROOT)
        # Two at a time, a file each. Threads that spin while they wait would take the other's core.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        run(python, "-m", "pytest", *(arguments[1:] or ["--numprocesses=2", "--dist=loadfile"]))
    elif arguments:
        run(python, "-m", "cuspid", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
