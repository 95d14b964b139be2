"""Count the teeth that geometry numbers as their names do: python -m scripts.measure.numbering CASE...

Each CASE is a folder or a file that `cuspid plan` reads.
"""

import sys
import time

import numpy as np

from cuspid.intake import load_case, recognize
from cuspid_shared.errors import BadInput


def main(paths: list[str]) -> None:
    right = total = 0
    seconds = []
    for path in paths:
        teeth = load_case(path).teeth
        truth = {f"mesh {1000 + i}": int(t) for i, t in enumerate(np.random.default_rng(0).permutation(list(teeth)))}
        began = time.process_time()
        try:
            found = recognize({name: teeth[tooth] for name, tooth in truth.items()}).numbers
        except BadInput as error:
            print(f"{path}: {error}")
            found = {}
        seconds.append(time.process_time() - began)
        if wrong := {tooth: found.get(name) for name, tooth in truth.items() if found.get(name) != tooth}:
            print(f"{path}: {wrong}")
        right, total = right + len(truth) - len(wrong), total + len(truth)
    print(f"{right} of {total} teeth in {len(paths)} cases; median {np.median(seconds):.1f} s of processor time a case")


if __name__ == "__main__":
    main(sys.argv[1:])
