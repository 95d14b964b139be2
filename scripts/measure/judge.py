"""Run `cuspid plan` on every reference case in every form, and put each plan to the outside judge.

    python -m scripts.measure.judge REFERENCE [options of cuspid plan]

REFERENCE holds data/cases, tools/make_case.py and tools/check_plan.py.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

FORMS = {"closed": [], "open": ["--open"], "turned": ["--seed", "1"]}
ECONOMY = ("stages", "path_mm", "bite_opening_mm")


def python(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-B", *map(str, arguments)], capture_output=True, text=True)


def verdict(tools: Path, case: Path, planned: Path) -> dict[str, Any]:
    return json.loads(python(tools / "check_plan.py", case / "initial", case / "target", planned / "plan.json").stdout)


def main(reference: str, *options: str) -> None:
    tools, names = (
        Path(reference, "tools"),
        sorted(file.stem for file in Path(reference, "data", "cases").glob("*.json")),
    )
    with tempfile.TemporaryDirectory() as scratch:
        for form, flags in FORMS.items():
            verdicts, references, on_closed = [], [], []
            for name in names:
                case = Path(scratch, form, name)
                references.append(json.loads(python(tools / "make_case.py", name, case, *flags).stdout))
                done = python(
                    "-m", "cuspid", "plan", case / "initial", "--target", case / "target", "-o", case, *options
                )
                if done.returncode:
                    sys.exit(f"{name}, {form}: {done.stderr}")
                verdicts.append(verdict(tools, case, case))
                print(name, form, verdicts[-1], flush=True)
                if form == "open":
                    on_closed.append(verdict(tools, Path(scratch, "closed", name), case)["arch_overlap_mm"])
            ours, theirs = (
                np.mean([[it[key] for key in ECONOMY] for it in side], 0) for side in (verdicts, references)
            )
            print(
                f"{form}: {sum(not it['broken'] for it in verdicts)} of {len(names)} pass; against the reference, "
                f"stages × {ours[0] / theirs[0]:.2f}, path × {ours[1] / theirs[1]:.2f}, "
                f"bite {ours[2] - theirs[2]:+.2f} mm"
                + (f"; overlap on the closed crowns {max(on_closed):.2f} mm" if on_closed else "")
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
