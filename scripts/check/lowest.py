"""Runs the trial on the lowest version of each dependency that pyproject.toml allows, without the dev extra.

First with no extra at all, then with `blender` and `dask`. On Linux, torch is a download of several GB.
"""

import subprocess

from .installing import ROOT, TRIAL, environment, install, work_folder


def main() -> None:
    with work_folder(__doc__) as work:
        for extras, parts in (([], ["use", "training"]), (["blender", "dask"], ["extras"])):
            python = environment(work / "-".join(["lowest", *extras]))
            # Read as requirements, the dependencies are direct ones, and only those are taken at their lowest.
            named = [f"--extra={extra}" for extra in extras]
            install(work, "--python", python, "--resolution=lowest-direct", "-r", ROOT / "pyproject.toml", *named, ROOT)
            subprocess.run([python, "-I", TRIAL, *parts], check=True)


if __name__ == "__main__":
    main()
