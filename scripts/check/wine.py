"""Runs the trial on Windows' Python and Windows' wheels, under Wine, without the dev extra.

It needs Linux on x64 with `wine` and `micromamba`, which fetches that Python from conda-forge.
"""

import os
import re
import shutil
import subprocess
import sys

from .installing import ROOT, TRIAL, install, work_folder

PYTHON = "3.11"
# Later wheels are built with a Rust that needs bcryptprimitives.dll, which Wine 8 lacks.
OLDER = "safetensors==0.4.2\npydantic==2.6.4"


def main() -> None:
    if missing := [program for program in ("wine", "micromamba") if not shutil.which(program)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    with work_folder(__doc__) as work:
        if not (windows := work / "python").exists():
            create = ["micromamba", "create", "--yes", "--quiet", "--platform=win-64", "--channel=conda-forge"]
            subprocess.run([*create, f"--prefix={windows}", f"python={PYTHON}"], check=True)
            shutil.rmtree(windows / "lib", ignore_errors=True)  # pip, unpacked as for Linux; Windows reads it as Lib
        target = ["--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON}"]
        pins = (ROOT / "constraints.txt").read_text()
        (work / "constraints.txt").write_text(re.sub(r"safetensors==.*", OLDER, pins))
        install(work, *target, "--target", windows / "Lib" / "site-packages", "-c", work / "constraints.txt", ROOT)
        # Wine lacks the call with which torch's OpenMP pins its threads.
        wine = os.environ | {"WINEPREFIX": str(work / "wine"), "WINEDEBUG": "-all", "KMP_AFFINITY": "disabled"}
        try:
            subprocess.run(["wine", "winecfg", "-v", "win10"], env=wine, check=True)
            # Windows' Python cannot start on a standard stream that is a Linux file, so it gets pipes.
            command = ["wine", str(windows / "python.exe"), "-I", str(TRIAL), "use", "windows"]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=wine) as trial:
                for line in trial.stdout or ():
                    print(line.decode(errors="replace").rstrip(), flush=True)
        finally:
            subprocess.run(["wineserver", "--kill"], env=wine, check=False)  # that of this prefix alone
    sys.exit(trial.returncode)


if __name__ == "__main__":
    main()
